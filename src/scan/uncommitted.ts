// Which AppCharts the work tree declares otherwise than HEAD does.

import { canonicalJson } from '../lib/data.ts';
import { isInside, sourcePath } from '../lib/paths.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import type { Uncommitted } from '../model/desired.ts';
import { hasErrors, UserError, withoutWayOut } from '../model/problem.ts';
import { scanCommit } from './base.ts';
import type { Origin } from './origin.ts';
import type { ScanContext } from './pinned.ts';
import type { Scan } from './scan.ts';

/**
 * The scan of the work tree downloads through `first`, and that of HEAD through `again`, which asks no host for anything
 * more. A chart that needs another dependency at HEAD has changed.
 */
export function shareDownloads(remote: ScanContext['remote']): Record<'first' | 'again', ScanContext['remote']> {
  const asked = new Set<string>();
  return {
    first: {
      dependency(wanted) {
        asked.add(canonicalJson(wanted));
        return remote.dependency(wanted);
      },
    },
    again: {
      async dependency(wanted) {
        if (!asked.has(canonicalJson(wanted))) throw new UserError('the work tree does not use it');
        return remote.dependency(wanted);
      },
    },
  };
}

/** All that an apply writes of it. */
function fingerprint(declared: DeclaredAppChart): string {
  const { spec, labels, annotations, source, chart, versionOf, ignoredValues, pinnedAt } = declared;
  return canonicalJson({
    spec,
    labels,
    annotations,
    source,
    digest: chart?.digest,
    versionOf,
    ignoredValues,
    pinnedAt,
  });
}

/** The changed files of the AppChart's own. Without any, the cause is a library, an overlay, the lock or the options. */
function findChangedFiles(
  { source, chart, pinnedAt }: DeclaredAppChart,
  changed: string[],
  all: DeclaredAppChart[],
): string[] {
  const isIn = (path: string, folder: string | undefined) => folder !== undefined && isInside(folder, path);
  const own = pinnedAt ? [] : changed.filter((path) => path === source || isIn(path, chart?.directory));
  if (own.length > 0) return own;
  const shared = changed.filter((path) => !all.some((other) => isIn(path, other.chart?.directory)));
  return shared.length > 0 ? shared : changed;
}

/**
 * Call it after the scan that gave `appCharts`. The declarations are compared, and not the files, so an edit that
 * changes no AppChart does not count. HEAD is read only when a file that the scan has read differs from it.
 */
export async function findUncommitted(
  scanning: ScanContext,
  { checkout }: Origin,
  appCharts: DeclaredAppChart[],
): Promise<Uncommitted> {
  const { root, files } = scanning.repository;
  const changed = files.changed().map((path) => sourcePath(root, path));
  if (!checkout || changed.length === 0) return { filesOf: () => undefined };

  const { head, notCheckedOut } = checkout;
  let atHead: Pick<Scan, 'appCharts' | 'problems'> = { appCharts: [], problems: [] };
  try {
    const repository = head && scanning.commits.openPart(head.id, (path) => notCheckedOut.files.has(path));
    if (repository) atHead = await scanCommit(repository, scanning);
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    return { filesOf: () => [], unknown: withoutWayOut(thrown.message) };
  }
  const byName = (list: DeclaredAppChart[]) => new Map(list.map((declared) => [declared.name, declared]));
  const [now, before] = [byName(appCharts), byName(atHead.appCharts)];
  return {
    filesOf(name, source) {
      const [current, former] = [now.get(name), before.get(name)];
      if (current && former && fingerprint(current) === fingerprint(former)) return undefined;
      const declared = current ?? former;
      if (declared) return findChangedFiles(declared, changed, [...appCharts, ...atHead.appCharts]);
      // HEAD may declare it in a form that could not be read.
      const edited = source && hasErrors(atHead.problems) ? changed.filter((path) => isInside(source, path)) : [];
      return edited.length > 0 ? edited : undefined;
    },
  };
}
