import { isWrite } from '../proxy.js';

function leaseStep({ body }) {
  const { holderIdentity, acquireTime, renewTime } = JSON.parse(body).spec;
  if (!holderIdentity) return 'release';
  return acquireTime === renewTime ? 'claim' : 'renew';
}

/** What tells apart the writes that share a path. */
function subjectOf(request, path) {
  const { method, body } = request;
  if (path.endsWith('/leases/chartsync') && method === 'PUT') return leaseStep(request);
  if (path.endsWith('/uploads/ID')) return body[0] === 0x1f ? 'layer' : 'config';
  if (path.endsWith('/appcharts/push')) return /name="name"\s+(\S+)/.exec(body.toString('latin1'))[1];
  if (method === 'POST' && path.endsWith('/appcharts')) return /"name":"([^"]+)"/.exec(body)[1];
  return body.includes('chartsync/cleanup') ? 'cleanup' : '';
}

/** Names a request by what it asks, the same in every run: `PUT web/manifests/1.1.0`, `POST appcharts fresh`. */
export function kindOf(request) {
  const path = request.path
    .replace(/\?.*/, '')
    .replace(/(?<=\/appcharts\/web)-of-.*/, '')
    .replace(/\/uploads\/.+/, '/uploads/ID')
    .replace(/(sha256:\w{6})\w+/, '$1');
  const short = path.replace(/^.*\/(namespaces\/[^/]+\/|epinio_appchart_)|^.*\/v1\//, '');
  return `${request.method} ${short} ${subjectOf(request, path)}`.trim();
}

/**
 * Lets `decide({ kind, nth, key, request }, forward)` answer for all the proxies, as an `intercept` does. The key is the
 * kind with its number, so requests that overtake each other keep their keys.
 * Gives `seen`, and `end()`, which stops intercepting and waits for the requests that the servers are still working on.
 */
export function interceptAll(proxies, decide) {
  const seen = [];
  const working = [];
  async function answer(request, forward) {
    const kind = kindOf(request);
    const nth = seen.filter((other) => other.kind === kind).length + 1;
    const known = { kind, nth, key: `${kind} #${nth}`, isWrite: isWrite(request), request };
    seen.push(known);
    return (await decide(known, forward)) ?? forward();
  }
  for (const proxy of proxies) {
    proxy.intercept = (request, forward) => {
      const reply = answer(request, forward);
      working.push(reply);
      return reply;
    };
  }
  return {
    seen,
    async end() {
      for (const proxy of proxies) proxy.intercept = undefined;
      await Promise.allSettled(working);
    },
  };
}

/** Runs `meddle` just before the request with that key reaches its server. It may answer in the server's place. */
export function before(proxies, key, meddle) {
  return interceptAll(proxies, (known, forward) => (known.key === key ? meddle(forward) : undefined));
}
