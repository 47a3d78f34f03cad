// Renders a chart for many releases, in as few Helm processes as the chart allows.
import { availableParallelism } from 'node:os';
import { type Capabilities, capabilityFlags } from '../kube/capabilities.ts';
import {
  createSharing,
  type KubeObject,
  kubeObject,
  type ManifestDocument,
  parseManifest,
  toObjects,
  VARIES,
} from '../kube/objects.ts';
import { isMap, mapValues } from '../lib/data.ts';
import { MIB } from '../model/bytes.ts';
import type { Chart } from '../model/chart.ts';
import { ProblemError } from '../model/problem.ts';
import { type Batch, batcherFor, findFailedReleases, unbatch } from './batch.ts';
import { forHelm319 } from './emulate.ts';
import { type HelmFailure, kubeVersionFailure, toFailure } from './failure.ts';
import type { Helm, ReleaseInput } from './helm.ts';
import { withoutCluster } from './lookup.ts';
import { rewriteCode } from './templates.ts';

/** Larger batches save little, and cost more when one fails. */
const MAX_BATCH = 64;
/** Helm and we each hold a batch's output several times over. */
const MAX_OUTPUT_BYTES = 4 * MIB;
/** A batch that takes longer is given up, so that a chart that never finishes does not cost the time limit twice. */
const BATCH_SHARE_OF_TIME = 0.2;
/** A failure hides the rest of its batch. After this many in a row, releases are rendered alone until one works. */
const MAX_FAILURES_IN_A_ROW = 2;
const MAX_WORKERS = 8;

interface Renderer {
  helm: Helm;
  chart: Chart;
  capabilities: Capabilities;
  /** The top-level keys of the values that differ between releases. */
  valueKeys: readonly string[];
}

type Rendered = { objects: KubeObject[]; failure?: undefined } | { objects?: undefined; failure: HelmFailure };

/** Helm stops at its first error, so each release that fails costs a process. This counts down how many more may. */
export interface FailureBudget {
  failures: number;
}

/** A release is missing from the result only when the allowance ran out before its turn. */
type Render<Result> = (releases: readonly ReleaseInput[], budget?: FailureBudget) => Promise<Map<ReleaseInput, Result>>;

/** A plain `helm template`. Every failure of Helm's that is reported comes from here. */
async function runAlone(
  { helm, chart, capabilities }: Renderer,
  release: ReleaseInput,
): Promise<ManifestDocument[] | HelmFailure> {
  const flags = [`--namespace=${release.namespace}`, `--is-upgrade=${release.isUpgrade}`];
  const result = await helm.run(
    ['template', release.name, ...flags, ...capabilityFlags(capabilities)],
    chart,
    release.values,
  );
  if (result.outcome !== 'done') return toFailure(result, chart);
  try {
    return parseManifest(result.stdout);
  } catch (thrown) {
    if (!(thrown instanceof ProblemError)) throw thrown;
    const [problem] = thrown.problems;
    return { kind: 'broken', cause: `the output is not usable: ${problem?.message}`, source: problem?.file };
  }
}

function runBatch({ helm, capabilities }: Renderer, { chart, values }: Batch) {
  return helm.run(['template', 'batch', ...capabilityFlags(capabilities)], chart, values, BATCH_SHARE_OF_TIME);
}

const batchSizeFor = (bytesEach: number) => Math.max(1, Math.min(MAX_BATCH, Math.floor(MAX_OUTPUT_BYTES / bytesEach)));

/** To bound memory, call it for a few hundred releases at a time. What one call learns of the chart serves the next. */
export function openRenderer(original: Renderer): Render<Rendered> {
  const renderer = { ...original, chart: forHelm319(original.chart, original.capabilities) };
  const { helm, chart, capabilities, valueKeys } = renderer;
  const buildBatch = helm.batches ? batcherFor(chart, valueKeys) : undefined;
  let maxBySize = batchSizeFor([...chart.files.values()].reduce((sum, bytes) => sum + bytes.length, 0));
  let maxByTime = MAX_BATCH;
  let failuresInARow = 0;
  /** Holds whatever the values: the chart does not parse or fit the cluster, or Helm is not to be tried on it again. */
  let final = kubeVersionFailure(chart, capabilities);

  return async (releases, budget = { failures: Infinity }) => {
    const results = new Map<ReleaseInput, Rendered>();
    const share = createSharing();
    const waiting = [...releases];
    /** Those that a batch could not render. */
    const singles: ReleaseInput[] = [];

    function keep(release: ReleaseInput, documents: ManifestDocument[]): void {
      failuresInARow = 0;
      results.set(release, { objects: toObjects(share(documents)) });
    }

    async function renderAlone(release: ReleaseInput): Promise<void> {
      budget.failures--;
      const output = await runAlone(renderer, release);
      if (Array.isArray(output)) {
        budget.failures++;
        return keep(release, output);
      }
      failuresInARow++;
      results.set(release, { failure: output });
      if (output.isSyntax || output.kind === 'cut-off') final = output;
    }

    async function renderTogether(members: ReleaseInput[], batch: Batch): Promise<void> {
      const { outcome, stdout, stderr } = await runBatch(renderer, batch);
      if (outcome === 'done') {
        maxBySize = batchSizeFor(stdout.length / members.length);
        const all = unbatch(stdout, members.length);
        if (!all.some(Boolean)) failuresInARow++;
        for (const [index, member] of members.entries()) {
          if (all[index]) keep(member, all[index]);
          else singles.push(member);
        }
      } else if (outcome === 'cut-off') {
        [maxByTime, failuresInARow] = [Math.ceil(members.length / 8), MAX_FAILURES_IN_A_ROW];
        waiting.push(...members);
      } else {
        failuresInARow++;
        const culprits = findFailedReleases(stderr);
        const others = members.filter((_, index) => !culprits.has(index));
        singles.push(...members.filter((_, index) => culprits.has(index)));
        (others.length < members.length ? waiting : singles).unshift(...others);
      }
    }

    async function work(): Promise<void> {
      while (!final && waiting.length + singles.length > 0) {
        // Batches of equal size, so that no core is left with a long last one.
        const size = Math.ceil(waiting.length / Math.ceil(waiting.length / Math.min(maxBySize, maxByTime)));
        if (buildBatch && size > 1 && failuresInARow < MAX_FAILURES_IN_A_ROW) {
          const members = waiting.splice(0, size);
          await renderTogether(members, buildBatch(members));
          // What a batch gives back is dealt out anew, since the other workers may have left for lack of work.
          if (singles.length > 0) return;
        } else if (budget.failures > 0) {
          await renderAlone((singles.shift() ?? waiting.shift()) as ReleaseInput);
        } else return;
      }
    }

    const workers = Math.min(availableParallelism(), MAX_WORKERS);
    do await Promise.all(Array.from({ length: workers }, work));
    while (!final && budget.failures > 0 && waiting.length + singles.length > 0);
    if (final) for (const release of [...waiting, ...singles]) results.set(release, { failure: final });
    return results;
  };
}

