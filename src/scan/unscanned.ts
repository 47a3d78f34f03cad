// What the repository declares where the scan did not read: that is unknown, not gone. No chart is loaded here, and
// faults count only if they hide a name.

import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import { readMetadata } from '../chart/metadata.ts';
import { textAt } from '../lib/data.ts';
import { ancestors, isInside, sourcePath } from '../lib/paths.ts';
import { DIRECTIVES } from '../model/annotations.ts';
import type { Location } from '../model/appchart.ts';
import type { ChartMetadata } from '../model/chart.ts';
import type { UnscannedAppChart, UnscannedDeclarations } from '../model/desired.ts';
import { error, isSystemError, type Problem, UserError, withoutWayOut, withWayOut } from '../model/problem.ts';
import { type Reason, reason } from '../model/reason.ts';
import { isPinned, isYamlName, type Repository } from '../model/repository.ts';
import { DIRECTORY_TARGET_FILE } from '../model/target.ts';
import { readIfThere } from '../repository/files.ts';
import { lockPath } from './lock.ts';
import type { Checkout, GitContext } from './origin.ts';
import { versionedName } from './scan.ts';
import { readSpec } from './spec.ts';
import { nestedSpecsIn, readSpecDocuments, showsAllSpecs } from './spec-documents.ts';
import { candidatesIn, type SpecCandidate, survey } from './survey.ts';
import { createIgnoreFilter, walk } from './walk.ts';
import { claimedFolder, isOverlay } from './written-spec.ts';

/**
 * Whether the source still exists although the scan did not read it. `visited` has the absolute paths that the scan read.
 * It may be out of scope, ignored by git, encrypted, a link that leads nowhere, or inside a chart. What it declares is unknown, not gone.
 */
