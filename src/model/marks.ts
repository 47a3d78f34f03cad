// Marks are what chartsync records on each AppChart that it writes: who owns it, where it came from, and its last writes.
// They are a stored format, which docs/reference/formats.md describes.

import type { MARK_ANNOTATIONS } from './annotations.ts';
import type { DeclaredAppChart, LiveAppChart, Location, Marks, RecordedWrite } from './appchart.ts';
import { sha256 } from './bytes.ts';
import type { Desired } from './desired.ts';
import { versionNamedBy } from './location.ts';
import { type Reason, reason } from './reason.ts';
import { pick } from './records.ts';
import type { ProcessEnv } from './runtime.ts';
import { unicodeEscape } from './wording.ts';

/**
 * The newest format of marks. Format 1 has no name, commit time or environment. A new mark needs a new format, since a
 * release that does not know the annotation would keep it, stale, through its own writes.
 */
export const MARKS_FORMAT = 3;

export function newerFormat(format: string | number): Reason<'newer-format'> {
  return reason('newer-format', `it has marks of format ${format}, which takes a newer chartsync`, 'upgrade chartsync');
}

export function chooseMarksFormat({ name }: Marks): number {
  return name === undefined ? 1 : MARKS_FORMAT;
}

/** Stored beside the name, since a copy that is made by search and replace gets the new name in its marks too. */
export function hashOfName(name: string): string {
  return sha256(name).slice(0, 12);
}

function hashOfValue(key: string, value: string): string {
  return hashOfName(JSON.stringify([key, value]));
}

/**
 * Whether the marks show that this value was public when it was written. `chartsync/public-values` alone cannot, since
 * any pull request can add a key to it.
 */
export function wasPublic(marks: Marks | undefined, key: string, value: string): boolean {
  return marks?.publicHashes?.includes(hashOfValue(key, value)) ?? false;
}

/** The values that may be printed, of what is declared and of what it would replace. */
export function printableValues({ spec, publicValues = [] }: DeclaredAppChart, live?: LiveAppChart): string[] {
  const old = pick(live?.spec.values ?? {}, (key, value) => wasPublic(live?.marks, key, value));
  return [spec.values, old].flatMap((values) => Object.values(pick(values, (key) => publicValues.includes(key))));
}

/** The marks that later formats added to the first, from their stored texts. */
export function readAddedMarks(textOf: (mark: keyof typeof MARK_ANNOTATIONS) => string | undefined) {
  const name = textOf('name') ?? '';
  const commitTime = Number(textOf('commitTime'));
  const lockCommit = textOf('lockCommit');
  const environment = textOf('environment');
  const publicHashes = textOf('publicHashes')?.split(',');
  return {
    name: textOf('nameHash') === hashOfName(name) ? name : '',
    ...(lockCommit && { lockCommit }),
    ...(textOf('dirty') === 'true' && { dirty: true }),
    ...(commitTime > 0 && { commitTime }),
    ...(environment && { environment }),
    ...(publicHashes && { publicHashes }),
  };
}

/** The marks that an apply writes, except the manifest's digest, which only the target knows. */
export function buildMarks(
  declared: DeclaredAppChart,
  {
    owner,
    commit,
    commitTime,
    environment,
    uncommitted,
  }: Pick<Desired, 'owner' | 'commit' | 'commitTime' | 'environment' | 'uncommitted'>,
): Marks {
  const publicValues = Object.entries(
    pick(declared.spec.values, (key) => declared.publicValues?.includes(key) ?? false),
  );
  return {
    name: declared.name,
    owner: owner ?? '',
    source: declared.source,
    ...(declared.pinnedAt ? { commit: declared.pinnedAt, lockCommit: commit } : { commit }),
    commitTime,
    ...(uncommitted?.filesOf(declared.name) && { dirty: true }),
    environment,
    digest: declared.chart?.digest,
    keep: declared.keep,
    versionOf: declared.versionOf,
    ...(publicValues.length > 0 && {
      publicHashes: publicValues.map(([key, value]) => hashOfValue(key, value)).sort(),
    }),
    labelKeys: Object.keys(declared.labels).sort(),
    annotationKeys: Object.keys(declared.annotations).sort(),
  };
}

// The history is one of the marks, so it is stored together with the change that it describes.

