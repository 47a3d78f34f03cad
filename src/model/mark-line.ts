// Epinio's API shows no annotations, so there the marks are the last line of the description:
//   [chartsync v3] name=web nameHash=4b5e… owner=example.com/acme/charts source="my charts/web" commit=4f2a… digest=v1:sha256:…

import type { Marks } from './appchart.ts';
import { readWrite } from './history.ts';
import { appliedCommit, chooseMarksFormat, hashOfName, MARKS_FORMAT, newerFormat, readAddedMarks } from './marks.ts';
import type { Reason } from './reason.ts';
import { unicodeEscape } from './wording.ts';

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
    marks.history = [readWrite({ ...Object.fromEntries(fields), commit: appliedCommit(marks), dirty: marks.dirty })];
  }
  return { description, marks, ...(fields.get('push') === 'pending' && { pushPending: true }) };
}
