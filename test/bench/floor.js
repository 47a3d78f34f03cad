// Only requests, with no scan and no plan. Usage: node floor.js plan|publish SETTINGS_AS_JSON
// It sends the registry requests that the job needs, and no others.
import { createHash, randomBytes } from 'node:crypto';
import { Agent, request } from 'node:https';

const [command, settings] = process.argv.slice(2);
const { url, ca, auth, charts } = JSON.parse(settings);
const agent = new Agent({ keepAlive: true, maxSockets: 8, ca });
const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

function exchange(address, options, body) {
  return new Promise((resolve, reject) => {
    request(address, { agent, ...options }, (response) => response.resume().on('end', () => resolve(response)))
      .on('error', reject)
      .end(body);
  });
}

async function answers(status, pending) {
  const response = await pending;
  if (response.statusCode !== status) throw new Error(`${response.req.path}: ${response.statusCode}`);
  return response;
}

const toRegistry = (method, path, body, type = 'application/octet-stream') =>
  exchange(new URL(path, url), { method, auth, headers: { accept: MANIFEST, 'content-type': type } }, body);

const lookAtTag = ({ repository }) => toRegistry('HEAD', `/v2/${repository}/manifests/1.0.0`);

async function upload(repository, mediaType, bytes) {
  const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  const { headers } = await answers(202, toRegistry('POST', `/v2/${repository}/blobs/uploads/`));
  await answers(201, toRegistry('PUT', `${headers.location}&digest=${digest}`, bytes));
  return { mediaType, digest, size: bytes.length };
}

async function push({ repository }) {
  const [config, layer] = await Promise.all([
    upload(repository, 'application/vnd.cncf.helm.config.v1+json', Buffer.from(JSON.stringify({ name: repository }))),
    upload(repository, 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', randomBytes(700)),
  ]);
  const manifest = JSON.stringify({ schemaVersion: 2, config, layers: [layer] });
  await answers(201, toRegistry('PUT', `/v2/${repository}/manifests/1.0.0`, manifest, MANIFEST));
}

const STEPS = { plan: (chart) => answers(200, lookAtTag(chart)), publish: push };
await Promise.all(charts.map(STEPS[command]));
agent.destroy();