const HISTORY_FORMAT = 1;
const WRITES_KEPT = 20;
/** All of an object's annotations must fit in 256 KB, whatever a variable of the CI holds. */
const MAX_TEXT_LENGTH = 300;

export type Writer = Pick<RecordedWrite, 'by' | 'run'>;

/** The link to this run of GitHub Actions, GitLab CI or Jenkins, without a login. */
export function findRunUrl(env: ProcessEnv): string | undefined {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: id } = env;
  const attempt = Number(env.GITHUB_RUN_ATTEMPT) > 1 ? `/attempts/${env.GITHUB_RUN_ATTEMPT}` : '';
  const github = server && repository && id && `${server}/${repository}/actions/runs/${id}${attempt}`;
  return (github || env.CI_JOB_URL || env.BUILD_URL)?.replace(/(:\/\/)[^/]*@/, '$1');
}

/** Who is writing, as the CI tells, or else the user and the machine. */
export function findWriter(env: ProcessEnv, hostname: string, account?: string): Writer {
  const local = [env.USER || env.USERNAME || account, hostname].filter(Boolean).join('@');
  const by = env.GITHUB_TRIGGERING_ACTOR || env.GITHUB_ACTOR || env.GITLAB_USER_LOGIN || local;
  return { by, run: findRunUrl(env) };
}

/** Drops all that is not a field of a write, since anyone who may edit the AppChart can edit its record. */
function readWrite(fields: Partial<Record<keyof RecordedWrite, unknown>>): RecordedWrite {
  const texts = (['time', 'version', 'commit', 'by', 'run', 'overwrittenAt'] as const).flatMap((key) => {
    const text = fields[key];
    return typeof text === 'string' && text !== '' ? [[key, text.slice(0, MAX_TEXT_LENGTH)]] : [];
  });
  return { ...Object.fromEntries(texts), ...(fields.dirty === true && { dirty: true }) };
}

/** A record that cannot be read starts anew. */
export function parseHistory(text: string | undefined): RecordedWrite[] | undefined {
  try {
    const { formatVersion, writes } = JSON.parse(text ?? '');
    return formatVersion === HISTORY_FORMAT ? writes.slice(0, WRITES_KEPT).map(readWrite) : undefined;
  } catch {
    return undefined;
  }
}

export function formatHistory(writes: readonly RecordedWrite[]): string {
  return JSON.stringify({ formatVersion: HISTORY_FORMAT, writes });
}

const isoTime = (milliseconds: number) => new Date(milliseconds).toISOString().replace(/\.\d+Z$/, 'Z');

const appliedCommit = ({ lockCommit, commit }: Marks) => lockCommit ?? commit;

/** Newest first. A release before 0.3.0 kept no record, so its last write is told from the other marks. */
export function listWrites({ name, marks, spec, writtenAt }: LiveAppChart): RecordedWrite[] {
  // A copy of an AppChart has the marks of the original.
  if (!marks || (marks.name ?? name) !== name) return [];
  const { history = [] } = marks;
  if (history[0] && history[0].commit === appliedCommit(marks)) return history;
  const time = writtenAt && isoTime(writtenAt * 1000);
  return [readWrite({ time, version: versionNamedBy(spec), commit: appliedCommit(marks) }), ...history].slice(
    0,
    WRITES_KEPT,
  );
}

/** When the version that the AppChart points at was last overwritten, in milliseconds since 1970. */
export function findOverwriteTime(live: LiveAppChart): number | undefined {
  const write = listWrites(live).find(({ version }) => version === versionNamedBy(live.spec));
  return Date.parse(write?.overwrittenAt ?? '') || undefined;
}

/** The marks for a write at `now` that points the AppChart at `location`. With `isPush`, it also stores the chart. */
export function withWrite(
  marks: Marks,
  location: Location,
  live: LiveAppChart | undefined,
  { isPush, ...writer }: Writer & { isPush: boolean },
  now: number,
): Marks {
  const [time, version] = [isoTime(now), versionNamedBy(location)];
  const earlier = live ? listWrites(live) : [];
  const last = earlier.find((write) => write.version === version);
  function isOverwrite({ time, overwrittenAt }: RecordedWrite): boolean {
    // An earlier version is pushed again only if the stored one differs.
    if (last !== earlier[0]) return isPush;
    // Without a digest, the chart was external, or this write repeats one that was interrupted.
    return live?.marks?.digest ? live.marks.digest !== marks.digest : overwrittenAt === time;
  }
  const overwrittenAt = last && marks.digest && isOverwrite(last) ? time : last?.overwrittenAt;
  const write = readWrite({
    time,
    version,
    commit: appliedCommit(marks),
    dirty: marks.dirty,
    ...writer,
    overwrittenAt,
  });
  return { ...marks, history: [write, ...earlier].slice(0, WRITES_KEPT) };
}

