// What one deploy does to one app.
import { isDeepStrictEqual } from 'node:util';
import type { NextDeploy } from '../epinio/reuse.ts';
import type { Failure } from '../helm/failure.ts';
import type { KubeObject } from '../kube/objects.ts';
import { VARIES } from '../kube/objects.ts';
import { foldVersionLabels, pairUp, withoutVolatile } from '../kube/pairs.ts';
import type { Chart } from '../model/chart.ts';
import { READ_DENIED, READ_NOT_ANSWERED } from '../model/cluster.ts';
import { FIRST_WITH_FRESH_VALUES } from '../model/epinio-version.ts';
import type { ClusterEvidence, EvidenceLevel } from '../model/evidence.ts';
import type { Fault, Gap } from '../model/finding.ts';
import { fault, isFault, isGap, limit } from '../model/finding.ts';
import type { Result } from '../model/reason.ts';
import { diffObjects } from '../report/object-diff.ts';
import type { Redactor } from '../report/redactor.ts';
import type { Attempt, Claim, QuotaShare, SharedReads } from './checks/check.ts';
import { checkDeploy } from './checks/index.ts';
import type { ResultOf } from './renderers.ts';

/** The objects that an app has now. */
export interface OldObjects {
  objects: readonly KubeObject[];
  /** With placeholders for what differs at each deploy, where that is known. */
  stable: readonly KubeObject[];
  /** From its release, or from the certainty that it has none. Otherwise they were rendered. */
  isReal: boolean;
}

export interface DeployInput {
  old: Result<OldObjects>;
  next: Result<NextDeploy, 'setting-refused'>;
  resultOf: ResultOf;
  level: EvidenceLevel;
  evidence?: ClusterEvidence;
  reads?: SharedReads;
  /** The chart's files that call `lookup`, and whether that gets the cluster. */
  lookups: { files: ReadonlySet<string>; seeCluster: boolean };
  redactor: Redactor;
  wantsDiff: boolean;
}

const noFindings = () => ({ faults: [], quotaShares: [], gaps: [], notes: [] });

export interface Outcome {
  faults: Fault[];
  quotaShares: QuotaShare[];
  gaps: Gap[];
  notes: string[];
  claims: Claim[];
  diff?: string;
  /** Those of the notes that are not cosmetic. */
  risks?: string[];
  /** False when it failed before there were objects to look at. */
  isRendered: boolean;
}

const FAILS = 'the chart does not render';
const REUSED = "with the old release's values, which Epinio reuses";
const MAYBE_REUSED = `with the old release's values, which Epinio before ${FIRST_WITH_FRESH_VALUES} reuses`;
const REUSE_WAY_OUT = 'read new values with a fallback, as in (.Values.metrics).port | default 9090';

export function describeFailure({ kind, cause, source, line }: Failure, quote: (text: string) => string): string {
  const place = source ? ` (${[source, line].filter(Boolean).join(':')})` : '';
  return `${kind === 'cut-off' ? cause : quote(cause)}${place}`;
}

function failedRender(failure: Failure, isReused: boolean, { redactor, lookups }: DeployInput): Outcome {
  const outcome: Outcome = { ...noFindings(), claims: [], isRendered: false };
  const [safe, whole] = [describeFailure(failure, redactor.quote), describeFailure(failure, redactor.show)];
  const file = failure.inside?.replace(/:\d+$/, '') ?? failure.source ?? '';
  if ([READ_DENIED, READ_NOT_ANSWERED].some((text) => failure.cause.includes(text))) {
    outcome.gaps.push(limit('no-rights', `this identity may not read what a lookup in ${file} asks for`));
  } else if (!lookups.seeCluster && lookups.files.has(file) && failure.kind === 'refused') {
    outcome.gaps.push(limit('needs-lookup', `${FAILS} while lookup finds nothing: ${safe}`, 'use --evidence dry-run'));
  } else {
    const fact = `${FAILS}${isReused ? ` ${REUSED}` : ''}: ${safe}`;
    outcome.faults.push(fault('render-fails', '', fact, isReused ? REUSE_WAY_OUT : 'fix the chart'));
    if (whole !== safe) outcome.notes.push(`Helm said: ${whole}`);
  }
  return outcome;
}

function notesOnReuse({ fresh, reused }: NextDeploy, { resultOf, redactor }: DeployInput): string[] {
  if (!reused) return [];
  const { failure, stable } = resultOf(reused);
  if (failure) return [`${FAILS} ${MAYBE_REUSED}: ${describeFailure(failure, redactor.show)}`];
  if (isDeepStrictEqual(stable, resultOf(fresh).stable)) return [];
  const how = reused.isCertain ? REUSED : MAYBE_REUSED;
  return [`${how}, new defaults and removed values do not reach an app that is deployed already`];
}

const hasOwnCrds = ({ files }: Chart) => [...files.keys()].some((path) => /^(charts\/[^/]+\/)*crds\//.test(path));

export async function examine(input: DeployInput): Promise<Outcome> {
  const { old, next, resultOf, level, evidence, reads, lookups, redactor } = input;
  if (next.failure) {
    return {
      ...noFindings(),
      faults: [{ kind: 'fault', ...next.failure, key: next.failure.code }],
      claims: [],
      isRendered: false,
    };
  }
  const { fresh, reused } = next.value;
  // Epinio lints the chart with the new values alone, so it has to render with those too.
  const { failure: freshFailure } = resultOf(fresh);
  const deploy = reused?.isCertain ? reused : fresh;
  const { objects, stable, failure } = resultOf(deploy);
  const passesLint = freshFailure?.kind === 'refused' && freshFailure.source !== 'values.schema.json';
  if (freshFailure && (failure || !passesLint)) return failedRender(freshFailure, false, input);
  if (failure) return failedRender(failure, true, input);

  const { release } = deploy;
  const paired = pairUp(old.value?.stable ?? [], stable, release.namespace);
  const pairs = old.value?.isReal ? paired.map(withoutVolatile) : paired;
  // A lookup in a helper can feed any object.
  const inHelper = [...lookups.files].some((file) => !objects.some(({ source }) => source === file));
  const attempt: Attempt = {
    release,
    old: old.value?.objects ?? [],
    objects,
    pairs,
    isNamedAnew: (object) => stable[objects.indexOf(object)]?.name === VARIES,
    isGuessed: ({ source }) => !lookups.seeCluster && (inHelper || lookups.files.has(source)),
    isReal: old.value?.isReal ?? false,
    hasOwnCrds: hasOwnCrds(deploy.chart),
    usesLookup: lookups.files.size > 0,
    level,
    evidence,
    reads,
    redactor,
  };
  const all = await checkDeploy(attempt);
  const found = {
    faults: all.filter(isFault),
    gaps: all.filter(isGap),
    quotaShares: all.filter((each) => each.kind === 'quota'),
    claims: all.filter((each) => each.kind === 'claim'),
    notes: all.flatMap((each) => (each.kind === 'risk' ? each.fact : [])),
  };
  if (old.failure) return { ...found, claims: [], isRendered: true };

  const outcome = { ...found, isRendered: true };
  if (!input.wantsDiff) return outcome;
  const shown = foldVersionLabels(pairs);
  const risks = [...notesOnReuse(next.value, input), ...found.notes];
  return { ...outcome, notes: [...risks, ...shown.notes], risks, diff: diffObjects(shown.pairs, redactor) };
}
