import { gitIn } from '../clients/git/git.ts';
import { isInside, sourcePath } from '../lib/paths.ts';
import { DIRECTIVES } from '../model/annotations.ts';
import { isPinned } from '../model/environments.ts';
import { error, type Problem } from '../model/problem.ts';
import { isYamlName } from '../model/spec-file.ts';
import { ignoreRules } from './ignore.ts';
import { lockPath } from './lock.ts';
import { type GitSetting, loginFor } from './origin-copy.ts';

/** Without an overlay or the lock, a sparse checkout would give the environment other AppCharts than a whole one. */
export async function checkSparseCheckout(setting: GitSetting): Promise<Problem[]> {
  const { runtime, repository, options, origin } = setting;
  const { root, environments } = repository;
  if (!environments || !origin.checkout?.head) return [];
  const { head, notCheckedOut } = origin.checkout;
  const folder = sourcePath(root, environments.folder);
  const isIgnored = ignoreRules(options.ignore, repository);
  const unread = notCheckedOut.files.filter((path) => isYamlName(path) && isInside(folder, path) && !isIgnored(path));
  const needed = new Set(isPinned(environments, options.env) ? [sourcePath(root, lockPath(repository))] : []);
  if (unread.length > 0) {
    const git = gitIn(runtime, root);
    const nothing = (await git(['hash-object', '-t', 'tree', '/dev/null'])).trim();
    const args = ['diff-tree', '-r', '-z', '--name-only', '--relative', `-S${DIRECTIVES.overlay}`, nothing, head.id];
    const call = { config: await loginFor(setting, origin.checkout), timeoutMs: options.requestTimeout };
    const overlays = new Set((await git([...args, '--', '*.yaml', '*.yml'], call)).split('\0'));
    for (const path of unread) if (overlays.has(path)) needed.add(path);
  }
  const message = `this sparse checkout leaves out a file that may decide what ${options.env} gets; check it out too`;
  return notCheckedOut.files
    .filter((file) => needed.has(file))
    .map((file) => error('not-checked-out', message, { file }));
}
