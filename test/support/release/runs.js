// Runs that open what a release stored: its directory target and its saved plan. Each takes the fixtures' folder.
import { globSync } from 'glob';
import { NEXT, openScene, TARGET } from './scene.js';

const JSON_FORMAT = ['--format', 'json'];
const QUICK = ['--no-render', '--offline', ...JSON_FORMAT];

const reportOf =
  (changes, [command, ...args]) =>
  async (folder) =>
    (await openScene(folder, changes)).report(command, args);

const filesAfter = (args) => async (folder) => {
  const { cwd, run } = await openScene(folder);
  const before = globSync('**', { cwd, dot: true });
  const { status } = await run(args);
  const after = globSync('**', { cwd, dot: true, nodir: true, posix: true });
  return { status, written: after.filter((path) => !before.includes(path)).sort() };
};

export const RUNS = {
  'a plan of what the release applied': reportOf(undefined, [
    'plan',
    ...TARGET,
    '--offline',
    '--detailed-exitcode',
    ...JSON_FORMAT,
  ]),
  'a plan with pending changes and their effect on apps': reportOf(NEXT, [
    'plan',
    ...TARGET,
    '--offline',
    '--in-use',
    'update',
    '--prune',
    '--detailed-exitcode',
    ...JSON_FORMAT,
  ]),
  'an apply that is blocked in part': reportOf(NEXT, ['apply', ...TARGET, ...QUICK]),
  'an apply of a plan that the release saved, with rendering': reportOf(NEXT, [
    'apply',
    ...TARGET,
    '--plan',
    'plan.json',
    '--offline',
    ...JSON_FORMAT,
  ]),
  'an apply of that plan after a further change': reportOf({ ...NEXT, 'charts/web/more.txt': 'more' }, [
    'apply',
    ...TARGET,
    '--plan',
    'plan.json',
    '--offline',
    ...JSON_FORMAT,
  ]),
  import: filesAfter(['import', 'imported', ...TARGET]),
};
