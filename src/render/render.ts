import type { Chart } from '../model/chart.ts';
import { ProblemError } from '../model/problem.ts';
import { batcherFor, culpritsOf, unbatch } from './batch.ts';
import { type Capabilities, capabilityFlags } from './capabilities.ts';
import { type Failure, failureOf } from './failure.ts';
import type { Helm } from './helm.ts';
import { documentsOf, type KubeObject, objectsOf } from './manifest.ts';
import { type Release, releaseName, valuesOf } from './release.ts';

/** Larger batches save little, and cost more when one fails. */
const MAX_BATCH = 64;
/** A failure hides the rest of its batch. Where failures keep coming, a process for each release is cheaper. */
const MIN_ATTEMPTS = 3;
const RELEASES_PER_ATTEMPT = 8;

export type Rendered = { objects: KubeObject[]; failure?: undefined } | { objects?: undefined; failure: Failure };

export interface Renderer {
  helm: Helm;
  chart: Chart;
  capabilities: Capabilities;
}

function parsed(output: string): Rendered {
  try {
    return { objects: objectsOf(documentsOf(output)) };
  } catch (thrown) {
    if (!(thrown instanceof ProblemError)) throw thrown;
    const cause = `the output is not usable: ${thrown.problems[0]?.message}`;
    return { failure: { kind: 'broken', cause, source: thrown.problems[0]?.file } };
  }
}

/** A plain `helm template`. Every failure that is reported comes from here. */
export async function renderAlone({ helm, chart, capabilities }: Renderer, release: Release): Promise<Rendered> {
  const flags = [`--namespace=${release.namespace}`, `--is-upgrade=${release.isUpgrade}`];
  const args = ['template', releaseName(release.epinio.appName), ...flags, ...capabilityFlags(capabilities)];
  const result = await helm.run(args, chart, valuesOf(release));
  return result.outcome === 'done' ? parsed(result.stdout) : { failure: failureOf(result, chart) };
}

/** Renders every release with its own name, namespace and values, in as few processes as the chart allows. */
export async function render(renderer: Renderer, releases: readonly Release[]): Promise<Map<Release, Rendered>> {
  const results = new Map<Release, Rendered>();
  const batchOf = renderer.helm.batches && releases.length > 1 ? batcherFor(renderer.chart) : undefined;
  let cutOff: Rendered | undefined;

  async function alone(release: Release): Promise<void> {
    results.set(release, cutOff ?? (await renderAlone(renderer, release)));
  }

  /** A chart that never finishes costs one time limit, not one for each release. */
  async function oneByOne([first, ...rest]: readonly Release[]): Promise<void> {
    if (!first) return;
    await alone(first);
    if (results.get(first)?.failure?.kind === 'cut-off') cutOff = results.get(first);
    await Promise.all(rest.map(alone));
  }

  async function together(members: readonly Release[], attempt: number): Promise<void> {
    const attempts = MIN_ATTEMPTS + members.length / RELEASES_PER_ATTEMPT;
    if (!batchOf || members.length < 2 || attempt > attempts) return oneByOne(members);
    const { chart, values } = batchOf(members);
    const result = await renderer.helm.run(
      ['template', 'batch', ...capabilityFlags(renderer.capabilities)],
      chart,
      values,
    );
    if (result.outcome === 'done') {
      const outputs = unbatch(result.stdout, members.length);
      for (const [index, member] of members.entries()) {
        const documents = outputs[index];
        if (documents) results.set(member, { objects: objectsOf(documents) });
      }
      return oneByOne(members.filter((member) => !results.has(member)));
    }
    const culprits = culpritsOf(result.stderr);
    const others = members.filter((_, index) => !culprits.has(index));
    if (others.length === members.length) return oneByOne(members);
    await Promise.all([...members.filter((_, index) => culprits.has(index)).map(alone), together(others, attempt + 1)]);
  }

  const count = batchOf ? Math.ceil(releases.length / MAX_BATCH) : 1;
  const batches = Array.from({ length: count }, (_, batch) => releases.filter((_, index) => index % count === batch));
  await Promise.all(batches.map((members) => together(members, 1)));
  return results;
}
