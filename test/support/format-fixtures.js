// Stores the fixtures of a new format: node test/support/format-fixtures.js test/fixtures/formats/vN
// The folder needs a `repository`. Those of a format that has been released are never made again.
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { dump } from 'js-yaml';
import { chartsync } from './chartsync.js';
import { startEpinioApi } from './epinio-api.js';
import { startEpinioStack } from './epinio-stack.js';
import { writeTree } from './files.js';
import { gitRepo } from './git.js';

/** The change that the saved plan is about. */
export const NEXT = {
  'charts/web/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.1.0\n',
  'other charts': null,
};

const APP = {
  kind: 'App',
  metadata: { namespace: 'workspace', name: 'shop' },
  spec: { chartname: 'web', settings: { size: 'large' }, routes: ['shop.example.com'] },
};

/** The history names its writer, who would otherwise be this machine's user. */
export const WRITER = {
  GITHUB_ACTOR: 'release-bot',
  GITHUB_SERVER_URL: 'https://git.example.com',
  GITHUB_REPOSITORY: 'acme/charts',
  GITHUB_RUN_ID: '1',
};

export async function fixtureRepo(folder) {
  const repo = await gitRepo();
  cpSync(join(folder, 'repository'), repo.dir, { recursive: true });
  await repo.commit();
  return repo;
}

async function makeFixtures(folder) {
  const repo = await fixtureRepo(folder);
  async function run(command, args, env) {
    const { status, stdout } = await chartsync([command, repo.dir, '--no-render', '--offline', ...args], {
      cwd: folder,
      env: { ...WRITER, ...env },
    });
    if (status !== 0) throw new Error(stdout);
  }
  async function store(file, installation, { args, env }) {
    await run('apply', args, env);
    const resources = (await installation.appCharts()).map(({ metadata: { name, labels, annotations }, spec }) => ({
      metadata: { name, labels, annotations },
      spec: { ...spec, helmRepo: spec.helmRepo.replace(installation.helmRepo, 'REGISTRY') },
    }));
    writeFileSync(join(folder, file), dump(resources, { skipInvalid: true, lineWidth: -1 }));
  }

  const stack = await startEpinioStack();
  const [first, second] = [await stack.newInstallation(), await stack.newInstallation()];
  const epinio = await startEpinioApi(second);
  await store('annotations.yaml', first, first);
  const headers = { accept: 'application/vnd.oci.image.manifest.v1+json' };
  const stored = await first.registry.request('GET', `/v2/${first.repository('web')}/manifests/1.0.0_up1`, { headers });
  writeFileSync(join(folder, 'stored-manifest.json'), stored.body);
  await store('description-line.yaml', second, epinio);
  await Promise.all([epinio.stop(), stack.stop()]);

  rmSync(join(folder, 'target'), { recursive: true, force: true });
  await run('apply', ['--target-dir', 'target']);
  writeTree(folder, { 'target/apps/shop.yaml': dump(APP) });
  await repo.commit(NEXT);
  await run('plan', ['--target-dir', 'target', '--out', 'plan.json', '--prune', '--in-use', 'update']);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await makeFixtures(resolve(process.argv[2]));
