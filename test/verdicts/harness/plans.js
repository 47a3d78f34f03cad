import { chartsync } from '../../support/chartsync.js';
import { tempDir, writeTree } from '../../support/files.js';
import { tools } from '../../support/tools.js';

export const LEVELS = ['samples', 'cluster', 'releases', 'dry-run'];

async function run(site, versions, args) {
  const cwd = writeTree(tempDir('repo'), Object.assign({}, ...versions.map(({ files }) => files)));
  const common = ['--owner', 'example.com/charts', '--in-use', 'update', '--offline', '--format', 'json'];
  const { stdout, stderr, status } = await chartsync([...args, ...common, ...site.args], { cwd, env: { GOGC: '400' } });
  if (!stdout) throw new Error(`chartsync ${args.join(' ')} exited with ${status}\n${stderr}`);
  return JSON.parse(stdout);
}

/** Points the scenes' AppCharts at their live versions, by way of the deployed ones. Nothing is judged. */
export async function publish(site, scenes) {
  for (const stage of ['deployed', 'live']) {
    const versions = scenes.map((scene) => scene[stage]).filter(Boolean);
    if (versions.length === 0) continue;
    const { changes, problems } = await run(site, versions, ['apply', '--yes', '--no-render', '--allow-breaking']);
    const isDone = changes.filter(({ outcome }) => outcome === 'done').length === versions.length;
    if (!isDone) throw new Error(`the charts were not published: ${JSON.stringify({ changes, problems })}`);
  }
}

/** One real plan for all `scenes`. Gives `{ blocked, change, problems }` for each. */
export async function verdictsAt(level, site, scenes) {
  // A verdict must not depend on the Helm that chartsync finds.
  const helm = scenes[0].epinio === 'v1.14.1' ? tools.helm4 : tools.helm3;
  const plan = await run(
    site,
    scenes.map(({ next }) => next),
    ['plan', '--evidence', level, '--helm', helm],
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
