import { STATUS_CODES } from 'node:http';
import { parseJson } from '../../lib/data.ts';
import { UserError } from '../../model/problem.ts';
import type { Secrets } from '../../model/runtime.ts';
import type { HttpResponse } from './types.ts';

export type Failure =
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
  readonly failure: Failure;

  constructor(message: string, failure: Failure = 'broken') {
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
