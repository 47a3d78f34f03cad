import { dump } from 'js-yaml';
import { chartsync } from '../../support/chartsync.js';
import { tempDir, writeTree } from '../../support/files.js';
import { tools } from '../../support/tools.js';
import { REUSING } from './scene.js';

function filesFor({ tarballOf }, { files, appChart, dir }) {
  if (!tarballOf) return files;
  const external = { ...appChart, spec: { ...appChart.spec, helmChart: tarballOf(dir) } };
  return { [`${appChart.metadata.name}.yaml`]: dump(external) };
}

async function run(site, versions, args, identity = 'admin') {
  const cwd = writeTree(tempDir('repo'), Object.assign({}, ...versions.map((version) => filesFor(site, version))));
  const target = ['--kubeconfig', site.kubeconfigs[identity], '--namespace', site.namespace];
  const common = ['--owner', 'example.com/charts', '--in-use', 'update', '--format', 'json'];
  const { stdout, stderr, status } = await chartsync([...args, ...common, ...target], { cwd });
  if (!stdout) throw new Error(`chartsync ${args.join(' ')} exited with ${status}\n${stderr}`);
  return JSON.parse(stdout);
}

/** Points the scenes' AppCharts at their live versions, by way of the deployed ones. Nothing is judged. */
export async function publish(site, scenes) {
  for (const stage of ['deployed', 'live']) {
    const versions = scenes.map((scene) => scene[stage]).filter(Boolean);
    if (versions.length === 0) continue;
    const { changes, problems } = await run(site, versions, ['apply', '--yes', '--no-render', '--allow-breaking']);
    const left = changes.find(({ outcome }) => outcome && outcome !== 'done') ?? (changes.length === 0 && problems);
    if (left) throw new Error(`the charts were not published: ${JSON.stringify(left)}`);
  }
}

/** The level of evidence of each plan, and the identity that makes it: one that `setup` installs, or an administrator. */
export const PLANS = {
  samples: ['samples', 'plan'],
  cluster: ['cluster', 'plan'],
  releases: ['releases', 'dry-run'],
  'dry-run': ['dry-run', 'dry-run'],
  admin: ['dry-run', 'admin'],
};

/** One real plan for all `scenes`. `which` is one of PLANS. Gives `{ blocked, change, problems }` for each. */
export async function verdictsAt(which, site, scenes) {
  const [level, identity] = PLANS[which];
  // A verdict must not depend on the Helm that chartsync finds.
  const helm = scenes[0].epinio === REUSING ? tools.helm3 : tools.helm4;
  const plan = await run(
    site,
    scenes.map(({ next }) => next),
    ['plan', '--evidence', level, '--helm', helm],
    identity,
  );
  return scenes.map(({ id }) => {
    const change = plan.changes.find(({ name }) => name === id);
    if (!change || plan.evidence !== level)
      throw new Error(`no plan for ${id} at ${level}: ${JSON.stringify(plan.problems)}`);
    return {
      blocked: change.action === 'blocked',
      change,
      problems: plan.problems.filter(({ chart }) => chart === id),
    };
  });
}
