// One deploy of one app: what it starts from, what Helm made of it, and what the checks find.

import { isDeepStrictEqual } from 'node:util';
import type { Deploy, Deployed, NextDeploy } from '../epinio/deploy.ts';
import { type HelmFailure, identifyFailure, splitFailure } from '../helm/failure.ts';
import { BUILT_IN_KINDS, listCrdFiles } from '../kube/capabilities.ts';
import { type KubeObject, VARIES } from '../kube/objects.ts';
import { type Pair, pairUp, withoutVolatile } from '../kube/pairs.ts';
import type { App } from '../model/appchart.ts';
import { READ_NOT_ANSWERED } from '../model/cluster.ts';
import { FIRST_WITH_FRESH_VALUES } from '../model/epinio-version.ts';
import type { AppFacts } from '../model/evidence.ts';
import {
  type Finding,
  failure,
  fault,
  type Gap,
  isFailure,
  isFault,
  limit,
  note,
  type Read,
  type Remark,
  risk,
} from '../model/finding.ts';
import type { Redactor } from '../report/hide-values.ts';
import { type Attempt, type CheckResult, isDemand, type SharedReads } from './checks/check.ts';
import { checkDeploy } from './checks/index.ts';
import { describeRenderFailure } from './render.ts';
import type { JudgeSession, PreparedChart } from './session.ts';

/** An app, and what it runs now. */
export interface Baseline {
  app: App;
  facts: AppFacts;
  deployed: Deployed;
  /** The deploy that gives its objects, where those have to be rendered. */
  lastDeploy?: Deploy;
  reads?: SharedReads;
}

export interface DeployResult {
  found: CheckResult[];
  /** What it would have afterwards, with placeholders for what differs at each deploy. Absent when it does not render. */
  objects?: readonly KubeObject[];
  /** From the objects that it has. Absent when one side is not known. */
  pairs?: readonly Pair[];
}

interface Objects {
  objects: readonly KubeObject[];
  stable: readonly KubeObject[];
}

const FAILS = 'the chart does not render';
const REUSED = "with the old release's values, which Epinio reuses";
const MAYBE_REUSED = `with the old release's values, which Epinio before ${FIRST_WITH_FRESH_VALUES} reuses`;
const REUSE_WAY_OUT = 'read new values with a fallback, as in (.Values.metrics).port | default 9090';

const describeLookup = ({ inside, source }: HelmFailure) =>
  `a lookup in ${inside?.replace(/:\d+$/, '') ?? source ?? 'the chart'}`;

/** Undefined when Helm really found a fault in the chart. */
function gapBehind(failed: HelmFailure, redactor: Redactor): Gap | undefined {
  const { kind, cause, mayNeedLookup } = failed;
  if (kind === 'cut-off') return failure('helm-failed', cause);
  if (cause.includes(READ_NOT_ANSWERED))
    return failure('no-answer', `the cluster gave no answer to ${describeLookup(failed)}`);
  if (!mayNeedLookup) return undefined;
  const said = describeRenderFailure(failed, redactor.maskAlways);
  return limit(
    'needs-lookup',
    `${FAILS} while lookup finds nothing: ${said}`,
    'use --evidence dry-run, as an identity that may read what it looks up',
  );
}

function explainFailure(failed: HelmFailure, isReused: boolean, redactor: Redactor): Finding[] {
  const gap = gapBehind(failed, redactor);
  if (gap) return [gap];
  return splitFailure(failed).flatMap((each) => {
    const safe = describeRenderFailure(each, redactor.maskAlways);
    const whole = describeRenderFailure(each, redactor.maskUnlessShown);
    const fact = `${FAILS}${isReused ? ` ${REUSED}` : ''}: ${safe}`;
    return [
      fault('render-fails', identifyFailure(each), fact, isReused ? REUSE_WAY_OUT : 'fix the chart'),
      ...(whole === safe ? [] : [note(`Helm said: ${whole}`)]),
    ];
  });
}

function readOldObjects(session: JudgeSession, { deployed, lastDeploy }: Baseline, redactor: Redactor): Read<Objects> {
  if (deployed.from === 'unknown') return { gap: deployed.gap };
  if (!lastDeploy) {
    const objects = deployed.from === 'release' ? deployed.objects : [];
    return { value: { objects, stable: objects } };
  }
  const result = session.getResult(lastDeploy);
  if (!result.failure) return { value: result };
  // Nothing went wrong in this run, and the change may well be the fix.
  const fact = `the old chart does not render: ${describeRenderFailure(result.failure, redactor.maskUnlessShown)}`;
  return { gap: gapBehind(result.failure, redactor) ?? limit('not-compared', fact) };
}