// Epinio's API shows no annotations, so there the marks are the last line of the description:
//   [chartsync v3] name=web nameHash=4b5e… owner=example.com/acme/charts source="my charts/web" commit=4f2a… digest=v1:sha256:…

const HEADER = /^\[chartsync v(\d+)\]/;
const PAIR = / (\w+)=("(?:[^"\\]|\\.)*"|[^\s"]+)/gy;

interface SplitDescription {
  description: string;
  marks?: Marks;
  /** A push was begun, and its digest is not recorded yet. */
  pushPending?: boolean;
  untouchable?: Reason<'newer-format'>;
}

/** As JSON when it is no plain word, with all that could end a line or hide in one escaped. */
function quote(text: string): string {
  if (/^[\w./:@+~-]+$/.test(text)) return text;
  return JSON.stringify(text).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, unicodeEscape);
}

function readPairs(text: string): Map<string, string> | undefined {
  const pairs = [...text.matchAll(PAIR)];
  if (pairs.map(([whole]) => whole).join('') !== text) return undefined;
  try {
    return new Map(pairs.map(([, key = '', value = '']) => [key, value.startsWith('"') ? JSON.parse(value) : value]));
  } catch {
    return undefined;
  }
}

export function withMarkLine(description: string, marks: Marks, { pushPending = false } = {}): string {
  // Developers read the description, so it holds only the last write.
  const [last] = marks.history ?? [];
  const fields = {
    name: marks.name,
    nameHash: marks.name && hashOfName(marks.name),
    owner: marks.owner,
    source: marks.source,
    commit: marks.commit,
    lockCommit: marks.lockCommit,
    dirty: marks.dirty ? 'true' : undefined,
    commitTime: marks.commitTime?.toString(),
    environment: marks.environment,
    versionOf: marks.versionOf,
    publicHashes: marks.publicHashes?.join(','),
    keep: marks.keep ? 'true' : undefined,
    time: last?.time,
    version: last?.version,
    by: last?.by,
    run: last?.run,
    overwrittenAt: last?.overwrittenAt,
    ...(pushPending ? { push: 'pending' } : { digest: marks.digest }),
  };
  const pairs = Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : `${key}=${quote(value)}`));
  const line = [`[chartsync v${chooseMarksFormat(marks)}]`, ...pairs].join(' ');
  return description === '' ? line : `${description}\n${line}`;
}

/** A last line that only looks like marks stays part of the description, which leaves the AppChart nobody's. */
export function splitMarkLine(text: string): SplitDescription {
  // Editors and YAML block scalars add white space at the end.
  const trimmed = text.trimEnd();
  const lineBreak = trimmed.lastIndexOf('\n');
  const line = trimmed.slice(lineBreak + 1);
  const [header, version] = HEADER.exec(line) ?? [];
  if (!header) return { description: text };
  const description = text.slice(0, Math.max(lineBreak, 0));
  if (Number(version) > MARKS_FORMAT) {
    return { description, untouchable: newerFormat(Number(version)) };
  }

  const fields = readPairs(line.slice(header.length));
  const owner = fields?.get('owner');
  const source = fields?.get('source');
  if (!fields || owner === undefined || source === undefined) return { description: text };
  const marks: Marks = { owner, source, ...(Number(version) > 1 && readAddedMarks((key) => fields.get(key))) };
  for (const key of ['commit', 'digest', 'versionOf'] as const) {
    if (fields.has(key)) marks[key] = fields.get(key);
  }
  if (fields.get('keep') === 'true') marks.keep = true;
  if (fields.has('time')) {
    marks.history = [
      readWrite({ ...Object.fromEntries(fields), commit: marks.lockCommit ?? marks.commit, dirty: marks.dirty }),
    ];
  }
  return { description, marks, ...(fields.get('push') === 'pending' && { pushPending: true }) };
}
