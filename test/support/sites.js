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
// `options`, `appChart`, `createAppChart`, `patchSpec`, `createApp`, `deleteApp`, `tags`, and `writesOf(work)`.

function stopAfterTest(server) {
  onTestFinished(() => server.stop());
  return server;
}

function siteOf(installation, options, proxies) {
  return {
    ...installation,
    options,
    patchSpec: (name, spec) => installation.patchAppChart(name, { spec }),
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
    async writesOf(work) {
      const before = fileStates(dir);
      await work();
      const after = fileStates(dir);
      return [...after.filter((state) => !before.includes(state)), ...before.filter((state) => !after.includes(state))];
    },
  };
}
