// The names that the repository declares outside the scan. No chart is loaded, and faults count only if they hide a name.

import { basename, dirname, join } from 'node:path';
import { readMetadata } from '../chart/metadata.ts';
import { textAt } from '../lib/data.ts';
import { isInside, sourcePath } from '../lib/paths.ts';
import type { Location } from '../model/appchart.ts';
import type { ChartMetadata } from '../model/chart.ts';
import type { Declaration, Elsewhere } from '../model/lookup.ts';
import { isSystemError, messageOf, type Problem, UserError } from '../model/problem.ts';
import { type Reason, reason } from '../model/reason.ts';
import type { Repository } from '../model/repository.ts';
import { isYamlName } from '../model/spec-file.ts';
import { DIRECTORY_TARGET_FILE } from '../model/target.ts';
import { readIfThere } from '../repository/files.ts';
import { versionedName } from './declare.ts';
import { ignoreRules } from './ignore.ts';
import type { Checkout } from './origin.ts';
import type { GitSetting } from './origin-copy.ts';
import { nestedSpecsIn, readSpecDocuments } from './spec-documents.ts';
import { type Candidate, candidatesIn, survey } from './survey.ts';
import { walk } from './walk.ts';
import { claimedFolder } from './written-spec.ts';

/** The rules of the errors that leave it clear what is declared. */
const HIDE_NO_NAME = ['symlink', 'environment', 'overlay-duplicate'];

function gapAt(fact: string, wayOut: string): Reason {
  return reason('repository-unread', fact, `${wayOut}, or --ignore it`);
}

/** Undefined for a Chart.yaml that cannot be read. */
function metadataIn(folder: string, { files }: Repository): ChartMetadata | undefined {
  try {
    const bytes = readIfThere(files, join(folder, 'Chart.yaml'));
    return bytes && readMetadata(bytes, 'Chart.yaml');
  } catch (thrown) {
    if (thrown instanceof UserError || isSystemError(thrown)) return undefined;
    throw thrown;
  }
}

function declarationOf({ name, source, written }: Candidate, repository: Repository): Declaration {
  const textOf = (field: keyof Location) => textAt(written?.value, 'spec', field);
  const location = { helmChart: textOf('helmChart'), helmRepo: textOf('helmRepo') };
  const folder = written ? claimedFolder(written, repository) : join(repository.root, source);
  const version = location.helmChart ? undefined : metadataIn(folder, repository)?.version;
  return { names: [name, versionedName(name, location, version) ?? name], source };
}

function nestedIn(problems: readonly Problem[]): Declaration[] {
  return [...nestedSpecsIn(problems)].map(([name, source]) => ({ names: [name], source }));
}

/** What is declared below `folder`. `part` says whether that is inside the repository's scope or outside it. */
function declaredBelow(
  folder: string,
  repository: Repository,
  { options, remote }: GitSetting,
  part: 'candidates' | 'outside',
): Elsewhere {
  const environments = repository.environments && { ...repository.environments, folder };
  const found = survey({ ...repository, boundary: folder, directory: folder, environments }, options, remote);
  const candidates = candidatesIn(found[part], options.env);
  const unread =
    found.problems.find(({ severity, rule }) => severity === 'error' && !HIDE_NO_NAME.includes(rule))?.file ??
    candidates.find(({ name }) => !name)?.source;
  return {
    declarations: [...candidates.map((candidate) => declarationOf(candidate, repository)), ...nestedIn(found.problems)],
    gap: unread ? gapAt(`${unread} cannot be read`, 'fix it') : undefined,
  };
}

/** Specs are read from YAML files only, but one that was turned into JSON has not left the repository. */
function declaredInJson(folder: string, { repository, options }: GitSetting): Declaration[] {
  return walk({ ...repository, directory: folder }, options.ignore).jsonFiles.flatMap((path) => {
    const { documents, problems } = readSpecDocuments(path, { ...repository, boundary: folder });
    return [...documents.map(({ name, source }) => ({ names: [name], source })), ...nestedIn(problems)];
  });
}

function outsideScope(setting: GitSetting): Elsewhere {
  const { repository } = setting;
  const { root, boundary, directory } = repository;
  // A run that starts at the top of the file system has that for its root, with no repository there.
  const top = dirname(root) === root ? boundary : root;
  const found = top === directory ? { declarations: [] } : declaredBelow(top, repository, setting, 'outside');
  return { ...found, declarations: [...declaredInJson(top, setting), ...found.declarations] };
}

/** Reads from git the YAML files that a sparse checkout leaves out. */
function notCheckedOut(setting: GitSetting, { head, notCheckedOut: absent }: Checkout): Elsewhere {
  const { repository, options, commits } = setting;
  const { root } = repository;
  const isIgnored = ignoreRules(options.ignore, repository);
  const counts = (path: string) => isInside(root, path) && !isIgnored(sourcePath(root, path));
  const submodule = absent.submodules.find((path) => counts(join(path, 'Chart.yaml')));
  const gap = submodule
    ? gapAt(`the submodule ${sourcePath(root, submodule)} is not checked out`, 'check it out')
    : undefined;
  const wanted = new Set(
    [...absent.files].filter((path) => (isYamlName(path) || basename(path) === DIRECTORY_TARGET_FILE) && counts(path)),
  );
  if (wanted.size === 0 || !head) return { declarations: [], gap };
  try {
    const { files } = commits.openPart(head.id, (path) => !wanted.has(path));
    files.preload([...wanted]);
    const found = declaredBelow(root, { ...repository, files, scope: '.' }, setting, 'candidates');
    return { declarations: found.declarations, gap: gap ?? found.gap };
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    const fact = `what this sparse checkout leaves out cannot be read (${messageOf(thrown)})`;
    return { declarations: [], gap: gapAt(fact, 'check that out') };
  }
}

export async function findDeclaredElsewhere(setting: GitSetting): Promise<Elsewhere> {
  const { checkout, gitFailure } = setting.origin;
  const onDisk = outsideScope(setting);
  const inGit = checkout && notCheckedOut(setting, checkout);
  // Only git can tell a file that was deleted from one that is not checked out.
  const noGit = gitFailure
    ? reason('git-unavailable', `this is a git checkout, and ${gitFailure}`, 'run it where git can read the checkout')
    : undefined;
  return {
    declarations: [...onDisk.declarations, ...(inGit?.declarations ?? [])],
    gap: noGit ?? onDisk.gap ?? inGit?.gap,
  };
}
