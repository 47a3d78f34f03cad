// One cycle of watch, and what it logs.
import { sep } from 'node:path';
import type { Change, Plan } from '../../model/plan.ts';
import { type Problem, UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import type { JsonLog, LogFields, LogLevel } from '../../report/json-log.ts';
import { BUG_RULE, describeFailure, exitStatus, tally } from '../../report/summary.ts';
import { apply } from '../apply.ts';
import { emptyReport, withProblems } from '../shared/report.ts';
import type { Clone } from './clone.ts';

export const RESULTS = ['success', 'failure', 'superseded'] as const;

export interface Cycle {
  plan: Plan;
  /** `superseded`: the ref moved on between the plan and its first write, so nothing was written. */
  result: (typeof RESULTS)[number];
  seconds: number;
}

/** The clone's folder means nothing to the reader of the log. */
function withoutFolder(problem: Problem, { folder }: Clone): Problem {
  return { ...problem, message: problem.message.replaceAll(folder + sep, '').replaceAll(folder, 'the repository') };
}

/**
 * Fetches and applies once, and never throws. With the remote out of reach nothing is applied: the commit that was
 * seen last may be one that another replica has left behind.
 */
export async function runCycle(
  clone: Clone,
  path: string,
  options: Partial<Options>,
  runtime: Runtime,
): Promise<Cycle> {
  const started = performance.now();
  let isSuperseded = false;

  // Asked with the lock held. Whoever applied a newer commit did so before, so the remote has it by now.
  async function beforeWriting(): Promise<void> {
    isSuperseded = await clone.isBehind();
    if (isSuperseded) throw new UserError('a newer commit has arrived');
  }

  let plan = emptyReport('apply');
  try {
    plan = { ...plan, commit: await clone.update() };
    plan = {
      ...plan,
      ...(await apply({
        path: clone.locate(path),
        options,
        runtime,
        gitLogin: clone.login,
        followsRef: true,
        fetchesCommits: true,
        beforeWriting,
      })),
    };
  } catch (thrown) {
    plan = withProblems(plan, describeFailure(thrown));
  }
  const outcome = exitStatus(plan, false) === 0 ? 'success' : 'failure';
  return {
    plan: { ...plan, problems: plan.problems.map((problem) => withoutFolder(problem, clone)) },
    result: isSuperseded ? 'superseded' : outcome,
    seconds: Math.round(performance.now() - started) / 1000,
  };
}

interface LogEntry {
  level: LogLevel;
  message: string;
  fields: LogFields;
  /** Logged once, and at the level `debug` while it lasts. */
  isInformational: boolean;
}

function changeEntry({ name, action, outcome, reasons, detail }: Change): LogEntry {
  const level = action === 'blocked' || outcome === 'skipped' || detail ? 'warn' : 'info';
  return {
    level: outcome === 'failed' ? 'error' : level,
    message: [...reasons, detail].filter(Boolean).join('\n'),
    fields: { event: 'change', chart: name, action, outcome },
    isInformational: action === 'kept',
  };
}

function listLogEntries({ problems, notes, changes }: Plan): LogEntry[] {
  return [
    ...problems.map(({ severity, message, ...place }): LogEntry => {
      const isInformational = severity === 'warning';
      return {
        level: isInformational ? 'warn' : 'error',
        message,
        fields: { event: 'problem', ...place },
        isInformational,
      };
    }),
    ...notes.map((message): LogEntry => ({ level: 'info', message, fields: { event: 'note' }, isInformational: true })),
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
  const previous = last && last.result !== 'superseded' ? listLogEntries(last.plan) : [];
  const known = new Set(previous.map((entry) => JSON.stringify(entry)));
  for (const entry of listLogEntries(plan)) {
    const level = entry.isInformational && known.has(JSON.stringify(entry)) ? 'debug' : entry.level;
    log.record(level, entry.message, { ...entry.fields, commit });
  }
  // A bug loses the plan, whose tally would then say that nothing was written.
  const metBug = plan.problems.some(({ rule }) => rule === BUG_RULE);
  log.record(result === 'success' ? 'info' : 'error', metBug ? 'A bug cut the cycle short.' : tally(plan), summary);
}
