// Judges one chunk of apps: first with the change, and where that finds fault, also without it.

import { type Deploy, deployOf, neutralRelease } from '../epinio/deploy.ts';
import { type Deployed, type DeployedState, deployedStateOf, type Sides } from '../epinio/deployed.ts';
import type { Release } from '../epinio/release.ts';
import type { NextDeploy, NextDeploys } from '../epinio/reuse.ts';
import { createSharing } from '../kube/objects.ts';
import { listAt, textAt } from '../lib/data.ts';
import type { App } from '../model/appchart.ts';
import type { AppFacts, ClusterEvidence } from '../model/evidence.ts';
import { limit } from '../model/finding.ts';
import { failed, type Result } from '../model/reason.ts';
import type { Confidential, Redactor, Redactors } from '../report/redactor.ts';
import { sharedReads } from './checks/check.ts';
import { type DeployInput, describeFailure, examine, type OldObjects, type Outcome } from './examine.ts';
import type { RenderDeploys, ResultOf } from './renderers.ts';

/** One side of the change. */
export interface SideContext {
  deployFor: NextDeploys;
  lookups: DeployInput['lookups'];
}

/** What all chunks share. */
export interface SharedContext {
  sides: Sides;
  next: SideContext;
  current?: SideContext;
  evidence?: ClusterEvidence;
  render: RenderDeploys;
  /** Ready once `render` has been called. */
  redactors(): Promise<Redactors>;
  /** The AppChart's values before and after, but for the public ones. */
  secretValues: readonly string[];
  /** What `lookup` has read so far. */
  lookedUp?: ReadonlySet<string>;
  /** Whether it stands for an app that does not exist yet. */
  isNew(app: App): boolean;
  wantsDiff: boolean;
}

export interface AppResult extends Pick<DeployedState, 'state' | 'version'> {
  app: App;
  facts: Pick<AppFacts, 'level'>;
  releaseStatus?: string;
  withChange: Outcome;
  /** Absent where it was not needed, or cannot be known. */
  without?: Outcome;
}

const deploysIn = ({ value }: Result<NextDeploy>) => (value ? [value.fresh, value.reused ?? []].flat() : []);

function confidentialOf({ release, data }: AppFacts, lookedUp: SharedContext['lookedUp']): Confidential | undefined {
  if (!release && !data?.environment && !lookedUp) return undefined;
  const last = listAt(release?.values, 'epinio', 'env').map(
    (entry) => [textAt(entry, 'name'), textAt(entry, 'value')] as const,
  );
  const variables = [...last, ...Object.entries(data?.environment ?? {})];
  return {
    variables: variables.map(([name]) => name),
    values: [...variables.map(([, value]) => value), ...(lookedUp ?? [])],
  };
}

function oldObjectsOf(
  deployed: Deployed,
  deploy: Result<Deploy> | undefined,
  resultOf: ResultOf,
  redactor: Redactor,
): Result<OldObjects> {
  if (deployed.from === 'unknown') return { failure: deployed.why };
  if (deployed.from !== 'chart') {
    const objects = deployed.from === 'release' ? deployed.objects : [];
    return { value: { objects, stable: objects, isReal: true } };
  }
  if (!deploy?.value) return failed('not-compared', 'Epinio refuses a setting');
  const { objects, stable, failure } = resultOf(deploy.value);
  if (failure)
    return failed('not-compared', `the old chart does not render: ${describeFailure(failure, redactor.show)}`);
  return { value: { objects, stable, isReal: false } };
}

async function factsOf({ evidence, isNew }: SharedContext, apps: readonly App[]): Promise<AppFacts[]> {
  if (!evidence) return apps.map(() => ({ level: 'samples' }));
  const existing = apps.filter((app) => !isNew(app));
  const read = await evidence.readApps(existing);
  return Promise.all(
    apps.map(async (app) => read[existing.indexOf(app)] ?? { level: await evidence.levelIn(app.namespace), data: {} }),
  );
}

export async function judgeChunk(context: SharedContext, apps: readonly App[]): Promise<AppResult[]> {
  const { sides, evidence, current } = context;
  const allFacts = await factsOf(context, apps);
  const share = createSharing();
  const cases = await Promise.all(
    apps.map(async (app, index) => {
      const facts = allFacts[index] as AppFacts;
      const now = await deployedStateOf(facts, sides, share);
      const { deployed } = now;
      const oldDeploy =
        deployed.from === 'chart' ? deployOf(app, deployed.side, facts, evidence?.facts.classes) : undefined;
      return { app, facts, now, oldDeploy, next: context.next.deployFor(app, facts, deployed) };
    }),
  );
  const resultOf = await context.render(
    cases.flatMap(({ oldDeploy, next }) => [oldDeploy?.value ?? [], deploysIn(next)].flat()),
  );
  const redactors = await context.redactors();
  const reads = evidence && sharedReads(evidence.cluster, apps);

  const appResults = await Promise.all(
    cases.map(async ({ app, facts, now, oldDeploy, next }) => {
      const release: Release = (next.value?.fresh ?? oldDeploy?.value)?.release ?? neutralRelease();
      const redactor = redactors(
        release,
        [...context.secretValues, ...Object.values(app.settings)],
        confidentialOf(facts, context.lookedUp),
      );
      const old = oldObjectsOf(now.deployed, oldDeploy, resultOf, redactor);
      const { level } = facts;
      const common = { old, level, evidence: level === 'samples' ? undefined : evidence, reads, redactor };
      const wantsDiff = context.wantsDiff && !context.isNew(app);
      const withChange = await examine({ ...common, next, resultOf, lookups: context.next.lookups, wantsDiff });
      withChange.notes.unshift(...now.notes);
      if (old.failure) withChange.gaps.unshift(limit('not-compared', old.failure.fact, old.failure.wayOut));
      if (facts.limitedBy)
        withChange.gaps.push(limit('no-rights', `it was judged at the level ${level}, since ${facts.limitedBy}`));

      // An app that is behind may get its new objects from the current chart too.
      const mayHaveClaimed =
        now.version?.version !== sides.current?.value?.chart.metadata.version && !context.isNew(app);
      const takesMore = withChange.claims.length > 0 || withChange.quotaShares.length > 0;
      const isSuspect = withChange.faults.length > 0 || (takesMore && mayHaveClaimed);
      const isAtCurrent = now.deployed.from === 'chart' && now.deployed.side.chart === sides.current?.value?.chart;
      const same = isAtCurrent && oldDeploy?.value ? { value: { fresh: oldDeploy.value } } : undefined;
      const unchanged = isSuspect && current ? (same ?? current.deployFor(app, facts, now.deployed)) : undefined;
      const { state, version } = now;
      const result: AppResult = {
        app,
        facts: { level },
        state,
        version,
        releaseStatus: facts.release?.status,
        withChange,
      };
      return { result, common, unchanged, isRendered: same !== undefined };
    }),
  );

  const secondResultOf = await context.render(
    appResults.flatMap(({ unchanged, isRendered }) => (unchanged && !isRendered ? deploysIn(unchanged) : [])),
  );
  return Promise.all(
    appResults.map(async ({ result, common, unchanged, isRendered }) => {
      if (!unchanged || !current) return result;
      const rendered = { next: unchanged, resultOf: isRendered ? resultOf : secondResultOf };
      return {
        ...result,
        without: await examine({ ...common, ...rendered, lookups: current.lookups, wantsDiff: false }),
      };
    }),
  );
}
