import { describe, expect, it } from 'vitest';
import { describeResponse, describeUrl } from '../../../src/clients/http/errors.ts';
import { basicAuth, isInsideCluster } from '../../../src/clients/http/request.ts';
import { proxyFor } from '../../../src/clients/http/route.ts';
import { basic, testRuntime } from '../../support/index.js';

const response = (status, body, headers = {}) => ({
  status,
  headers,
  body: Buffer.from(typeof body === 'string' ? body : JSON.stringify(body)),
  url: new URL('https://example.com/'),
});

describe('describeResponse', () => {
  it.each([
    [404, '', '404 Not Found'],
    [403, { errors: [{ code: 'DENIED', message: 'no access' }] }, '403 Forbidden: DENIED: no access'],
    [409, { kind: 'Status', code: 409, message: 'it changed' }, '409 Conflict: it changed'],
    [502, '<html><title>502 Bad Gateway</title><body>nginx</body>', '502 Bad Gateway'],
    [403, '<Error><Code>Expired</Code><Signature>MARKER</Signature></Error>', '403 Forbidden: Expired'],
    [
      500,
      'one\r\n\u001btwo https://example.com/x?sig=MARKER',
      '500 Internal Server Error: one two https://example.com/x?***',
    ],
  ])('%i %j', (status, body, expected) => {
    expect(describeResponse(response(status, body))).toBe(expected);
  });

  it('never leaves half a secret where it cuts', () => {
    expect(describeResponse(response(400, `${'word '.repeat(58)}MARKER-MARKER-MARKER`))).toMatch(/word …$/);
  });

  it('hides a login that the server repeats', () => {
    const { secrets } = testRuntime();
    const header = basicAuth(secrets, 'me', 'pass word');
    expect(describeResponse(response(400, `${header} pass word`), secrets)).toBe('400 Bad Request: Basic *** ***');
  });
});

it('shows a URL without its login or signature', () => {
  expect(describeUrl(new URL('https://me:pw@example.com/a?n=5&sig=x#f'))).toBe('https://example.com/a?n=5&sig=***');
});

it.each([
  ['registry.epinio.svc.cluster.local:5000', true],
  ['localhost', true],
  ['127.0.0.2:30500', true],
  ['[::1]:5000', true],
  ['registry.svc.cluster.local.example.com', false],
  ['127.0.0.1.example.com', false],
  ['localhost.example.com', false],
  ['registry.epinio.svc', false],
])('%s is inside the cluster: %s', (host, inside) => {
  expect(isInsideCluster(host)).toBe(inside);
});

describe('the choice of a proxy', () => {
  const chosen = (env, url) => proxyFor(testRuntime({ env }), new URL(url))?.url.host;
  const HTTPS_PROXY = 'proxy.invalid:3128';

  it('goes by the scheme, prefers lower case, and spares loopback', () => {
    expect(chosen({ HTTPS_PROXY }, 'wss://example.com')).toBe(HTTPS_PROXY);
    expect(chosen({ HTTPS_PROXY }, 'http://example.com')).toBeUndefined();
    expect(chosen({ HTTPS_PROXY, https_proxy: 'http://lower.invalid ' }, 'https://example.com')).toBe('lower.invalid');
    expect(chosen({ HTTPS_PROXY }, 'https://localhost:5000')).toBeUndefined();
  });

  it.each([
    ['*', 'example.com', true],
    ['a.invalid, EXAMPLE.com', 'deep.sub.example.com', true],
    ['.example.com', 'example.com', true],
    ['*.example.com', 'sub.example.com', true],
    ['ample.com', 'example.com', false],
    ['example.com:443', 'example.com', true],
    ['example.com:443', 'example.com:5000', false],
    ['192.0.2.0/24', '192.0.2.7:6443', true],
    ['192.0.2.0/30,192.0.2.0/99,2.7', '192.0.2.7', false],
    ['2001:db8::1', '[2001:db8::1]', true],
    ['[2001:db8::1]:443', '[2001:db8::1]', true],
    [',', 'example.com', false],
  ])('NO_PROXY=%s exempts %s: %s', (NO_PROXY, host, exempt) => {
    expect(chosen({ HTTPS_PROXY, NO_PROXY }, `https://${host}`)).toBe(exempt ? undefined : HTTPS_PROXY);
  });

  it('makes secrets of its credentials', () => {
    const runtime = testRuntime({ env: { HTTPS_PROXY: 'http://me:p%40ss@proxy.invalid' } });
    const { url, headers } = proxyFor(runtime, new URL('https://example.com'));
    expect([url.href, headers]).toEqual(['http://proxy.invalid/', { 'proxy-authorization': basic('me', 'p@ss') }]);
    expect(runtime.secrets.redact(`p%40ss p@ss ${basic('me', 'p@ss')}`)).toBe('*** *** Basic ***');
  });

  it('names a variable that it cannot use, and not its value', () => {
    const choose = () => chosen({ HTTPS_PROXY: 'socks5://me:MARKER@proxy.invalid' }, 'https://example.com');
    expect(choose).toThrow(/^HTTPS_PROXY is not the URL of an HTTP proxy(?!.*MARKER)/);
  });
});
