// What went wrong with a request, in words that hold no secret.
import { STATUS_CODES } from 'node:http';
import { parseJson } from '../../lib/data.ts';
import { messageOf, UserError, withWayOut } from '../../model/problem.ts';
import type { Secrets } from '../../model/runtime.ts';
import type { HttpResponse } from './request.ts';

type NetworkFailure =
  /** No connection came about, so nothing was sent. */
  | 'unreachable'
  /** The server answered a TLS greeting with something else. */
  | 'not-tls'
  /** The connection ended early. The request may have taken effect. */
  | 'broken'
  /** The request may have taken effect. */
  | 'timeout'
  /** A certificate, a proxy, a redirect or a size was not acceptable, and will not be at a second try. */
  | 'rejected'
  | 'stopped';

/** No whole response arrived. */
export class NetworkError extends UserError {
  readonly failure: NetworkFailure;

  constructor(message: string, failure: NetworkFailure = 'broken') {
    super(message);
    this.failure = failure;
  }
}

const HARMLESS_PARAMETERS = ['digest', 'scope', 'service', 'n', 'last', 'limit', 'labelSelector', 'fieldSelector'];
const MAX_SERVER_TEXT = 300;

/** Without credentials, and without the query values that make a signed URL a secret. */
export function describeUrl(url: URL): string {
  const query = [...url.searchParams].map(([name, value]) => {
    if (HARMLESS_PARAMETERS.includes(name)) return `${name}=${value}`;
    return /^=*$/.test(value) ? '***' : `${name}=***`;
  });
  return `${url.protocol}//${url.host}${url.pathname}${query.length ? `?${query.join('&')}` : ''}`;
}

/** What a JSON error says: registries and Epinio list `errors`, Kubernetes and GitHub give a `message`. */
function errorTexts(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  if (typeof value !== 'object' || value === null) return [];
  const { code, title, message, details, error, errors } = value as Record<string, unknown>;
  const own = [code, title, message, details, error].filter((text) => text && typeof text === 'string').join(': ');
  return [own, ...(Array.isArray(errors) ? errors.flatMap(errorTexts) : [])].filter(Boolean);
}

function serverText({ body, headers, url }: HttpResponse): string {
  if (headers.location && URL.canParse(headers.location, url.href)) {
    return `it points to ${describeUrl(new URL(headers.location, url))}`;
  }
  const start = body.subarray(0, 64 * 1024);
  const json = parseJson(start);
  if (json !== undefined) return errorTexts(json).join('; ');
  const text = start.toString();
  // Storage services repeat the signature of a refused request in their XML, so only the headline is taken.
  return /^\s*</.test(text) ? (/<(?:title|code)>([^<]*)/i.exec(text)?.[1] ?? '') : text;
}

/** The status, and a short line of what the server said. */
export function describeResponse(response: HttpResponse, secrets?: Secrets): string {
  const said = serverText(response);
  const line = (secrets?.redact(said) ?? said)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/\?[^ "'?=]*=[^ "']+/g, '?***')
    .trim();
  // Cut between words, since half a secret would no longer be recognised and hidden.
  const text = line.length > MAX_SERVER_TEXT ? `${line.slice(0, line.lastIndexOf(' ', MAX_SERVER_TEXT) + 1)}…` : line;
  const status = `${response.status} ${STATUS_CODES[response.status] ?? ''}`.trim();
  return text && text !== status ? `${status}: ${text}` : status;
}

function errorCode(thrown: unknown): string {
  return thrown instanceof Error && 'code' in thrown ? String(thrown.code) : '';
}

/** `place` is the host, with the way to it when that is not direct. */
export function explainConnectFailure(thrown: unknown, place: string): NetworkError {
  if (thrown instanceof NetworkError) return thrown;
  const code = errorCode(thrown);
  const cause = messageOf(thrown).split('\n')[0] || code;
  const badCertificate = (advice: string) =>
    new NetworkError(withWayOut(`the certificate of ${place} is not trusted (${cause})`, advice), 'rejected');
  const unreachable = (text: string) => new NetworkError(`cannot reach ${place}: ${text}`, 'unreachable');

  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(code)) {
    return new NetworkError(withWayOut(`${place} does not speak TLS`, 'check the scheme and the port'), 'not-tls');
  }
  if (code.startsWith('ERR_SSL_')) return explainTlsAlert(code, place);
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return badCertificate('use a name that the certificate holds');
  if (/EXPIRED|NOT_YET_VALID/.test(code)) return badCertificate("renew it, or check this machine's clock");
  if (/CERT|UNABLE_TO_|INVALID_CA|INVALID_PURPOSE/.test(code)) {
    return badCertificate(
      'trust its authority with --epinio-ca for Epinio, --registry-ca for a registry or a Helm repository, the kubeconfig for the cluster, or NODE_EXTRA_CA_CERTS',
    );
  }
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') {
    return unreachable(
      withWayOut('the name does not resolve', 'check its spelling, and HTTPS_PROXY if this network needs a proxy'),
    );
  }
  if (code === 'ECONNREFUSED') {
    return unreachable(withWayOut('connection refused', 'check the address, and that the server is running'));
  }
  return unreachable(code ? withWayOut(cause, 'check the address and the network') : cause);
}

function explainTlsAlert(code: string, place: string): NetworkError {
  return new NetworkError(
    withWayOut(`${place} refused the TLS connection (${code})`, 'check the client certificate, if it asks for one'),
    'rejected',
  );
}

/** For what goes wrong once there is a connection. */
export function explainExchangeFailure(thrown: unknown, place: string): NetworkError {
  if (thrown instanceof NetworkError) return thrown;
  const code = errorCode(thrown);
  // TLS 1.3 refuses a client certificate only after the handshake.
  if (/^ERR_SSL_.*ALERT/.test(code)) return explainTlsAlert(code, place);
  if (code === 'UND_ERR_INVALID_ARG') {
    const advice = 'look for a line break or another stray character in the credentials';
    return new NetworkError(withWayOut(`cannot send a request to ${place}: ${messageOf(thrown)}`, advice), 'rejected');
  }
  if (thrown instanceof Error && thrown.name === 'HTTPParserError') {
    return new NetworkError(withWayOut(`${place} did not answer in HTTP`, 'check the scheme and the port'), 'rejected');
  }
  return new NetworkError(withWayOut(`the connection to ${place} broke (${messageOf(thrown)})`, 'try again'), 'broken');
}