/** Epinio asks the cluster for its APIs at its first deploy in a namespace, and keeps the answer until it restarts. */
function lateApiRisks(session: JudgeSession, side: PreparedChart, { old, objects, release }: Attempt): Remark[] {
  const uses = (some: readonly KubeObject[], api: string) => some.some(({ body }) => body.apiVersion === api);
  const isAdded = (api: string) =>
    !BUILT_IN_KINDS.has(api) && session.evidence?.facts.kinds.some(({ apiVersion }) => apiVersion === api);
  const isNewToApp = (api: string) =>
    (uses(objects, api) && !uses(old, api)) ||
    (session.current !== undefined && !session.current.askedApis.includes(api));
  return side.askedApis
    .filter((api) => release.isUpgrade && isAdded(api) && isNewToApp(api))
    .map((api) =>
      risk(
        `the chart asks whether the cluster has ${api}, and if that was installed after Epinio started, Epinio may say no until it restarts`,
      ),
    );
}

async function check(
  session: JudgeSession,
  side: PreparedChart,
  baseline: Baseline,
  deploy: Deploy,
  redactor: Redactor,
  runChecks: typeof checkDeploy,
): Promise<DeployResult> {
  const { facts, deployed, reads } = baseline;
  const { objects = [], stable = [], denied } = session.getResult(deploy);
  const old = readOldObjects(session, baseline, redactor);
  const isReal = deployed.from === 'release' || deployed.from === 'nothing';
  const paired = pairUp(old.gap ? [] : old.value.stable, stable, deploy.release.namespace);
  const pairs = isReal ? paired.map(withoutVolatile) : paired;
  const attempt: Attempt = {
    release: deploy.release,
    old: old.gap ? [] : old.value.objects,
    objects,
    pairs,
    isNamedAnew: (object) => stable[objects.indexOf(object)]?.name === VARIES,
    isGuessed: ({ source }) => (!session.seesCluster || denied !== undefined) && side.dependsOnLookup(source),
    isReal,
    hasOwnCrds: listCrdFiles(deploy.chart).length > 0,
    usesLookup: ({ source }) => side.dependsOnLookup(source),
    level: facts.level,
    ...(facts.level !== 'samples' && { evidence: session.evidence, reads }),
    redactor,
  };
  const unread = denied
    ? [limit('no-rights', `this identity may not read what ${describeLookup(denied)} asks for`)]
    : [];
  const found = [...(await runChecks(attempt)), ...unread];
  if (!old.gap) return { found: [...found, ...lateApiRisks(session, side, attempt)], objects: stable, pairs };
  // Without the old objects, nothing tells which names and shares of a quota are new.
  const findings = found.filter((each) => !isDemand(each));
  const doubt = findings.some(({ kind }) => kind === 'risk') ? [note('the app may have these risks already')] : [];
  return { found: [old.gap, ...findings, ...doubt], objects: stable };
}

/** `next` and the baseline's last deploy have to be rendered first. */
export async function tryDeploy(
  session: JudgeSession,
  side: PreparedChart,
  baseline: Baseline,
  next: NextDeploy,
  runChecks = checkDeploy,
): Promise<DeployResult> {
  const { fresh, reused } = next;
  const redactor = await session.redactorFor(baseline.app, baseline.facts, fresh.release);
  const deploy = reused?.isCertain ? reused : fresh;
  const [withNewValues, result] = [session.getResult(fresh), session.getResult(deploy)];
  // Epinio lints the chart with the new values alone, and the linter lets only `required` and `fail` pass.
  const { failure: failed } = withNewValues;
  const passesLint = failed?.kind === 'refused' && failed.source !== 'values.schema.json';
  if (failed && (result.failure || !passesLint)) return { found: explainFailure(failed, false, redactor) };
  if (result.failure) return { found: explainFailure(result.failure, true, redactor) };

  const outcome = await check(session, side, baseline, deploy, redactor, runChecks);
  if (!reused || isDeepStrictEqual(session.getResult(reused).stable, withNewValues.stable)) return outcome;
  const reuses = reused.isCertain ? 'Epinio' : `Epinio before ${FIRST_WITH_FRESH_VALUES}`;
  const { failure: reuseFailure } = session.getResult(reused);
  const kept = risk(
    `${reuses} reuses the values of the last deploy, so new defaults and removed values do not reach this app`,
  );
  const found = reuseFailure ? outcome.found : [...outcome.found, kept];
  if (reused.isCertain) return { ...outcome, found };

  // Epinio's version decides which of the two deploys it makes. That matters where one of them breaks.
  const other = reuseFailure
    ? explainFailure(reuseFailure, false, redactor)
    : (await check(session, side, baseline, reused, redactor, runChecks)).found;
  const known = new Set(found.filter(isFault).map(({ key }) => key));
  const doubts = other
    .filter(isFault)
    .filter(({ key }) => !known.has(key))
    .map(({ fact }) =>
      failure('epinio-version-unknown', `Epinio's version is not known, and ${MAYBE_REUSED}, ${fact}`, REUSE_WAY_OUT),
    );
  return { ...outcome, found: [...found, ...doubts, ...other.filter(isFailure)] };
}
