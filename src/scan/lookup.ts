// Questions about the rest of the repository and its history, which most runs do not ask.

import { findCommit, gitIn } from '../clients/git/git.ts';
import { isCommitId } from '../clients/git/history.ts';
import { once } from '../lib/memo.ts';
import type { LiveAppChart } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import type { LaterCommit, RepositoryLookup } from '../model/desired.ts';
import { splitChartReference } from '../model/location.ts';
import { UserError, withoutWayOut } from '../model/problem.ts';
import { failed, type Reason, type Result } from '../model/reason.ts';
import type { Commits } from '../repository/commits.ts';
import { checkCommitOrder } from './commit-order.ts';
import { findTakenBack } from './later-commit.ts';
import { type Checkout, type GitContext, openOriginCopy } from './origin.ts';
import { type RecordedAppChart, rebuild } from './rebuild.ts';
import { findDeclaredElsewhere } from './unscanned.ts';

type RecordedChart = RecordedAppChart & { digest: string };

async function rebuildChart(
  commits: Commits,
  { options, remote }: GitContext,
  recorded: RecordedChart,
): Promise<Result<SourceChart>> {
  const { value, failure } = await rebuild({ commits, options, remote }, recorded);
  // Its advice is for a pinned environment.
  if (failure) return failed(failure.code, failure.fact);
  const chart = await value.declared?.chart?.withDigest(recorded.digest);
  if (chart) return { value: chart };
  return failed('content-differs', `its commit ${recorded.commit} does not give the content that was stored`);
}

/** For a checkout that lacks the commit, as a shallow clone does. */
async function rebuildChartAtOrigin(
  context: GitContext,
  checkout: Checkout,
  recorded: RecordedChart,
): Promise<Result<SourceChart>> {
  await using origin = await openOriginCopy(context, checkout, recorded.commit);
  await origin.fetch('--depth=1', 'origin', recorded.commit);
  const found = await rebuildChart(origin.commits, context, recorded);
  if (found.failure) return found;
  // Read now, since the copy is gone by the time of the push.
  const chart = await found.value.load();
  return { value: { ...found.value, load: async () => chart } };
}

/** The chart that the marks were written for, read from their commit. Only the very same content counts. */
async function findRecordedChart(
  context: GitContext,
  { name, spec, marks }: LiveAppChart,
): Promise<Result<SourceChart>> {
  const { checkout } = context.origin;
  const { commit, digest, source = '', versionOf = name } = marks ?? {};
  if (!digest || !commit || !isCommitId(commit)) {
    return failed('no-recorded-commit', 'its marks do not say which commit holds the chart');
  }
  const unreadable = (cause: string) => failed('commit-unreadable', `its commit ${commit} cannot be read (${cause})`);
  if (!checkout) return unreadable('this folder is not a git checkout');
  const recorded = { name: versionOf, commit, source, digest, version: splitChartReference(spec.helmChart).version };
  try {
    const isHeld = await findCommit(gitIn(context.runtime, checkout.workTree), commit);
    return await (isHeld
      ? rebuildChart(context.commits, context, recorded)
      : rebuildChartAtOrigin(context, checkout, recorded));
  } catch (thrown) {
    if (thrown instanceof UserError) return unreadable(withoutWayOut(thrown.message));
    throw thrown;
  }
}

export function openLookup(context: GitContext): RepositoryLookup {
  const { checkout } = context.origin;
  const askHistory = (write: 'change' | 'delete') => async (appCharts: readonly LiveAppChart[]) =>
    checkout ? checkCommitOrder(context, checkout, appCharts, write) : new Map();

  async function doubtsAboutDeleting(appCharts: readonly LiveAppChart[]): Promise<Map<string, Reason>> {
    const doubts: Map<string, Reason> = await askHistory('delete')(appCharts);
    const others = appCharts.filter(({ name }) => !doubts.has(name));
    const isRestored = ({ name }: LiveAppChart, later: LaterCommit) => later.appCharts.some((one) => one.name === name);
    return new Map([...doubts, ...(await findTakenBack(context, others, isRestored))]);
  }

  return {
    declaredElsewhere: once(async () => findDeclaredElsewhere(context)),
    doubtsFromHistory: doubtsAboutDeleting,
    doubtsAboutWriting: askHistory('change'),
    findTakenBack: (changes, isTakenBack) => findTakenBack(context, changes, isTakenBack),
    recordedChart: (live) => findRecordedChart(context, live),
  };
}
