import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'glob';
import { dump, load } from 'js-yaml';
import { onTestFinished } from 'vitest';
import { startEpinioApi } from './epinio-api.js';
import { tempDir, writeTree } from './files.js';
import { startProxy } from './proxy.js';
import { specText } from './repository.js';

// A site is a target that can be written to, with one way to look behind it and to meddle with it:
// `options`, `appChart`, `createAppChart`, `patchSpec`, `createApp`, `deleteApp`, `tags`, `loseChart`, and `writesOf(work)`.

function stopAfterTest(server) {
  onTestFinished(() => server.stop());
  return server;
}

function siteOf(installation, options, proxies) {
  const manifestPath = (name, reference) => `/v2/${installation.repository(name)}/manifests/${reference}`;
  /** The digest that a tag points at. */
  async function manifest(name, tag) {
    const headers = { accept: 'application/vnd.oci.image.manifest.v1+json' };
    const response = await installation.registry.request('HEAD', manifestPath(name, tag), { headers });
    return response.headers['docker-content-digest'];
  }
  return {
    ...installation,
    options,
    patchSpec: (name, spec) => installation.patchAppChart(name, { spec }),
    manifest,
    async loseChart(name, tag) {
      const digest = await manifest(name, tag);
      if (digest) await installation.registry.request('DELETE', manifestPath(name, digest));
    },
    async writesOf(work) {
      for (const proxy of proxies) proxy.clear();
      await work();
      return proxies.flatMap((proxy) => proxy.writes()).map(({ method, path }) => `${method} ${path.split('?')[0]}`);
    },
  };
}

export async function clusterSite(stack, options = {}) {
  const clusterVia = stopAfterTest(await startProxy({ upstream: stack.cluster }));
  const registryVia = stopAfterTest(await startProxy({ upstream: options.registry ?? stack.registry }));
  const installation = await stack.newInstallation({ clusterVia, registryVia, ...options });
  return { ...siteOf(installation, installation.options, [clusterVia, registryVia]), clusterVia, registryVia };
}

export async function epinioSite(stack) {
  const installation = await stack.newInstallation();
  const epinio = stopAfterTest(await startEpinioApi(installation));
  return siteOf(installation, epinio.options, [epinio]);
}

/** Each file below `dir` with what a write would change. */
export function fileStates(dir) {
  return globSync('**', { cwd: dir, dot: true, nodir: true })
    .sort()
    .map((path) => {
      const { ino, mtimeMs } = statSync(join(dir, path));
      return `${path} ${ino} ${mtimeMs}`;
    });
}

export async function directorySite() {
  const dir = writeTree(tempDir('target'), { 'chartsync-target.json': '{"formatVersion":1}\n' });
  const read = (path) => (existsSync(join(dir, path)) ? load(readFileSync(join(dir, path), 'utf8')) : undefined);
  const appChart = async (name) => read(`appcharts/${name}.yaml`);
  return {
    dir,
    options: { targetDir: dir },
    appChart,
    appCharts: async () => globSync('appcharts/*.yaml', { cwd: dir }).sort().map(read),
    createAppChart: async (name, spec, metadata) =>
      writeTree(dir, { [`appcharts/${name}.yaml`]: specText(name, spec, metadata) }),
    async patchSpec(name, spec) {
      const resource = await appChart(name);
      writeTree(dir, { [`appcharts/${name}.yaml`]: dump({ ...resource, spec: { ...resource.spec, ...spec } }) });
    },
    async createApp({ name, chart, settings = {} }) {
      const app = { kind: 'App', metadata: { namespace: 'workspace', name }, spec: { chartname: chart, settings } };
      writeTree(dir, { [`apps/${name}.yaml`]: dump(app) });
    },
    deleteApp: async ({ name }) => rmSync(join(dir, `apps/${name}.yaml`)),
    tags: async (name) =>
      (read(`charts/epinio_appchart_${name}/index.json`)?.manifests ?? [])
        .map(({ annotations }) => annotations['org.opencontainers.image.ref.name'])
        .sort(),
    async loseChart(name, tag) {
      const path = `charts/epinio_appchart_${name}/index.json`;
      const index = read(path);
      const manifests = index?.manifests.filter(({ annotations }) => !Object.values(annotations).includes(tag));
      if (index) writeTree(dir, { [path]: JSON.stringify({ ...index, manifests }) });
    },
    async writesOf(work) {
      const before = fileStates(dir);
      await work();
      const after = fileStates(dir);
      return [...after.filter((state) => !before.includes(state)), ...before.filter((state) => !after.includes(state))];
    },
  };
}

/** Copies an AppChart under a new name as an operator would, marks included. `edit` may change the copy's JSON text. */
export async function copyAppChart(site, name, copyName, edit = (text) => text) {
  const { metadata, spec } = JSON.parse(edit(JSON.stringify(await site.appChart(name))));
  await site.createAppChart(copyName, spec, { labels: metadata.labels, annotations: metadata.annotations });
}

/** Two installations that keep their charts under one registry path. They are in one cluster, and see the same apps. */
export async function sitesOnOneRegistry(stack) {
  const first = await clusterSite(stack);
  const { registryVia, registryNamespace } = first;
  return [first, await clusterSite(stack, { registryVia, registryNamespace })];
}
