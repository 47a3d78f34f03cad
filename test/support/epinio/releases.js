import { gunzipSync } from 'node:zlib';
import { releaseNameOf } from './names.js';

/** An app's Helm revisions as Helm stores them, oldest first: `{ version, info, chart, config, manifest }`. */
export async function revisionsOf(cluster, { namespace, name }) {
  const selector = `owner=helm,name=${releaseNameOf(name)}`;
  const { items } = await cluster.api('GET', `/api/v1/namespaces/${namespace}/secrets?labelSelector=${selector}`);
  const decode = (text) => Buffer.from(text.toString(), 'base64');
  return items
    .map(({ data }) => JSON.parse(gunzipSync(decode(decode(data.release)))))
    .sort((a, b) => a.version - b.version);
}
