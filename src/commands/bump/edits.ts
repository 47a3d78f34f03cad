// The changes to Chart.yaml and Chart.lock files that new versions need. Nothing is written here.

import { dirname, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isLocal } from '../../chart/content.ts';
import { formatLock, lockProblem, readLock } from '../../chart/lock.ts';
import { DECLARING_FILES, loadMetadata, metadataIfValid, withField } from '../../chart/metadata.ts';
import { accepts } from '../../chart/vendored.ts';
import { sourcePath } from '../../lib/paths.ts';
import { parseVersion } from '../../lib/version-range.ts';
import type { ChartMetadata } from '../../model/chart.ts';
import { UserError } from '../../model/problem.ts';
import type { Repository, RepositoryFiles } from '../../model/repository.ts';
import type { Options } from '../../options/table.ts';
import { DISK, findTarget, readIfThere } from '../../repository/files.ts';

const LOCK_FILES = ['Chart.lock', 'requirements.lock'];

export interface VersionEdit {
  /** From the repository's root. */
  file: string;
  /** Set when the edit is to the version that the chart asks of this dependency. */
  dependency?: string;
  from: string;
  to: string;
}

/** A `v` and build metadata stay. At the level `patch`, a prerelease gives the next prerelease, not the release. */
export function raiseVersion(text: string, level: Options['level']): string {
  const version = parseVersion(text);
  if (!version) throw new Error(`${text} was read as a version, and is none`);
  const { major, minor, patch, prerelease } = version;
  const last = prerelease.at(-1) ?? '';
  const counted = /^\d+$/.test(last) ? prerelease.with(-1, String(BigInt(last) + 1n)) : [...prerelease, '1'];
  const next = {
    major: `${major + 1n}.0.0`,
    minor: `${major}.${minor + 1n}.0`,
    patch: last ? `${major}.${minor}.${patch}-${counted.join('.')}` : `${major}.${minor}.${patch + 1n}`,
  }[level];
  return `${text.startsWith('v') ? 'v' : ''}${next}${/\+.*/.exec(text)?.[0] ?? ''}`;
}

/** A range that `version` meets, in place of one that it does not. */
function rangeFor(version: string, old: string): string {
  return `${/^(\^|~>?|=)\s*(?=[\w.+-]+$)/.exec(old)?.[0] ?? ''}${version}`;
}

function declaringFiles(folder: string, files: RepositoryFiles): Map<string, Buffer> {
  return new Map(
    DECLARING_FILES.flatMap((file) => {
      const bytes = readIfThere(files, join(folder, file));
      return bytes ? [[file, bytes]] : [];
    }),
  );
}

export function readChartMetadata(folder: string, files: RepositoryFiles): ChartMetadata | undefined {
  return metadataIfValid(declaringFiles(folder, files));
}

/** Collects edits. Folders are absolute. */
export function openEdits(repository: Repository) {
  const contents = new Map<string, Buffer>();
  const edits: VersionEdit[] = [];
  const withEdits = (files: RepositoryFiles): RepositoryFiles => ({
    ...files,
    read: (file) => contents.get(file) ?? files.read(file),
    size: (file) => contents.get(file)?.length ?? files.size(file),
  });
  // The disk has the line ends that the user chose, and git may see others.
  const onDisk = withEdits(DISK);
  const nameOf = (folder: string, file: string) => sourcePath(repository.root, join(folder, file));

  function edit(folder: string, read: (chart: ChartMetadata) => string | undefined, to: string, dependency?: string) {
    const files = declaringFiles(folder, onDisk);
    const from = read(loadMetadata(files)) ?? '';
    const edited = withField(files, read, to);
    if (!edited) {
      const fact = `${nameOf(folder, 'Chart.yaml')} does not spell out ${from}, so nothing was changed`;
      throw new UserError(fact, `write ${to} there by hand`);
    }
    const path = join(folder, edited.file);
    contents.set(DISK.realPath(path) ?? path, edited.bytes);
    edits.push({ file: nameOf(folder, edited.file), ...(dependency && { dependency }), from, to });
  }

  /** `helm dependency build` fails on a lock that names an old version. `versions` has the new ones, by position. */
  function updateLock(path: string, versions: (string | undefined)[]): void {
    const bytes = readIfThere(onDisk, path);
    if (!bytes) return;
    const lock = readLock(bytes, sourcePath(repository.root, path));
    const dependencies = readChartMetadata(dirname(path), onDisk)?.dependencies ?? [];
    // A new digest must not hide that the lock was out of date for another reason.
    if (lockProblem(lock, dependencies)) return;
    const pins = lock.pins.map((pin, index) => {
      const [from = '', to = from] = [pin.version, versions[index]];
      if (from !== to) edits.push({ file: lock.file, dependency: pin.name, from, to });
      return from === to ? pin : { ...pin, version: to };
    });
    if (!isDeepStrictEqual(pins, lock.pins)) contents.set(DISK.realPath(path) ?? path, formatLock(dependencies, pins));
  }

  /**
   * Lets the chart in `folder` take the new versions of its `file://` dependencies. `newVersionIn` gives the version in
   * a folder if that is new. The result tells whether there was one.
   */
  function followDependencies(folder: string, newVersionIn: (folder: string) => string | undefined): boolean {
    const dependencies = readChartMetadata(folder, onDisk)?.dependencies ?? [];
    const versions = dependencies.map(({ repository: url }) => {
      const source = isLocal(url) && findTarget(repository.files, resolve(folder, url.slice('file://'.length)));
      return source ? newVersionIn(source.real) : undefined;
    });
    for (const [index, dependency] of dependencies.entries()) {
      const version = versions[index];
      if (!version || accepts(dependency, version)) continue;
      const range = rangeFor(version, dependency.version ?? '');
      edit(folder, (chart) => chart.dependencies?.[index]?.version, range, dependency.alias ?? dependency.name);
    }
    if (versions.some(Boolean)) for (const file of LOCK_FILES) updateLock(join(folder, file), versions);
    return versions.some(Boolean);
  }

  return {
    /** The work tree as it will be. */
    edited: { ...repository, files: withEdits(repository.files) },
    /** The new content, by absolute path. */
    contents,
    edits,
    setVersion: (folder: string, version: string) => edit(folder, (chart) => chart.version, version),
    followDependencies,
  };
}
