import { messageOf } from '../../model/problem.ts';
import { NetworkError } from './errors.ts';

function codeOf(thrown: unknown): string {
  return thrown instanceof Error && 'code' in thrown ? String(thrown.code) : '';
}

/** `place` is the host, with the way to it when that is not direct. */
export function explainConnectFailure(thrown: unknown, place: string): NetworkError {
  if (thrown instanceof NetworkError) return thrown;
  const code = codeOf(thrown);
  const cause = messageOf(thrown).split('\n')[0] || code;
  const badCertificate = (advice: string) =>
    new NetworkError(`the certificate of ${place} is not trusted (${cause}); ${advice}`, 'rejected');
  const unreachable = (text: string) => new NetworkError(`cannot reach ${place}: ${text}`, 'unreachable');

  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(code)) {
    return new NetworkError(`${place} does not speak TLS; check the scheme and the port`, 'not-tls');
  }
  if (code.startsWith('ERR_SSL_')) return explainTlsAlert(code, place);
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return badCertificate('use a name that the certificate holds');
  if (/EXPIRED|NOT_YET_VALID/.test(code)) return badCertificate("renew it, or check this machine's clock");
  if (/CERT|UNABLE_TO_|INVALID_CA|INVALID_PURPOSE/.test(code)) {
    return badCertificate("add its authority to the trusted ones, with the target's CA option or NODE_EXTRA_CA_CERTS");
  }
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') {
    return unreachable('the name does not resolve; check its spelling, and HTTPS_PROXY if this network needs a proxy');
  }
  if (code === 'ECONNREFUSED') {
    return unreachable('connection refused; check the address, and that the server is running');
  }
  return unreachable(code ? `${cause}; check the address and the network` : cause);
}

function explainTlsAlert(code: string, place: string): NetworkError {
  return new NetworkError(
    `${place} refused the TLS connection (${code}); check the client certificate, if it asks for one`,
    'rejected',
  );
}

/** For what goes wrong once there is a connection. */
export function explainExchangeFailure(thrown: unknown, place: string): NetworkError {
  if (thrown instanceof NetworkError) return thrown;
  const code = codeOf(thrown);
  // TLS 1.3 refuses a client certificate only after the handshake.
  if (/^ERR_SSL_.*ALERT/.test(code)) return explainTlsAlert(code, place);
  if (code === 'UND_ERR_INVALID_ARG') {
    const advice = 'look for a line break or another stray character in the credentials';
    return new NetworkError(`cannot send a request to ${place}: ${messageOf(thrown)}; ${advice}`, 'rejected');
  }
  if (thrown instanceof Error && thrown.name === 'HTTPParserError') {
    return new NetworkError(`${place} did not answer in HTTP; check the scheme and the port`, 'rejected');
  }
  return new NetworkError(`the connection to ${place} broke (${messageOf(thrown)}); try again`, 'broken');
}
