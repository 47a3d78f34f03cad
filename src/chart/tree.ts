import { realpathSync } from 'node:fs';
import { isAbsolute, join, relative, sep } from 'node:path';
import { UserError } from '../model/problem.ts';

export interface TreeOptions {
  /** Paths in problems are relative to it. */
  root: string;
  /** Nothing outside it is read. */
  boundary: string;
  omit(absolutePath: string): boolean;
}

/** The part of the file system that charts may draw on. */
export interface Tree extends Pick<TreeOptions, 'boundary' | 'omit'> {
  /** The path as problems give it. */
  nameOf(path: string): string;
  /** Follows every link. Undefined when nothing is there. Throws a `UserError` when it leads out of bounds. */
  follow(path: string): string | undefined;
}

export function openTree({ root, boundary, omit }: TreeOptions): Tree {
  let realBoundary: string | undefined;
  return {
    boundary,
    omit,
    nameOf: (path) => relative(root, path).replaceAll(sep, '/') || '.',

    follow(path) {
      let real: string;
      try {
        real = realpathSync.native(path);
      } catch (thrown) {
        const { code } = thrown as NodeJS.ErrnoException;
        if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
        throw new UserError(code === 'ELOOP' ? 'is a loop of links' : `cannot be read (${code})`);
      }
      realBoundary ??= realpathSync.native(boundary);
      const inside = relative(realBoundary, real);
      const steps = inside.split(sep);
      if (steps[0] === '..' || isAbsolute(inside)) throw new UserError('leads out of the repository');
      if (steps.some((step) => step.toLowerCase() === '.git')) throw new UserError('leads into .git');
      return join(boundary, inside);
    },
  };
}