// Some output differs at every deploy. Rendering twice shows which, so that it is not taken for a change.

const VOLATILE =
  /(?<![.$\w])(?:now|ago|rand[A-Z]\w*|uuidv4|shuffle|gen[A-Z]\w*|htpasswd|bcrypt|encryptAES)\b|[$\w.]*\.Release\.Revision\b/;

/** `keys` gives a map's keys in any order. */
const UNSORTED = /(?<![.$\w])keys(?:\s+[$.][\w.]*)*(?=\s*(?:\|(?!\s*sortAlpha)|\)|-?\}\}))/;

/** For the second render: code that cannot give what the first did, not even by chance. */
function otherThan(code: string): string {
  // 400 days, and then some, changes each field of a date.
  if (code === 'now') return '(now | dateModify `9601h1m1s`)';
  if (code.endsWith('.Revision')) return '2';
  if (code === 'randInt') return 'max';
  return /^rand(AlphaNum|Alpha|Numeric|Ascii)$/.test(code) ? 'printf `987654321%d`' : code;
}

/** `stable` is the objects, with `VARIES` for whatever is random or depends on the time or the revision. */
export type StableRender =
  | { objects: KubeObject[]; stable: KubeObject[]; failure?: undefined }
  | { objects?: undefined; stable?: undefined; failure: HelmFailure };

function keepCommon(first: unknown, second: unknown): unknown {
  if (Array.isArray(first) && Array.isArray(second)) return first.map((item, index) => keepCommon(item, second[index]));
  if (isMap(first) && isMap(second)) return mapValues(first, (value, key) => keepCommon(value, second[key]));
  if (first === second) return first;
  if (typeof first !== 'string' || typeof second !== 'string') return VARIES;
  // Only that line of a configuration file. Keys and certificates share some lines by chance.
  const [lines, others] = [first.split('\n'), second.split('\n')];
  if (lines.length !== others.length || first.includes('-----BEGIN')) return VARIES;
  return lines.map((line, index) => (line === others[index] ? line : VARIES)).join('\n');
}

function markVolatile(objects: KubeObject[], again: KubeObject[] | undefined): KubeObject[] {
  if (again?.length !== objects.length) return objects;
  return objects.map(({ body, source }, index) =>
    kubeObject(
      mapValues(body, (value, key) => keepCommon(value, again[index]?.body[key])),
      source,
    ),
  );
}

/** Like `openRenderer`, with what differs at each deploy found out. `seesCluster`: `helm` gives `lookup` a cluster. */
export function stableRenderer({
  seesCluster,
  ...renderer
}: Renderer & { seesCluster?: boolean }): Render<StableRender> {
  const blind = seesCluster ? undefined : withoutCluster(renderer.chart);
  const original = blind?.chart ?? renderer.chart;
  const chart = rewriteCode(original, UNSORTED, (code) => `${code} | sortAlpha`) ?? original;
  const other = rewriteCode(chart, VOLATILE, otherThan);
  const render = openRenderer({ ...renderer, chart });
  const renderAgain = other && openRenderer({ ...renderer, chart: other });
  return async (releases, budget) => {
    const first = await render(releases, budget);
    const second = await renderAgain?.(releases.filter((release) => first.get(release)?.objects));
    const results = [...first].map(([release, { objects, failure }]): [ReleaseInput, StableRender] => {
      if (failure)
        return [release, { failure: blind?.mayCause(failure) ? { ...failure, mayNeedLookup: true } : failure }];
      const again = second?.get(release);
      if (again?.failure?.kind === 'cut-off') return [release, { failure: again.failure }];
      return [release, { objects, stable: markVolatile(objects, again?.objects) }];
    });
    return new Map(results);
  };
}
