import type { App, AppChartSpec } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { sampleCapabilities } from '../render/capabilities.ts';
import type { Helm } from '../render/helm.ts';
import { type EpinioValues, envOf, plainApp, type Release, routeOf, typedSettings } from '../render/release.ts';
import { renderStable, type StableRender } from '../render/stable.ts';

/** An AppChart, before or after a change. */
export interface Side {
  chart: Chart;
  spec: AppChartSpec;
}

export interface Deploy {
  chart: Chart;
  release: Release;
}

/** For what a plan does not read. One of each, so that a change in how they are passed on shows. */
const SAMPLES: Partial<EpinioValues> = {
  env: envOf({ SAMPLE_VARIABLE: 'sample-value' }),
  configurations: ['sample-configuration'],
  configpaths: [{ name: 'sample-configuration', path: 'sample-configuration' }],
  ingress: 'sample-ingress-class',
  gateway: 'sample-gateway-class',
  start: '1700000000123456789',
};

function releaseOf({ namespace, name, routes }: Pick<App, 'namespace' | 'name' | 'routes'>): Release {
  const epinio = { ...plainApp(name), ...SAMPLES, routes: routes.map(routeOf) };
  return { namespace, isUpgrade: true, epinio, chartConfig: {}, userConfig: {} };
}

/** An app with no settings, of an AppChart with no values. Whatever it renders holds no secret. */
export const NEUTRAL = releaseOf({
  namespace: 'neutral-namespace',
  name: 'neutral-application',
  routes: ['neutral-route.example.com'],
});

export function neutralDeploy(chart: Chart): Deploy {
  return { chart, release: NEUTRAL };
}

/** Undefined when Epinio would refuse one of the app's settings. */
export function deployOf(app: App, { chart, spec }: Side): Deploy | undefined {
  const userConfig = typedSettings(spec.settings, app.settings);
  return userConfig && { chart, release: { ...releaseOf(app), chartConfig: spec.values, userConfig } };
}

/** Renders all deploys of one chart together, and gives the way to each one's result. */
export async function renderDeploys(helm: Helm, deploys: readonly Deploy[]): Promise<(deploy: Deploy) => StableRender> {
  const charts = [...new Set(deploys.map(({ chart }) => chart))];
  const capabilities = sampleCapabilities(...charts);
  const results = await Promise.all(
    charts.map((chart) => {
      const releases = deploys.filter((deploy) => deploy.chart === chart).map(({ release }) => release);
      return renderStable({ helm, chart, capabilities }, releases);
    }),
  );
  return ({ chart, release }) => {
    const result = results[charts.indexOf(chart)]?.get(release);
    if (!result) throw new Error(`${release.epinio.appName} was not rendered`);
    return result;
  };
}
