import { isAbsolute, join, relative, sep } from 'node:path';
import { Minimatch } from 'minimatch';
import { UserError } from '../model/problem.ts';
import type { FileKind, RepositoryFiles } from '../model/repository.ts';

export interface TreeOptions {
  /** Paths in problems are relative to it. */
  root: string;
  /** Nothing outside it is read. */
  boundary: string;
  files: RepositoryFiles;
  /** Globs, from the root, of files that belong to a chart although git ignores them. */
  include?: readonly string[];
  omit(absolutePath: string, kind: FileKind): boolean;
}

/** The part of the file system that charts may draw on. */
export interface Tree extends Pick<TreeOptions, 'boundary' | 'files' | 'omit'> {
  /** Undefined when no glob is given. */
  isIncluded?(path: string): boolean;
  /** The path as problems give it. */
  nameOf(path: string): string;
  /** Follows every link. Undefined when nothing is there. Throws a `UserError` when it leads out of bounds. */
  follow(path: string): string | undefined;
}

export function openTree({ root, boundary, files, include = [], omit }: TreeOptions): Tree {
  let realBoundary: string | undefined;
  const nameOf = (path: string) => relative(root, path).replaceAll(sep, '/') || '.';
  // A glob that names a folder takes all that it holds.
  const globs = include
    .flatMap((glob) => [glob, `${glob.replace(/\/$/, '')}/**`])
    .map((glob) => new Minimatch(glob, { dot: true, nonegate: true, nocomment: true }));
  return {
    boundary,
    omit,
    files,
    nameOf,
    isIncluded: globs.length > 0 ? (path) => globs.some((glob) => glob.match(nameOf(path))) : undefined,

    follow(path) {
      let real: string | undefined;
      try {
        real = files.realPath(path);
      } catch (thrown) {
        const { code } = thrown as NodeJS.ErrnoException;
        if (!code) throw thrown;
        throw new UserError(code === 'ELOOP' ? 'is a loop of links' : `cannot be read (${code})`);
      }
      if (real === undefined) return undefined;
      realBoundary ??= files.realPath(boundary) ?? boundary;
      const inside = relative(realBoundary, real);
      const steps = inside.split(sep);
      if (steps[0] === '..' || isAbsolute(inside)) throw new UserError('leads out of the repository');
      if (steps.some((step) => step.toLowerCase() === '.git')) throw new UserError('leads into .git');
      return join(boundary, inside);
    },
  };
}
