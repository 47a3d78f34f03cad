import { describeUrl, NetworkError } from './errors.ts';
import type { HttpRequest, HttpResponse, Send } from './types.ts';

const MAX_REDIRECTS = 10;
/** Any other header may be a credential. */
const PORTABLE_HEADERS = ['accept', 'accept-encoding', 'content-type', 'user-agent'];

function redirected(request: HttpRequest, { status, headers }: HttpResponse): HttpRequest | undefined {
  const reads = request.method === 'GET' || request.method === 'HEAD';
  // The others would turn a write into a GET, whose success would pass for that of the write.
  const follows = status === 307 || status === 308 || (reads && [301, 302, 303].includes(status));
  const url = follows && headers.location ? URL.parse(headers.location, request.url.href) : null;
  if (!url) return undefined;
  if (url.origin === request.url.origin) return { ...request, url };
  if (request.url.protocol === 'https:' && url.protocol !== 'https:') {
    const message = `${request.url.host} redirects to ${describeUrl(url)}, which has no TLS; have it redirect to https`;
    throw new NetworkError(message, 'rejected');
  }
  // What is written may be a secret too.
  if (!reads) return undefined;
  const portable = Object.entries(request.headers ?? {}).filter(([name]) => PORTABLE_HEADERS.includes(name));
  return { ...request, url, headers: Object.fromEntries(portable) };
}

/** A redirect that is not followed is returned as the response. */
export function withRedirects(send: Send): Send {
  return async (first) => {
    let request = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await send(request);
      const next = redirected(request, response);
      if (!next) return response;
      request = next;
    }
    const message = `${describeUrl(first.url)} redirects more than ${MAX_REDIRECTS} times; check the address`;
    throw new NetworkError(message, 'rejected');
  };
}
