// The record of an AppChart's last writes. It is one of the marks, so it is stored with the change that it describes.

import type { LiveAppChart, Location, Marks, RecordedWrite } from './appchart.ts';
import { versionNamedBy } from './location.ts';
import { appliedCommit } from './marks.ts';
import type { ProcessEnv } from './runtime.ts';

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
export function readWrite(fields: Partial<Record<keyof RecordedWrite, unknown>>): RecordedWrite {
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
