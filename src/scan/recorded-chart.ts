import { join, relative } from 'node:path';
import { isCommitId } from '../clients/git/commits.ts';
import { findCommit, gitIn } from '../clients/git/git.ts';
import type { LiveAppChart } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import { splitChartReference } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import { failed, type Result } from '../model/reason.ts';
import { type Commits, openCommits } from '../repository/commits.ts';
import type { Checkout } from './origin.ts';
import { type GitSetting, openOriginCopy } from './origin-copy.ts';
import { type Recorded, rebuild } from './rebuild.ts';

type RecordedChart = Recorded & { digest: string };

async function chartIn(
  commits: Commits,
  { options, remote }: GitSetting,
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
async function chartAtOrigin(
  setting: GitSetting,
  checkout: Checkout,
  recorded: RecordedChart,
): Promise<Result<SourceChart>> {
  const { runtime, repository } = setting;
  await using origin = await openOriginCopy(setting, checkout, recorded.commit);
  await origin.fetch('--depth=1', 'origin', recorded.commit);
  const root = join(origin.folder, relative(checkout.workTree, repository.root));
  const commits = openCommits(runtime, { ...repository, root, gitFolder: origin.folder }, { call: () => ({}) });
  const found = await chartIn(commits, setting, recorded);
  if (found.failure) return found;
  // Read now, since the copy is gone by the time of the push.
  const chart = await found.value.load();
  return { value: { ...found.value, load: async () => chart } };
}

/** The chart that the marks were written for, read from their commit. Only the very same content counts. */
export async function findRecordedChart(
  setting: GitSetting,
  { name, spec, marks }: LiveAppChart,
): Promise<Result<SourceChart>> {
  const { checkout, gitFailure } = setting.origin;
  const { commit, digest, source = '', versionOf = name } = marks ?? {};
  if (!digest || !commit || !isCommitId(commit)) {
    return failed('no-recorded-commit', 'its marks do not say which commit holds the chart');
  }
  const unreadable = (cause: string) => failed('commit-unreadable', `its commit ${commit} cannot be read (${cause})`);
  if (!checkout) return unreadable(gitFailure ?? 'this folder is not a git checkout');
  const recorded = { name: versionOf, commit, source, digest, version: splitChartReference(spec.helmChart).version };
  try {
    const isHeld = await findCommit(gitIn(setting.runtime, checkout.workTree), commit);
    return await (isHeld ? chartIn(setting.commits, setting, recorded) : chartAtOrigin(setting, checkout, recorded));
  } catch (thrown) {
    if (thrown instanceof UserError) return unreadable(thrown.message);
    throw thrown;
  }
}
