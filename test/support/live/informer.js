import { once } from 'node:events';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

export const keyOf = ({ metadata }) => `${metadata.namespace ?? ''}/${metadata.name}`;

/**
 * Keeps `objects`, a map from `namespace/name`, equal to the collection at `path`, and calls `onChange(object, type)`
 * for each event. A watch without a resource version starts with all that exists, so there is no listing.
 */
export function inform(cluster, path, onChange = () => {}) {
  const objects = new Map();
  const stopping = new AbortController();
  const options = { ca: cluster.ca, headers: { authorization: `Bearer ${cluster.tokens.admin}` }, agent: false };
  const url = new URL(path, cluster.url);
  url.searchParams.set('watch', 'true');

  async function follow() {
    const sent = https.get(url, { ...options, signal: stopping.signal }).on('error', () => {});
    const [response] = await once(sent, 'response');
    objects.clear();
    for await (const line of createInterface({ input: response })) {
      const { type, object } = JSON.parse(line);
      if (type === 'ERROR' || !object) return;
      if (type === 'DELETED') objects.delete(keyOf(object));
      else objects.set(keyOf(object), object);
      onChange(object, type);
    }
  }

  (async () => {
    while (!stopping.signal.aborted) {
      await follow().catch(() => {});
      await sleep(100, undefined, { ref: false });
    }
  })();

  return {
    objects,
    inNamespace: (namespace) => [...objects.values()].filter(({ metadata }) => metadata.namespace === namespace),
    stop: () => stopping.abort(),
  };
}
