import { closing } from '../lib/async.ts';
import type { RecordedWrite } from '../model/appchart.ts';
import { listWrites } from '../model/history.ts';
import { versionNamedBy } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import { alignColumns, suggest } from '../model/wording.ts';
import { withDefaults } from '../options/parse.ts';
import type { Options } from '../options/table.ts';
import { plainLine } from '../report/redact.ts';
import { openTarget } from '../targets/open.ts';

export interface History {
  formatVersion: 1;
  command: 'history';
  appChart: string;
  /** Newest first. */
  writes: RecordedWrite[];
  notes: string[];
}

/** Reads the record that an AppChart keeps of its last writes. */
export async function history(name: string, given: Partial<Options>, runtime: Runtime): Promise<History> {
  if (given.format === 'markdown') throw new UserError('history has no Markdown', 'use --format text or --format json');
  await using target = closing(await openTarget(runtime, withDefaults(given)));
  const { appCharts } = await target.observe();
  const live = appCharts.find((each) => each.name === name);
  if (!live) {
    const advice = suggest(
      name,
      appCharts.map((each) => each.name),
    );
    const next = advice.endsWith('?') ? advice : 'its history is deleted with an AppChart';
    throw new UserError(`there is no AppChart ${name} in the ${target.name.name}`, next);
  }
  if (live.untouchable?.code === 'newer-format') {
    throw new UserError(`the history of ${name} cannot be read: ${live.untouchable.fact}`, live.untouchable.wayOut);
  }
  const writes = listWrites(live);
  const version = versionNamedBy(live.spec);
  const notes = [
    writes.length === 0 && `chartsync has not written ${name}`,
    writes[0] &&
      writes[0].version !== version &&
      `something other than chartsync has since pointed it at ${version ?? 'another chart'}`,
    writes[0] &&
      target.name.kind === 'epinio' &&
      "Epinio's API keeps and shows only the last write that went through it",
  ].filter((note) => typeof note === 'string');
  return { formatVersion: 1, command: 'history', appChart: name, writes, notes };
}

/** One line for each write, in columns. */
export function historyLines({ writes }: History): string[] {
  const rows = writes.map(({ time, version, commit, dirty, by, run }) =>
    [time, version, commit && `${commit.slice(0, 12)}${dirty ? '+dirty' : ''}`, by, run].map((cell) =>
      plainLine(cell ?? '-'),
    ),
  );
  return alignColumns(rows);
}
