// The record of an AppChart's last writes. It is one of the marks, so it is stored with the change that it describes.
import type { LiveAppChart, Location, Marks, RecordedWrite } from './appchart.ts';
import { versionNamedBy } from './location.ts';
import type { Environment } from './runtime.ts';

const HISTORY_FORMAT = 1;
const WRITES_KEPT = 20;
/** All of an object's annotations must fit in 256 KB, whatever a variable of the CI holds. */
const MAX_TEXT_LENGTH = 300;

export type Writer = Pick<RecordedWrite, 'by' | 'run'>;

/** Who is writing, as GitHub Actions, GitLab CI or Jenkins tell, or else the user and the machine. */
export function findWriter(env: Environment, hostname: string): Writer {
  const {
    GITHUB_SERVER_URL: github,
    GITHUB_REPOSITORY: repository,
    GITHUB_RUN_ID: id,
    GITHUB_RUN_ATTEMPT: attempt,
  } = env;
  const githubRun = github && repository && id && `${github}/${repository}/actions/runs/${id}`;
  const run = githubRun
    ? githubRun + (Number(attempt) > 1 ? `/attempts/${attempt}` : '')
    : env.CI_JOB_URL || env.BUILD_URL;
  const local = [env.USER || env.USERNAME, hostname].filter(Boolean).join('@');
  const by = env.GITHUB_TRIGGERING_ACTOR || env.GITHUB_ACTOR || env.GITLAB_USER_LOGIN || local;
  return { by, run: run?.replace(/(:\/\/)[^/]*@/, '$1') };
}

/** Drops all that is not a field of a write, since anyone who may edit the AppChart can edit its record. */
export function readWrite(fields: Partial<Record<keyof RecordedWrite, unknown>>): RecordedWrite {
  const texts = (['time', 'version', 'commit', 'by', 'run'] as const).flatMap((key) => {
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

export const isoTime = (milliseconds: number) => new Date(milliseconds).toISOString().replace(/\.\d+Z$/, 'Z');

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

/** The marks for a write at `now` that points the AppChart at `location`. */
export function withWrite(
  marks: Marks,
  location: Location,
  live: LiveAppChart | undefined,
  writer: Writer,
  now: number,
): Marks {
  const { dirty } = marks;
  const write = readWrite({
    time: isoTime(now),
    version: versionNamedBy(location),
    commit: appliedCommit(marks),
    dirty,
    ...writer,
  });
  return { ...marks, history: [write, ...(live ? listWrites(live) : [])].slice(0, WRITES_KEPT) };
}