export function isUnread({ root }: Repository, visited: ReadonlySet<string>, source: string): boolean {
  const path = join(root, source);
  if (existsSync(join(path, 'Chart.yaml'))) return !visited.has(realpathSync.native(path));
  if (!isYamlName(source) || !existsSync(join(dirname(path), '/'))) return false;
  const file = join(realpathSync.native(dirname(path)), basename(path));
  return lstatSync(file, { throwIfNoEntry: false }) !== undefined && !(visited.has(file) && showsAllSpecs(file));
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

/** Without an overlay or the lock, a sparse checkout would give the environment other AppCharts than a whole one. */
export function checkSparseCheckout({ repository, options, origin, commits }: GitContext): Problem[] {
  const { root, environments } = repository;
  if (!environments || !origin.checkout?.head) return [];
  const { head, notCheckedOut } = origin.checkout;
  const isIgnored = createIgnoreFilter(options.ignore, repository);
  const unread = [...notCheckedOut.files].filter(
    (path) => isYamlName(path) && isInside(environments.folder, path) && !isIgnored(sourcePath(root, path)),
  );
  const files = unread.length > 0 ? commits.openPart(head.id).files : undefined;
  files?.preload(unread);
  const needed = unread.filter(
    (path) => files?.kindOf(path) === 'file' && files.read(path).includes(DIRECTIVES.overlay),
  );
  const lock = lockPath(repository);
  if (isPinned(environments, options.env) && notCheckedOut.files.has(lock)) needed.push(lock);
  const message = withWayOut(
    `this sparse checkout leaves out a file that may decide what ${options.env} gets`,
    'check it out too',
  );
  return needed.map((path) => error('not-checked-out', message, { file: sourcePath(root, path) }));
}

/** The rules of the errors that leave it clear what is declared. */
const HIDE_NO_NAME = ['symlink', 'environment', 'overlay-duplicate'];

function unreadReason(fact: string, wayOut: string): Reason {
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

function toDeclaration({ name, source, written }: SpecCandidate, repository: Repository): UnscannedAppChart {
  const readField = (field: keyof Location) => textAt(written?.value, 'spec', field);
  const location = { helmChart: readField('helmChart'), helmRepo: readField('helmRepo') };
  const folder = written ? claimedFolder(written, repository) : join(repository.root, source);
  const version = location.helmChart ? undefined : metadataIn(folder, repository)?.version;
  return { names: [name, versionedName(name, location, version) ?? name], source };
}

function nestedIn(problems: readonly Problem[]): UnscannedAppChart[] {
  return [...nestedSpecsIn(problems)].map(([name, source]) => ({ names: [name], source }));
}

/** What is declared below `folder`. `part` says whether that is inside the repository's scope or outside it. */
function declaredBelow(
  folder: string,
  repository: Repository,
  { options, remote }: GitContext,
  part: 'candidates' | 'outside',
): UnscannedDeclarations {
  const environments = repository.environments && { ...repository.environments, folder };
  const found = survey({ ...repository, boundary: folder, directory: folder, environments }, options, remote);
  const candidates = candidatesIn(found[part], options.env);
  const unread =
    found.problems.find(({ severity, rule }) => severity === 'error' && !HIDE_NO_NAME.includes(rule))?.file ??
    candidates.find(({ name }) => !name)?.source;
  return {
    declarations: [...candidates.map((candidate) => toDeclaration(candidate, repository)), ...nestedIn(found.problems)],
    gap: unread ? unreadReason(`${unread} cannot be read`, 'fix it') : undefined,
  };
}

/** Specs are read from YAML files only, but one that was turned into JSON has not left the repository. */
function declaredInJson(folder: string, { repository, options }: GitContext): UnscannedAppChart[] {
  return walk({ ...repository, directory: folder }, options.ignore).jsonFiles.flatMap((path) => {
    const { documents, problems } = readSpecDocuments(path, { ...repository, boundary: folder });
    return [...documents.map(({ name, source }) => ({ names: [name], source })), ...nestedIn(problems)];
  });
}

function outsideScope(context: GitContext): UnscannedDeclarations {
  const { repository } = context;
  const { root, boundary, directory } = repository;
  // A run that starts at the top of the file system has that for its root, with no repository there.
  const top = dirname(root) === root ? boundary : root;
  const found = top === directory ? { declarations: [] } : declaredBelow(top, repository, context, 'outside');
  return { ...found, declarations: [...declaredInJson(top, context), ...found.declarations] };
}

/** Reads from git the YAML files that a sparse checkout leaves out. */
function notCheckedOut(context: GitContext, { head, notCheckedOut: absent }: Checkout): UnscannedDeclarations {
  const { repository, options, commits } = context;
  const { root } = repository;
  const isIgnored = createIgnoreFilter(options.ignore, repository);
  const counts = (path: string) => isInside(root, path) && !isIgnored(sourcePath(root, path));
  const submodule = absent.submodules.find((path) => counts(join(path, 'Chart.yaml')));
  const gap = submodule
    ? unreadReason(`the submodule ${sourcePath(root, submodule)} is not checked out`, 'check it out')
    : undefined;
  const wanted = new Set(
    [...absent.files].filter((path) => (isYamlName(path) || basename(path) === DIRECTORY_TARGET_FILE) && counts(path)),
  );
  if (wanted.size === 0 || !head) return { declarations: [], gap };
  try {
    const { files } = commits.openPart(head.id, (path) => !wanted.has(path));
    files.preload([...wanted]);
    const found = declaredBelow(root, { ...repository, files, scope: '.' }, context, 'candidates');
    return { declarations: found.declarations, gap: gap ?? found.gap };
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    const fact = `what this sparse checkout leaves out cannot be read (${withoutWayOut(thrown.message)})`;
    return { declarations: [], gap: unreadReason(fact, 'check that out') };
  }
}

const ROOT_UNKNOWN = reason(
  'root-unknown',
  'this folder has no .git, so it may be only a part of the repository',
  "pass --root with the repository's top folder, and use the same one in every run",
);

export async function findDeclaredElsewhere(context: GitContext): Promise<UnscannedDeclarations> {
  const { checkout } = context.origin;
  const onDisk = outsideScope(context);
  const inGit = checkout && notCheckedOut(context, checkout);
  return {
    declarations: [...onDisk.declarations, ...(inGit?.declarations ?? [])],
    gap: context.repository.isRootGuessed ? ROOT_UNKNOWN : (onDisk.gap ?? inGit?.gap),
  };
}
