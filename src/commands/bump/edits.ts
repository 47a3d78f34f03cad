// The changes to Chart.yaml files that new versions need. Nothing is written here.
import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { accepts } from '../../chart/choose.ts';
import { isLocal } from '../../chart/content.ts';
import { DECLARING_FILES, metadataIfValid, withField } from '../../chart/edit.ts';
import { metadataOf } from '../../chart/metadata.ts';
import { sourcePath } from '../../lib/paths.ts';
import type { ChartDependency, ChartMetadata } from '../../model/chart.ts';
import { type Problem, UserError, warning } from '../../model/problem.ts';
import type { Repository } from '../../model/repository.ts';
import { DISK, readIfThere } from '../../repository/files.ts';
import { walk } from '../../scan/walk.ts';
import { rangeFor } from './version.ts';

export interface VersionEdit {
  /** From the repository's root. */
  file: string;
  /** Set when the edit is to the version that the chart asks of this dependency. */
  dependency?: string;
  from: string;
  to: string;
}

export interface Edits {
  edits: VersionEdit[];
  /** The new content, by absolute path. */
  contents: Map<string, Buffer>;
  /** Whether another chart holds a raised one as a dependency. */
  hasDependents: boolean;
  warnings: Problem[];
}

function declaringFiles(folder: string, files = DISK): Map<string, Buffer> {
  return new Map(
    DECLARING_FILES.flatMap((file) => {
      const bytes = readIfThere(files, join(folder, file));
      return bytes ? [[file, bytes]] : [];
    }),
  );
}

export function metadataIn(folder: string, files = DISK): ChartMetadata | undefined {
  return metadataIfValid(declaringFiles(folder, files));
}

function sourceOf(folder: string, { repository }: ChartDependency): string {
  const path = isLocal(repository) ? resolve(folder, repository.slice('file://'.length)) : '';
  return existsSync(path) ? realpathSync.native(path) : '';
}

/** `versions` are the new ones, by absolute folder. A chart that depends on one of those is kept able to load. */
export function editsFor(repository: Repository, versions: ReadonlyMap<string, string>): Edits {
  const result: Edits = { edits: [], contents: new Map(), hasDependents: false, warnings: [] };
  const nameOf = (folder: string, file: string) => sourcePath(repository.root, join(folder, file));

  function edit(
    folder: string,
    read: (metadata: ChartMetadata) => string | undefined,
    to: string,
    dependency?: string,
  ) {
    const files = new Map(
      [...declaringFiles(folder)].map(([file, bytes]) => [file, result.contents.get(join(folder, file)) ?? bytes]),
    );
    const from = read(metadataOf(files)) ?? '';
    const edited = withField(files, read, to);
    if (!edited) {
      const fact = `${nameOf(folder, 'Chart.yaml')} does not spell out ${from}, so nothing was changed`;
      throw new UserError(`${fact}; write ${to} there by hand`);
    }
    result.contents.set(join(folder, edited.file), edited.bytes);
    result.edits.push({ file: nameOf(folder, edited.file), ...(dependency && { dependency }), from, to });
  }

  for (const [folder, version] of versions) edit(folder, (metadata) => metadata.version, version);
  for (const folder of walk({ ...repository, directory: repository.boundary }, []).chartFolders) {
    for (const [index, dependency] of (metadataIn(folder)?.dependencies ?? []).entries()) {
      const version = versions.get(sourceOf(folder, dependency));
      if (!version) continue;
      result.hasDependents = true;
      if (!accepts(dependency, version)) {
        const range = rangeFor(version, dependency.version ?? '');
        edit(folder, ({ dependencies }) => dependencies?.[index]?.version, range, dependency.alias ?? dependency.name);
      }
      const lock = ['Chart.lock', 'requirements.lock'].find((file) => existsSync(join(folder, file)));
      if (!lock) continue;
      const message = `it names the old version of ${dependency.name}; chartsync does not mind, but before "helm dependency build", run "helm dependency update"`;
      result.warnings.push(warning('lock', message, { file: nameOf(folder, lock) }));
    }
  }
  return result;
}
