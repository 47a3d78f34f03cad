import { load } from 'js-yaml';
import { packChart } from '../../../src/chart/archive.ts';
import { startProxy } from '../proxy.js';

/** A web server for charts that is also a Helm repository at `url`. It has no TLS, so that anyone can read it. */
export async function startChartHost() {
  const archives = new Map();
  const entries = {};
  let count = 0;
  const host = await startProxy({
    intercept({ path }) {
      if (path.endsWith('/index.yaml')) return { body: { apiVersion: 'v1', entries } };
      return archives.has(path) ? { body: archives.get(path) } : { status: 404 };
    },
  });
  return Object.assign(host, {
    /** Takes a chart as `{ path: text }`, and gives the URL of its tarball, which is a new one unless it `replaces` one. */
    async publish(tree, replaces) {
      const metadata = load(tree['Chart.yaml']);
      const files = new Map(Object.entries(tree).map(([path, text]) => [path, Buffer.from(text)]));
      const path = replaces ? new URL(replaces).pathname : `/${++count}/${metadata.name}-${metadata.version}.tgz`;
      archives.set(path, await packChart({ metadata, files }));
      entries[metadata.name] = [...(entries[metadata.name] ?? []), { ...metadata, urls: [`${host.url}${path}`] }];
      return `${host.url}${path}`;
    },
  });
}
