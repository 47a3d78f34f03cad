import { error, type Place, type Problem } from '../model/problem.ts';

/** Git LFS's own limit. */
const MAX_POINTER_BYTES = 1024;
const POINTER = /^version https?:\/\/(git-lfs|hawser|git-media)\.\S+\s/;

/** What a checkout holds in place of a file that Git LFS has not fetched. */
export function isLfsPointer(bytes: Buffer): boolean {
  return bytes.length < MAX_POINTER_BYTES && POINTER.test(bytes.toString());
}

export function lfsPointer(place: Place): Problem {
  const advice = 'run git lfs pull to fetch the LFS files, or give actions/checkout lfs: true';
  return error('lfs-pointer', `this file is a Git LFS pointer; ${advice}`, place);
}

/** For a pointer that came in an archive, which git cannot replace. */
export function packagedLfsPointer(path: string, place: Place): Problem {
  const advice = 'fetch its LFS files with git lfs pull and package it again, or use another version';
  return error('lfs-pointer', `a dependency was packaged with a Git LFS pointer as ${path}; ${advice}`, place);
}
