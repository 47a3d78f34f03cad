// The floor: only the registry requests that the job needs. Usage: node floor.js plan|publish SETTINGS_AS_JSON
import { createHash, randomBytes } from 'node:crypto';
import { Agent, request } from 'node:https';

const [command, settings] = process.argv.slice(2);
const { url, ca, auth, repositories } = JSON.parse(settings);
const agent = new Agent({ keepAlive: true, maxSockets: 8, ca });
const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

function send(method, path, body, type = 'application/octet-stream') {
  const headers = { accept: MANIFEST, 'content-type': type };
  return new Promise((resolve, reject) => {
    request(new URL(path, url), { method, agent, auth, headers }, (response) => {
      const { statusCode } = response;
      response
        .resume()
        .on('end', () => (statusCode < 300 ? resolve(response) : reject(new Error(`${path}: ${statusCode}`))));
    })
      .on('error', reject)
      .end(body);
  });
}

async function upload(repository, mediaType, bytes) {
  const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  const { headers } = await send('POST', `/v2/${repository}/blobs/uploads/`);
  await send('PUT', `${headers.location}&digest=${digest}`, bytes);
  return { mediaType, digest, size: bytes.length };
}

async function publish(repository) {
  const [config, layer] = await Promise.all([
    upload(repository, 'application/vnd.cncf.helm.config.v1+json', Buffer.from(JSON.stringify({ name: repository }))),
    upload(repository, 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', randomBytes(700)),
  ]);
  await send(
    'PUT',
    `/v2/${repository}/manifests/1.0.0`,
    JSON.stringify({ schemaVersion: 2, config, layers: [layer] }),
    MANIFEST,
  );
}

const plan = (repository) => send('HEAD', `/v2/${repository}/manifests/1.0.0`);

await Promise.all(repositories.map({ plan, publish }[command]));
agent.destroy();
