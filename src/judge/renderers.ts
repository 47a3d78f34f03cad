import { memoized } from '../chart/cache.ts';
import type { Deploy } from '../epinio/deploy.ts';
import type { Helm } from '../helm/helm.ts';
import { type StableRender, stableRenderer } from '../helm/stable.ts';
import { actionsOf } from '../helm/templates.ts';
import type { Capabilities } from '../kube/capabilities.ts';
import type { Chart } from '../model/chart.ts';
import type { ClusterFacts, ReadOnlyAccess } from '../model/cluster.ts';
import { UserError } from '../model/problem.ts';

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

/** Helm 4 goes on to hold the output against the cluster, which is for the checks to do. */
const FAILED_AFTER_RENDERING = /^Error: (unable to build kubernetes objects|unable to continue with install)/im;

function withCluster(helm: Helm, { kubeconfig }: ReadOnlyAccess): Helm {
  const flags = ['--dry-run=server', '--disable-openapi-validation', `--kubeconfig=${kubeconfig}`];
  return {
    ...helm,
    async run(args, ...rest) {
      const result = await helm.run([...args, ...flags], ...rest);
      if (result.stderr.includes('invalid argument "server" for "--dry-run"')) {
        throw new UserError(
          'a chart calls lookup, which gets the cluster from Helm 3.13 on; use a newer Helm, or --evidence releases',
        );
      }
      if (!FAILED_AFTER_RENDERING.test(result.stderr)) return result;
      // With --debug, it prints the output all the same.
      const { stdout } = await helm.run([...args, ...flags, '--debug'], ...rest);
      return stdout.trim() ? { outcome: 'done', stdout, stderr: '' } : result;
    },
  };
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
