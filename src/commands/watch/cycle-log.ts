import type { Change, Plan } from '../../model/plan.ts';
import { BUG_RULE } from '../../report/failure.ts';
import { tally } from '../../report/tally.ts';
import type { Cycle } from './cycle.ts';
import type { Fields, JsonLog, Level } from './json-log.ts';

interface Entry {
  level: Level;
  message: string;
  fields: Fields;
  /** Only worth knowing, and so not said again while it lasts. */
  isAside: boolean;
}

function changeEntry({ name, action, outcome, reasons, detail }: Change): Entry {
  const level = action === 'blocked' || outcome === 'skipped' || detail ? 'warn' : 'info';
  return {
    level: outcome === 'failed' ? 'error' : level,
    message: [...reasons, detail].filter(Boolean).join('; '),
    fields: { event: 'change', chart: name, action, outcome },
    isAside: action === 'kept',
  };
}

function entriesOf({ problems, notes, changes }: Plan): Entry[] {
  return [
    ...problems.map(({ severity, message, ...place }): Entry => {
      const isAside = severity === 'warning';
      return { level: isAside ? 'warn' : 'error', message, fields: { event: 'problem', ...place }, isAside };
    }),
    ...notes.map((message): Entry => ({ level: 'info', message, fields: { event: 'note' }, isAside: true })),
    ...changes.filter(({ action }) => action !== 'unchanged').map(changeEntry),
  ];
}

export function logCycle(log: JsonLog, { plan, result, seconds }: Cycle, last: Cycle | undefined): void {
  const { commit } = plan;
  const summary = { event: 'cycle', result, commit, seconds };
  if (result === 'superseded') {
    log.record('info', 'A newer commit has arrived, so this one was not applied.', summary);
    return;
  }
  const said = last && last.result !== 'superseded' ? entriesOf(last.plan) : [];
  const known = new Set(said.map((entry) => JSON.stringify(entry)));
  for (const entry of entriesOf(plan)) {
    const level = entry.isAside && known.has(JSON.stringify(entry)) ? 'debug' : entry.level;
    log.record(level, entry.message, { ...entry.fields, commit });
  }
  // A bug loses the plan, whose tally would then say that nothing was written.
  const metBug = plan.problems.some(({ rule }) => rule === BUG_RULE);
  log.record(result === 'success' ? 'info' : 'error', metBug ? 'A bug cut the cycle short.' : tally(plan), summary);
}
