// Renders the deploys that Epinio would make.

import type { Deploy } from '../epinio/deploy.ts';
import { type Release, releaseName, toHelmValues, VALUE_KEYS } from '../epinio/release.ts';
import type { HelmFailure } from '../helm/failure.ts';
import type { Helm, ReleaseInput } from '../helm/helm.ts';
import { type FailureBudget, type StableRender, stableRenderer } from '../helm/render.ts';
import type { Capabilities } from '../kube/capabilities.ts';
import { memoized } from '../lib/memo.ts';
import type { Chart } from '../model/chart.ts';
import { READ_DENIED, type ReadOnlyAccess } from '../model/cluster.ts';

/** `denied` is the failure of a lookup that this identity may not make. The deploy was then rendered with no cluster. */
type DeployRender = StableRender & { denied?: HelmFailure };

export interface DeployRenderer {
  /** Renders those that have no result yet, all of one chart together. Some get none if the allowance runs out. */
  render(deploys: readonly Deploy[], budget?: FailureBudget): Promise<void>;
  has(deploy: Deploy): boolean;
  getResult(deploy: Deploy): DeployRender;
}

export function inputFor(release: Release): ReleaseInput {
  const { epinio, namespace, isUpgrade } = release;
  return { name: releaseName(epinio.appName), namespace, isUpgrade, values: toHelmValues(release) };
}

/** Helm 4 goes on to hold the output against the cluster, which is for the checks to do. */
const FAILED_AFTER_RENDERING = /^Error: (unable to build kubernetes objects|unable to continue with install)/im;

function withCluster(helm: Helm, { kubeconfig }: ReadOnlyAccess): Helm {
  const flags = ['--dry-run=server', '--disable-openapi-validation', `--kubeconfig=${kubeconfig}`];
  return {
    ...helm,
    async run(args, ...rest) {
      const result = await helm.run([...args, ...flags], ...rest);
      if (result.stderr.includes('invalid argument "server" for "--dry-run"')) {
        const stderr = 'the chart calls lookup, which gets the cluster only from Helm 3.13 on';
        return { outcome: 'cut-off', stdout: '', stderr };
      }
      if (!FAILED_AFTER_RENDERING.test(result.stderr)) return result;
      // With --debug, it prints the output all the same.
      const again = await helm.run([...args, ...flags, '--debug'], ...rest);
      if (again.outcome === 'cut-off') return again;
      return again.stdout.trim() ? { outcome: 'done', stdout: again.stdout, stderr: '' } : result;
    },
  };
}

/** With `access`, `lookup` gets the cluster. A result is kept for as long as its deploy is. */
export function deployRenderer(plain: Helm, capabilities: Capabilities, access?: ReadOnlyAccess): DeployRenderer {
  const helm = access ? withCluster(plain, access) : plain;
  const rendererFor = memoized((chart: Chart) =>
    stableRenderer({ helm, chart, capabilities, valueKeys: VALUE_KEYS, seesCluster: access !== undefined }),
  );
  const results = new WeakMap<Deploy, DeployRender>();
  const blind = access && deployRenderer(plain, capabilities);

  async function renderChart(chart: Chart, deploys: readonly Deploy[], budget?: FailureBudget): Promise<void> {
    const inputs = new Map(deploys.map((deploy) => [inputFor(deploy.release), deploy]));
    const rendered = await rendererFor(chart)([...inputs.keys()], budget);
    // More evidence must not prove less, so these are judged as a lower level would judge them.
    const denied = [...rendered].flatMap(([input, { failure }]) =>
      failure?.cause.includes(READ_DENIED) ? [inputs.get(input) as Deploy] : [],
    );
    await blind?.render(denied);
    for (const [input, result] of rendered) {
      const deploy = inputs.get(input) as Deploy;
      results.set(deploy, blind?.has(deploy) ? { ...blind.getResult(deploy), denied: result.failure } : result);
    }
  }

  return {
    async render(deploys, budget) {
      const open = [...new Set(deploys)].filter((deploy) => !results.has(deploy));
      const charts = [...new Set(open.map(({ chart }) => chart))];
      await Promise.all(
        charts.map((chart) =>
          renderChart(
            chart,
            open.filter((deploy) => deploy.chart === chart),
            budget,
          ),
        ),
      );
    },
    has: (deploy) => results.has(deploy),
    getResult(deploy) {
      const result = results.get(deploy);
      if (!result) throw new Error(`${deploy.release.epinio.appName} was not rendered`);
      return result;
    },
  };
}

/** `mask` hides the values that Helm may have quoted. */
export function describeRenderFailure(
  { kind, cause, source, line }: HelmFailure,
  mask: (text: string) => string,
): string {
  const place = source ? ` (${[source, line].filter(Boolean).join(':')})` : '';
  return `${kind === 'cut-off' ? cause : mask(cause)}${place}`;
}
