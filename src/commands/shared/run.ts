import { openRemoteCharts, type RemoteCharts } from '../../clients/chart-hosts/remote-charts.ts';
import type { Plan } from '../../model/plan.ts';
import { problemsOf, sortProblems } from '../../model/problem.ts';
import type { Repository } from '../../model/repository.ts';
import type { Runtime } from '../../model/runtime.ts';
import { readConfig } from '../../options/config.ts';
import { withDefaults } from '../../options/parse.ts';
import type { Options } from '../../options/table.ts';
import { locateRepository } from '../../scan/repository.ts';

/** What a shell asks of the core. */
export interface Request {
  path: string;
  /** Flags over the environment. `chartsync.yaml` and the defaults go beneath them. */
  options: Partial<Options>;
  runtime: Runtime;
  /** The repository's root, if it has no `.git`. */
  fallbackRoot?: string;
  /** Asked before the first write. */
  confirm?(plan: Plan): Promise<boolean>;
  /** Runs while the lock is held, and throws to call the writes off. */
  beforeWriting?(): Promise<void>;
  /** Where to save the plan, besides `--out`. */
  save?: string;
  /** Leave word of each change on the target. */
  announce?: boolean;
}

export interface Run {
  runtime: Runtime;
  repository: Repository;
  options: Options;
  remote: RemoteCharts;
}

export async function withRun<T>(request: Request, work: (run: Run) => Promise<T>): Promise<T> {
  const { path, runtime, fallbackRoot } = request;
  const repository = locateRepository(path, runtime.cwd, { root: request.options.root, fallbackRoot });
  const options = withDefaults(readConfig(repository), request.options);
  const remote = openRemoteCharts(runtime, options);
  try {
    return await work({ runtime, repository, options, remote });
  } finally {
    await remote.close();
  }
}

/** What servers and programs said may repeat a credential. */
export function redacted(plan: Plan, { secrets }: Runtime): Plan {
  const { redact } = secrets;
  return {
    ...plan,
    changes: plan.changes.map(({ detail, impact, ...change }) => ({
      ...change,
      impact: impact && { ...impact, notCompared: impact.notCompared && redact(impact.notCompared) },
      reasons: change.reasons.map(redact),
      detail: detail && redact(detail),
    })),
    problems: sortProblems(plan.problems.map((problem) => ({ ...problem, message: redact(problem.message) }))),
    notes: plan.notes.map(redact),
  };
}

/** `work` fills in the plan as it goes, so that a failure is reported beside all that was known by then. */
export async function reporting(
  command: Plan['command'],
  runtime: Runtime,
  work: (plan: Plan) => Promise<void>,
): Promise<Plan> {
  const plan: Plan = { formatVersion: 1, command, changes: [], problems: [], notes: [] };
  try {
    await work(plan);
  } catch (thrown) {
    plan.problems.push(...problemsOf(thrown, 'run'));
  }
  return redacted(plan, runtime);
}
