import { output } from '../../support/process.js';
import { REUSING } from '../harness/scene.js';

const FOLDERS = ['chart/application', 'chart/application-stateful'];
const SPEC = 'spec: {settings: {appListeningPort: {type: integer, minimum: "0"}}}';
const APPS = [{ routes: ['shop.example.com', 'example.com/shop'], instances: 2, stageID: 'a1b2c3' }];

/** A case for each commit that changed one of the two application charts, in a checkout of epinio/helm-charts. */
export async function historyCases(checkout) {
  const git = (...args) => output('git', ['-c', 'safe.directory=*', ...args], { cwd: checkout });
  const lines = async (...args) => (await git(...args)).split('\n').filter(Boolean);

  async function filesAt(commit, folder) {
    const paths = await lines('ls-tree', '-r', '--name-only', `${commit}:${folder}`);
    const files = await Promise.all(
      paths.map(async (path) => [path, await git('show', `${commit}:${folder}/${path}`)]),
    );
    return { ...Object.fromEntries(files), 'appchart.yaml': SPEC };
  }

  const cases = [];
  for (const folder of FOLDERS) {
    const commits = await lines('log', '--no-merges', '--diff-filter=M', '--format=%h', '--', folder);
    for (const commit of commits.reverse()) {
      const [chart, files] = await Promise.all([filesAt(`${commit}^`, folder), filesAt(commit, folder)]);
      cases.push({
        kind: folder,
        name: commit,
        chart,
        change: () => files,
        apps: APPS,
        epinio: REUSING,
        mayNotInstall: true,
      });
    }
  }
  return cases;
}
