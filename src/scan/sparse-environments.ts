import { isInside, sourcePath } from '../lib/paths.ts';
import { DIRECTIVES } from '../model/annotations.ts';
import { isPinned } from '../model/environments.ts';
import { error, type Problem } from '../model/problem.ts';
import { isYamlName } from '../model/spec-file.ts';
import { ignoreRules } from './ignore.ts';
import { lockPath } from './lock.ts';
import type { GitSetting } from './origin-copy.ts';

/** Without an overlay or the lock, a sparse checkout would give the environment other AppCharts than a whole one. */
export function checkSparseCheckout({ repository, options, origin, commits }: GitSetting): Problem[] {
  const { root, environments } = repository;
  if (!environments || !origin.checkout?.head) return [];
  const { head, notCheckedOut } = origin.checkout;
  const isIgnored = ignoreRules(options.ignore, repository);
  const unread = [...notCheckedOut.files].filter(
    (path) => isYamlName(path) && isInside(environments.folder, path) && !isIgnored(sourcePath(root, path)),
  );
  const files = unread.length > 0 ? commits.openPart(head.id).files : undefined;
  files?.preload(unread);
  const needed = unread.filter(
    (path) => files?.kindOf(path) === 'file' && files.read(path).includes(DIRECTIVES.overlay),
  );
  const lock = lockPath(repository);
  if (isPinned(environments, options.env) && notCheckedOut.files.has(lock)) needed.push(lock);
  const message = `this sparse checkout leaves out a file that may decide what ${options.env} gets; check it out too`;
  return needed.map((path) => error('not-checked-out', message, { file: sourcePath(root, path) }));
}
