import { dump } from 'js-yaml';
import { satisfies } from '../lib/version-range.ts';
import { sha256 } from '../model/bytes.ts';
import type { ChartDependency } from '../model/chart.ts';
import { error, type Problem, ProblemError, withWayOut } from '../model/problem.ts';
import { unicodeEscape } from '../model/wording.ts';
import { isLocal } from './content.ts';
import { exactText, readFields, record } from './fields.ts';
import { DEPENDENCIES } from './metadata.ts';

const LOCK = record({ dependencies: DEPENDENCIES, digest: exactText, generated: exactText });
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;
const REFRESH = 'run "helm dependency update" in its folder, and commit the result';

export type LockedDependency = Partial<ChartDependency>;

export interface ChartLock {
  file: string;
  digest?: string;
  /** One for each declared dependency, in the same order. */
  pins: LockedDependency[];
}

export function readLock(bytes: Buffer, file: string): ChartLock {
  const { value = {}, problems, placeOf } = readFields(bytes, file, LOCK);
  if (value.generated && !TIME.test(value.generated)) {
    problems.push(error('lock', withWayOut('generated is not a time', REFRESH), placeOf(['generated'])));
  }
  if (problems.length > 0) throw new ProblemError(...problems);
  return { file, digest: value.digest, pins: value.dependencies ?? [] };
}

/** `@name` and `alias:name` stand for a URL in one user's `helm repo` list. */
export function isNickname(repository: string | undefined): boolean {
  return /^(@|alias:)/.test(repository ?? '');
}

/** Helm writes `name` and `repository` even when they are empty. */
function asHelmWrites({ name = '', version, repository = '', ...rest }: LockedDependency): LockedDependency {
  return { name, version, repository, ...rest };
}

function lockDigest(value: unknown): string {
  const json = JSON.stringify(value).replace(/[<>&\u2028\u2029]/g, unicodeEscape);
  return `sha256:${sha256(json)}`;
}

/** A `file://` source needs no pin, so a new version of one leaves the other pins as good as they were. */
function onlyLocalVersionsMoved(declared: readonly ChartDependency[], pins: readonly LockedDependency[]): boolean {
  const moved = declared.filter(({ version = '' }, index) => {
    const pinned = pins[index]?.version ?? '';
    return pinned !== version && !satisfies(pinned, version);
  });
  return moved.length > 0 && moved.every(({ repository }) => isLocal(repository));
}

function withoutNicknames(
  dependencies: readonly ChartDependency[],
  pins: readonly LockedDependency[],
): ChartDependency[] {
  return dependencies.map((dependency, index) =>
    isNickname(dependency.repository) ? { ...dependency, repository: pins[index]?.repository } : dependency,
  );
}

/** A lock as `helm dependency update` writes it. */
export function formatLock(dependencies: readonly ChartDependency[], pins: readonly LockedDependency[]): Buffer {
  const locked = pins.map(asHelmWrites);
  const digest = lockDigest([withoutNicknames(dependencies, pins).map(asHelmWrites), locked]);
  return Buffer.from(
    dump({ dependencies: locked, digest, generated: new Date().toISOString() }, { skipInvalid: true }),
  );
}

export function lockProblem(
  { file, digest, pins }: ChartLock,
  dependencies: readonly ChartDependency[],
): Problem | undefined {
  const declared = withoutNicknames(dependencies, pins);
  const sameSources =
    declared.length === pins.length &&
    declared.every(
      ({ name, repository }, index) => name === pins[index]?.name && repository === pins[index]?.repository,
    );
  const written = declared.map(asHelmWrites);
  // The second form is Helm 2's, which charts of apiVersion v1 may still carry.
  const isCurrent = [[written, pins.map(asHelmWrites)], { dependencies: written }].some(
    (form) => lockDigest(form) === digest,
  );
  if (sameSources && (isCurrent || onlyLocalVersionsMoved(declared, pins))) return undefined;
  return error('lock', withWayOut("the lock is out of date, as the chart's dependencies have changed since", REFRESH), {
    file,
  });
}
