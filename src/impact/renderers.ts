import { memoized } from '../chart/cache.ts';
import type { Chart } from '../model/chart.ts';
import type { ClusterFacts, ReadOnlyAccess } from '../model/cluster.ts';
import type { Capabilities } from '../render/capabilities.ts';
import type { Helm } from '../render/helm.ts';
import { type StableRender, stableRenderer } from '../render/stable.ts';
import { actionsOf } from '../render/templates.ts';
import type { Deploy } from './deploys.ts';

export type ResultOf = (deploy: Deploy) => StableRender;

/** Renders all deploys of one chart together, and gives the way to each one's result. */
export type RenderDeploys = (deploys: readonly Deploy[]) => Promise<ResultOf>;

export function capabilitiesOf({ kubeVersion, kinds, unlisted }: ClusterFacts): Capabilities {
  const served = kinds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]);
  return { kubeVersion, apiVersions: [...new Set([...served, ...unlisted])] };
}

/** The files that call `lookup`. */
export function lookupsOf(chart: Chart): Set<string> {
  const calls = actionsOf(chart).filter(({ text }) => /(?<![.$\w"])lookup\s/.test(text));
  return new Set(calls.map(({ path }) => path));
}

function withCluster(helm: Helm, { kubeconfig }: ReadOnlyAccess): Helm {
  const flags = ['--dry-run=server', `--kubeconfig=${kubeconfig}`];
  return { ...helm, run: (args, ...rest) => helm.run([...args, ...flags], ...rest) };
}

/** With `access`, `lookup` gets the cluster. */
export function deployRenderer(plain: Helm, capabilities: Capabilities, access?: ReadOnlyAccess): RenderDeploys {
  const helm = access ? withCluster(plain, access) : plain;
  const rendererOf = memoized((chart: Chart) =>
    stableRenderer({ helm, chart, capabilities, seesCluster: access !== undefined }),
  );
  return async (deploys) => {
    const charts = [...new Set(deploys.map(({ chart }) => chart))];
    const results = await Promise.all(
      charts.map((chart) => {
        const releases = deploys.filter((deploy) => deploy.chart === chart).map(({ release }) => release);
        return rendererOf(chart)(releases);
      }),
    );
    return ({ chart, release }) => {
      const result = results[charts.indexOf(chart)]?.get(release);
      if (!result) throw new Error(`${release.epinio.appName} was not rendered`);
      return result;
    };
  };
}
