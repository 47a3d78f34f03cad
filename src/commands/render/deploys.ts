// What Epinio would hand to Helm, for a sample app or a live one.
import { unpackChart } from '../../chart/archive.ts';
import { findDeployed, nextDeploysTo, type Side } from '../../epinio/deploy.ts';
import { type Release, typedSettings } from '../../epinio/release.ts';
import { scenariosFor } from '../../judge/contract/scenarios.ts';
import { type Capabilities, capabilitiesOf, sampleCapabilities } from '../../kube/capabilities.ts';
import { type App, appId, type DeclaredAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { type Evidence, isAtLeast } from '../../model/evidence.ts';
import { UserError } from '../../model/problem.ts';
import { describeReason } from '../../model/reason.ts';
import { describeRefusals } from '../../model/setting.ts';
import { findEvidence } from '../../observe/evidence.ts';
import { withIgnoredValues } from '../../plan/values.ts';
import { HIDDEN } from '../../report/mask.ts';
import { type ChartSources, loadLiveChart } from '../shared/live-chart.ts';
import { openRunTarget, type Run } from '../shared/run.ts';
import { chooseApp } from './choose.ts';

export interface DeployToRender {
  release: Release;
  /** The keys of the AppChart's values that may be printed. */
  publicValues?: string[];
  /** Put off, since the values alone need no download. */
  load(): Promise<{ chart: Chart; capabilities: Capabilities }>;
}

async function loadChart({ options, remote }: Run, declared: DeclaredAppChart, site?: ChartSources): Promise<Chart> {
  if (declared.chart) return declared.chart.load();
  if (options.offline) {
    throw new UserError(
      `${declared.name} is external, and the option offline keeps it from being fetched`,
      'pass --no-offline',
    );
  }
  return site ? loadLiveChart(site, declared) : unpackChart(await remote.external(declared.spec));
}

/** The app is the one with routes, environment and configurations that `check` tries. */
export function sampleDeploy(run: Run, declared: DeclaredAppChart, settings: Record<string, string>): DeployToRender {
  const userConfig = typedSettings(declared.spec.settings, settings);
  return {
    release: { ...scenariosFor(declared.spec).busy.release, userConfig },
    publicValues: declared.publicValues,
    async load() {
      const chart = await loadChart(run, declared);
      return { chart, capabilities: sampleCapabilities(chart) };
    },
  };
}

/** With the values that Epinio reuses. The environment is replaced before anything is rendered, so no template can show it. */
async function previewDeploy(evidence: Evidence, epinioVersion: string | undefined, app: App, next: Side) {
  const opened = await evidence.open?.();
  const [facts = { level: 'samples' }] = (await opened?.readApps([app])) ?? [];
  const deployed = await findDeployed(facts, { next });
  if (deployed.from === 'unknown')
    throw new UserError(`${appId(app)} cannot be rendered: ${describeReason(deployed.gap)}`);
  const { fresh, reused } = nextDeploysTo(next, epinioVersion, opened?.facts.classes)(app, facts, deployed);
  const { chart, release } = reused?.isCertain ? reused : fresh;
  const env = release.epinio.env.map((entry, index) => ({ ...entry, name: `HIDDEN_${index + 1}`, value: HIDDEN }));
  const epinio = facts.release || facts.data ? { ...release.epinio, env } : release.epinio;
  const capabilities = opened ? capabilitiesOf(opened.facts) : sampleCapabilities(chart);
  return { chart, release: { ...release, epinio }, capabilities };
}

export async function liveDeploy(
  run: Run,
  declared: DeclaredAppChart,
  settings: Record<string, string>,
  id: string,
): Promise<DeployToRender> {
  const { runtime, options, remote } = run;
  await using target = await openRunTarget(run);
  const installation = await target.observe();
  const app = chooseApp(installation, id);
  const evidence = await findEvidence(target, options.evidence, [app]);
  const { spec, publicValues } = withIgnoredValues(
    declared,
    installation.appCharts.find(({ name }) => name === declared.name),
  );
  const asked = { ...app, settings: { ...app.settings, ...settings } };
  const refusals = describeRefusals(spec.settings, asked.settings);
  if (refusals.length > 0)
    throw new UserError(`Epinio would refuse to deploy ${id}: ${refusals.join('; ')}`, "change the app's settings");
  const chart = await loadChart(run, declared, { target, installation, remote });
  const value = await previewDeploy(evidence, installation.epinioVersion, asked, { chart, spec });
  if (app.chart !== declared.name)
    runtime.log.info(`${id} uses ${app.chart}, and is shown as if it moved to ${declared.name}.`);
  runtime.log.info(
    isAtLeast(evidence.level, 'releases')
      ? "Placeholders stand for the app's environment."
      : `Evidence: ${evidence.level}. Samples stand for the app's image, instances, environment and configurations.`,
  );
  return { release: value.release, publicValues, load: async () => value };
}
