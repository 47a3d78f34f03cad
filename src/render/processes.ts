// One Helm process, for one release or for a batch of them.
import type { Chart } from '../model/chart.ts';
import { ProblemError } from '../model/problem.ts';
import { type Batch, culpritsOf, unbatch } from './batch.ts';
import { type Capabilities, capabilityFlags } from './capabilities.ts';
import { type Failure, failureOf } from './failure.ts';
import type { Helm } from './helm.ts';
import { documentsOf, type Parsed } from './manifest.ts';
import { type Release, releaseName, valuesOf } from './release.ts';

/** A batch that takes longer is given up, so that a chart that never finishes does not cost the time limit twice. */
const BATCH_SHARE_OF_TIME = 0.2;

export interface Renderer {
  helm: Helm;
  chart: Chart;
  capabilities: Capabilities;
  /** Whether `helm` gives `lookup` a cluster. */
  seesCluster?: boolean;
}

export type Output = { documents: Parsed[]; failure?: undefined } | { documents?: undefined; failure: Failure };

/** A plain `helm template`. Every failure of Helm's that is reported comes from here. */
export async function runAlone({ helm, chart, capabilities }: Renderer, release: Release): Promise<Output> {
  const flags = [`--namespace=${release.namespace}`, `--is-upgrade=${release.isUpgrade}`];
  const args = ['template', releaseName(release.epinio.appName), ...flags, ...capabilityFlags(capabilities)];
  const result = await helm.run(args, chart, valuesOf(release));
  if (result.outcome !== 'done') return { failure: failureOf(result, chart) };
  try {
    return { documents: documentsOf(result.stdout) };
  } catch (thrown) {
    if (!(thrown instanceof ProblemError)) throw thrown;
    const cause = `the output is not usable: ${thrown.problems[0]?.message}`;
    return { failure: { kind: 'broken', cause, source: thrown.problems[0]?.file } };
  }
}

/** By the releases' places in the batch. One that is `done` without documents has to be rendered alone. */
export type BatchOutput =
  | { outcome: 'done'; documents: (Parsed[] | undefined)[]; bytes: number }
  | { outcome: 'failed'; culprits: ReadonlySet<number> }
  | { outcome: 'cut-off' };

export async function runBatch({ helm, capabilities }: Renderer, batch: Batch, size: number): Promise<BatchOutput> {
  const args = ['template', 'batch', ...capabilityFlags(capabilities)];
  const { outcome, stdout, stderr } = await helm.run(args, batch.chart, batch.values, BATCH_SHARE_OF_TIME);
  if (outcome === 'done') return { outcome, documents: unbatch(stdout, size), bytes: stdout.length };
  return outcome === 'failed' ? { outcome, culprits: culpritsOf(stderr) } : { outcome };
}
