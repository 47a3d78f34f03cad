// The values that Epinio would give an app's next deploy.
import { type Data, mapAt, textAt } from '../lib/data.ts';
import type { App, AppChartSpec } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { EpinioClasses } from '../model/cluster.ts';
import type { AppFacts } from '../model/evidence.ts';
import { pick } from '../model/records.ts';
import { type EpinioValues, envOf, plainApp, type Release, routesOf, typedSettings } from './release.ts';

/** An AppChart, before or after a change. */
export interface Side {
  chart: Chart;
  spec: AppChartSpec;
}

export interface Deploy {
  chart: Chart;
  release: Release;
}

export const SAMPLE_CONFIGURATION = 'sample-configuration';

/** For what a plan does not read. One of each, so that a change in how they are passed on shows. */
const SAMPLES: Partial<EpinioValues> = {
  env: envOf({ SAMPLE_VARIABLE: 'sample-value' }),
  configurations: [SAMPLE_CONFIGURATION],
  configpaths: [{ name: SAMPLE_CONFIGURATION, path: SAMPLE_CONFIGURATION }],
  ingress: 'sample-ingress-class',
  gateway: 'sample-gateway-class',
  start: '1700000000123456789',
};

/** Epinio's own chart always sets an issuer, so the last deploy knows better where none can be read. */
function classValues(classes: EpinioClasses | undefined, last: Data): Partial<EpinioValues> {
  if (!classes) return {};
  const tlsIssuer = classes.tlsIssuer || textAt(last, 'tlsIssuer');
  return { ingress: classes.ingress || undefined, gateway: classes.gateway || undefined, tlsIssuer };
}

function dataValues({ environment, instances, configurations }: NonNullable<AppFacts['data']>): Partial<EpinioValues> {
  return {
    ...(environment && { env: envOf(environment) }),
    ...(instances !== undefined && { replicaCount: instances }),
    ...(configurations && { configurations: configurations.map(({ name }) => name), configpaths: configurations }),
  };
}

/** Each source replaces the one before: samples, the last deploy, and what Epinio has stored since. */
function epinioValues(app: Pick<App, 'name' | 'routes'>, facts?: AppFacts, classes?: EpinioClasses): EpinioValues {
  const last = mapAt(facts?.release?.values, 'epinio');
  const values = {
    ...plainApp(app.name),
    ...(facts?.release ? pick(last, (_, value) => value !== null) : SAMPLES),
    ...classValues(classes, last),
    ...dataValues(facts?.data ?? {}),
    appName: app.name,
    routes: routesOf(app.routes, facts?.certificates ?? []),
  };
  return pick<unknown>(values, (_, value) => value !== undefined) as unknown as EpinioValues;
}

/** An app with no settings, of an AppChart with no values. Whatever it renders holds no secret. */
export function neutralRelease(classes?: EpinioClasses): Release {
  const app = { name: 'neutral-application', routes: ['neutral-route.example.com'] };
  const epinio = epinioValues(app, undefined, classes);
  return { namespace: 'neutral-namespace', isUpgrade: true, epinio, chartConfig: {}, userConfig: {} };
}

/** Without the settings that Epinio would refuse, so that the rest of the deploy can still be judged. */
export function deployOf(app: App, { chart, spec }: Side, facts?: AppFacts, classes?: EpinioClasses): Deploy {
  const [epinio, userConfig] = [epinioValues(app, facts, classes), typedSettings(spec.settings, app.settings)];
  return {
    chart,
    release: { namespace: app.namespace, isUpgrade: true, epinio, chartConfig: spec.values, userConfig },
  };
}
