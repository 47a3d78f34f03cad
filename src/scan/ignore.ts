import { posix } from 'node:path';
import { Minimatch } from 'minimatch';
import { DRAFT_FOLDER } from '../lib/write-files.ts';
import type { Repository } from '../model/repository.ts';

const ALWAYS_LEFT_OUT = ['.git', 'node_modules'];

/** Tells whether a path from the root is left out. A glob may start at the root or at the scanned folder. */
export function ignoreRules(globs: readonly string[], { scope }: Repository): (path: string) => boolean {
  const patterns = globs.map((glob) => {
    const cleaned = glob
      .replaceAll('\\', '/')
      .replace(/^\.?\//, '')
      .replace(/\/$/, '');
    return new Minimatch(cleaned, { dot: true, nonegate: true, nocomment: true });
  });
  const matches = (path: string) =>
    path
      .split('/')
      .some((_, index, steps) => patterns.some((pattern) => pattern.match(steps.slice(0, index + 1).join('/'))));
  return (path) => {
    const fromScope = scope === '.' ? path : posix.relative(`/${scope}`, `/${path}`);
    if (fromScope.split('/').some((step) => ALWAYS_LEFT_OUT.includes(step) || DRAFT_FOLDER.test(step))) return true;
    return patterns.length > 0 && (matches(path) || matches(fromScope));
  };
}

/** Tells whether this run would have found an AppChart that is declared at `source`. */
export function coverage(globs: readonly string[], repository: Repository): (source: string) => boolean {
  const isIgnored = ignoreRules(globs, repository);
  const { scope } = repository;
  return (source) =>
    (scope === '.' || source === scope || source.startsWith(`${scope}/`)) &&
    !isIgnored(/\.ya?ml$/i.test(source) ? source : posix.join(source, 'Chart.yaml'));
}
