import { lstatSync } from 'node:fs';
import { dirname, isAbsolute, relative, sep } from 'node:path';
import type { ProcessEnv } from '../model/runtime.ts';

export function homeFolder(env: ProcessEnv): string | undefined {
  return env.HOME || env.USERPROFILE || undefined;
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

export function sourcePath(root: string, path: string): string {
  return relative(root, path).split(sep).join('/') || '.';
}

/** The folder itself, then each one above it. */
export function ancestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...ancestors(dirname(folder))];
}

/** A dangling symlink counts. A path that cannot be looked at fails with its cause when it is written. */
export function pathExists(path: string): boolean {
  try {
    lstatSync(path);
    return true;
  } catch {
    return false;
  }
}
