// The source paths that live AppCharts record, as they stand in the repository now.

import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import { ancestors, sourcePath } from '../lib/paths.ts';
import type { Repository } from '../model/repository.ts';
import { isYamlName } from '../model/spec-file.ts';
import type { Checkout } from './origin.ts';
import { readSpec } from './spec.ts';
import { isLegible, readSpecDocuments } from './spec-documents.ts';
import { isOverlay } from './written-spec.ts';

/**
 * Whether the source is still there though the scan, which came to the absolute paths `visited`, learnt nothing from it.
 * It may be out of scope, ignored by git, encrypted, a link that leads nowhere, or inside a chart. What it declares is unknown, not gone.
 */
export function isUnread({ root }: Repository, visited: ReadonlySet<string>, source: string): boolean {
  const path = join(root, source);
  if (existsSync(join(path, 'Chart.yaml'))) return !visited.has(realpathSync.native(path));
  if (!isYamlName(source) || !existsSync(join(dirname(path), '/'))) return false;
  const file = join(realpathSync.native(dirname(path)), basename(path));
  return lstatSync(file, { throwIfNoEntry: false }) !== undefined && !(visited.has(file) && isLegible(file));
}

/** Whether the commit has the source, and a sparse checkout or a missing submodule leaves it out. */
export function isAbsent({ root }: Repository, checkout: Checkout | undefined, source: string): boolean {
  const { files, submodules = [] } = checkout?.notCheckedOut ?? {};
  return ancestors(join(root, source, 'Chart.yaml')).some((path) => files?.has(path) || submodules.includes(path));
}

/** The chart folders that the specs in a file claim. One that cannot be read is taken to claim its own. */
export function chartsClaimedBy(repository: Repository, source: string): string[] {
  const path = join(repository.root, source);
  const { documents } = readSpecDocuments(path, repository);
  const specs = documents.flatMap((written) =>
    isOverlay(written) ? [] : (readSpec(written, repository, '').spec ?? []),
  );
  if (specs.length === 0) return [posix.dirname(source)];
  return specs.flatMap(({ chartFolder }) => (chartFolder ? [sourcePath(repository.root, chartFolder)] : []));
}
