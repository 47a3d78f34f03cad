import { join } from 'node:path';
import { dump, FAILSAFE_SCHEMA, nullCoreTag } from 'js-yaml';
import * as z from 'zod/mini';
import { mapAt, textAt } from '../lib/data.ts';
import { sourcePath } from '../lib/paths.ts';
import { conflictLine, parseYaml } from '../lib/yaml.ts';
import { decodeText, MIB } from '../model/bytes.ts';
import { error, type Place, ProblemError, withWayOut } from '../model/problem.ts';
import { byText, groupBy } from '../model/records.ts';
import { LOCK_FILE, type Repository } from '../model/repository.ts';

const LOCK_FORMAT = 2;
const MAX_LOCK_BYTES = 4 * MIB;
const RESTORE = 'restore the file from git, and change it with chartsync promote';

const commit = z.string().check(z.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/));

const pin = z.strictObject({
  /** The chart's version. An external chart may have none. */
  version: z.optional(z.string()),
  commit,
  /** The chart's content digest. An external chart has none if it was not downloaded. */
  digest: z.optional(z.string().check(z.regex(/^v\d+:sha256:[0-9a-f]{64}$/))),
  /** Absent in an entry from format 1, whose overlay is the work tree's. */
  overlay: z.optional(z.union([z.literal('none'), z.strictObject({ commit, source: z.string() })])),
  /** `chartsync.yaml` gave the environment this policy, which puts the version into the AppChart's name. */
  inUse: z.optional(z.literal('versioned')),
  /** The spec's file at that commit, or the folder of a chart that has no spec. */
  source: z.string(),
});

/** A map whose last entry was deleted by hand is null. */
export const lockSchema = z.strictObject({
  formatVersion: z.literal([1, LOCK_FORMAT]),
  appCharts: z.nullish(z.record(z.string(), z.nullable(z.record(z.string(), pin)))),
});

export type OverlayPin = NonNullable<LockEntry['overlay']>;

/** What one environment takes of one AppChart. */
export interface LockEntry extends z.infer<typeof pin> {
  name: string;
  environment: string;
  place?: Place;
}

export function lockPath({ environments, root }: Repository): string {
  return join(environments?.folder ?? root, LOCK_FILE);
}

/** No lock is an empty one. Throws a `ProblemError` with all its faults. */
export function readLock(repository: Repository): LockEntry[] {
  const path = lockPath(repository);
  const file = sourcePath(repository.root, path);
  const { files } = repository;
  const kind = files.kindOf(path);
  if (!kind) return [];
  if (kind !== 'file' || files.size(path) > MAX_LOCK_BYTES) {
    throw new ProblemError(error('lock', 'this must be a plain file of 4 MiB at most', { file }));
  }
  return parseLock(decodeText(files.read(path)), file);
}

export function parseLock(text: string, file: string): LockEntry[] {
  const refuse = (message: string, line?: number) => new ProblemError(error('lock', message, { file, line }));
  const conflict = conflictLine(text);
  if (conflict) {
    throw refuse(
      withWayOut('this file has a merge conflict', '"chartsync promote --resolve" keeps the changes of both sides'),
      conflict,
    );
  }
  const documents = parseYaml(text, { file, schema: FAILSAFE_SCHEMA.withTags(nullCoreTag) });
  const [document, ...more] = documents.filter(({ value }) => value);
  if (!document || more.length > 0) throw refuse(withWayOut('this file must hold one YAML document', RESTORE));
  const formatVersion = Number(textAt(document.value, 'formatVersion'));
  if (formatVersion > LOCK_FORMAT) {
    throw refuse(withWayOut(`a newer chartsync wrote this file, in format ${formatVersion}`, 'upgrade chartsync'));
  }
  const placeOf = (at: PropertyKey[]) => ({ file, line: document.lineOf(at) });
  const result = lockSchema.safeParse({ ...mapAt(document.value), formatVersion });
  if (!result.success) {
    const problems = result.error.issues.map((issue) => {
      const isUnknown = issue.code === 'unrecognized_keys';
      const at = isUnknown ? [...issue.path, issue.keys[0] ?? ''] : issue.path;
      const fact = isUnknown ? 'is not a field of the lock' : 'is missing, or not as promote writes it';
      return error('lock', withWayOut(`${at.join('.')} ${fact}`, RESTORE), placeOf(at));
    });
    throw new ProblemError(...problems);
  }
  return Object.entries(result.data.appCharts ?? {}).flatMap(([name, pins]) =>
    Object.entries(pins ?? {}).map(([environment, pin]) => ({
      ...pin,
      name,
      environment,
      place: placeOf(['appCharts', name, environment]),
    })),
  );
}

/**
 * Git reports a conflict when two branches change neighbouring lines. So each entry ends in the line that changes least,
 * and promotions of different entries merge.
 */
export function lockText(entries: readonly LockEntry[]): string {
  const sorted = entries.toSorted(byText(({ name, environment }) => `${name}\0${environment}`));
  const blocks = [...groupBy(sorted, ({ name }) => name)].map(([name, pins]) => {
    const byEnvironment = pins.map(({ environment, version, commit, digest, overlay, inUse, source }) => [
      environment,
      { version, commit, digest, overlay, inUse, source },
    ]);
    const text = dump(
      { [name]: Object.fromEntries(byEnvironment) },
      { lineWidth: -1, noRefs: true, skipInvalid: true },
    );
    return text.replace(/^(?=.)/gm, '  ');
  });
  const head = '# Written by chartsync promote. After a merge conflict here, run: chartsync promote --resolve';
  return `${head}\nformatVersion: ${LOCK_FORMAT}\nappCharts:\n${blocks.join('\n')}`;
}
