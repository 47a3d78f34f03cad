import { join, posix } from 'node:path';
import { unpackChart } from '../chart/archive.ts';
import { type ChartAndSpec, findDeployed, nextDeploysTo } from '../epinio/deploy.ts';
import { type Release, releaseName, toHelmValues, typedSettings } from '../epinio/release.ts';
import type { HelmFailure } from '../helm/failure.ts';
import { findHelm } from '../helm/helm.ts';
import { lookupFiles } from '../helm/lookup.ts';
import { scenariosFor } from '../judge/contract/samples.ts';
import { deployRenderer } from '../judge/render.ts';
import { type Capabilities, clusterCapabilities, sampleCapabilities } from '../kube/capabilities.ts';
import { closing } from '../lib/async.ts';
import { mentions } from '../lib/data.ts';
import { isInside } from '../lib/paths.ts';
import { type App, appId, type DeclaredAppChart } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { type Evidence, isAtLeast } from '../model/evidence.ts';
import { error, type Problem, ProblemError, UserError } from '../model/problem.ts';
import { describeReason } from '../model/reason.ts';
import { own } from '../model/records.ts';
import { describeRefusals } from '../model/setting.ts';
import type { Installation } from '../model/target.ts';
import { isTypoOf, listSome, suggest } from '../model/wording.ts';
import { findEvidence } from '../observe/evidence.ts';
import { withIgnoredValues } from '../plan/values.ts';
import type { Document } from '../report/documents.ts';
import { type Hiding, hideInObjects, planHiding } from '../report/hide-values.ts';
import { createMask, HIDDEN, oneLine } from '../report/mask.ts';
import { holdsChart } from '../repository/files.ts';
import { type LiveChartContext, loadLiveChart } from './shared/live-chart.ts';
import { openRun, openRunTarget, type Request, type Run, readDeclarations, stopAtErrors } from './shared/run.ts';

/** Takes the declared name, or the one that the `versioned` policy gives. Another chart's errors are not in the way. */
async function chooseAppChart(run: Run, name: string): Promise<DeclaredAppChart> {
  const { appCharts, problems, visited } = await readDeclarations(run);
  const exact = appCharts.filter((declared) => declared.name === name);
  const matches = exact.length > 0 ? exact : appCharts.filter(({ versionOf }) => versionOf === name);
  const [declared] = matches;
  if (!declared || matches.length > 1) {
    stopAtErrors(
      run,
      problems.filter(({ severity }) => severity === 'error'),
    );
    if (declared) {
      const choices = listSome(matches.map((each) => `${each.name} (${each.source})`));
      throw new UserError(`${name} could be ${choices}`, 'choose one by its full name, --env or --path');
    }
    const where = run.options.env ? ` in ${run.options.env}` : '';
    const names = [...new Set(appCharts.map((each) => each.versionOf ?? each.name))];
    throw new UserError(`there is no AppChart ${name}${where}`, suggest(name, names));
  }
  const isInChart = (file: string) =>
    [...visited].some((folder) => isInside(folder, join(run.repository.root, file)) && holdsChart(folder));
  const mayBeOverlay = (file: string) => run.options.env !== undefined && !isInChart(file);
  const { source, chart } = declared;
  const concernsIt = ({ file }: Problem) =>
    !file || file === source || (chart && isInside(chart.directory, file)) || mayBeOverlay(file);
  stopAtErrors(run, problems.filter(concernsIt));
  return declared;
}

function chooseApp({ apps, appsUnknown }: Installation, id: string): App {
  const app = apps.find((each) => appId(each) === id);
  if (app) return app;
  if (appsUnknown) throw new UserError(`cannot look for the app ${id}: ${appsUnknown}`);
  const near = apps.filter((each) => each.name === id.split('/').at(-1) || isTypoOf(id, appId(each))).map(appId);
  const advice = near.length > 0 ? `did you mean ${listSome(near)}?` : 'give one of its apps as NAMESPACE/NAME';
  throw new UserError(`the target has no app ${id}`, advice);
}

/** Validates each `SETTING=VALUE` as Epinio does. The last one of a name wins. */
function chooseSettings({ name: appChart, spec }: DeclaredAppChart, pairs: readonly string[]): Record<string, string> {
  const entries = pairs.map((pair) => {
    const [, name, text = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!name) throw new UserError('--set takes SETTING=VALUE, as in --set replicas=3');
    return [name, text] as const;
  });
  const settings = Object.fromEntries(entries);
  const refusals = describeRefusals(spec.settings, settings);
  if (refusals.length === 0) return settings;
  const names = Object.keys(spec.settings);
  const unknown = Object.keys(settings).find((name) => !own(spec.settings, name));
  const advice = unknown && (suggest(unknown, names) || `declare it in the spec of ${appChart}, which has no settings`);
  throw new UserError(`Epinio would refuse this --set: ${refusals.join(', and ')}`, advice);
}

interface DeployToRender {
  release: Release;
  /** The keys of the AppChart's values that may be printed. */
  publicValues?: string[];
  /** Put off, since the values alone need no download. */
  load(): Promise<{ chart: Chart; capabilities: Capabilities }>;
}

async function loadChart(
  { options, remote }: Run,
  declared: DeclaredAppChart,
  site?: LiveChartContext,
): Promise<Chart> {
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
function sampleDeploy(run: Run, declared: DeclaredAppChart, settings: Record<string, string>): DeployToRender {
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
async function previewDeploy(evidence: Evidence, epinioVersion: string | undefined, app: App, next: ChartAndSpec) {
  const opened = await evidence.open?.();
  const [facts = { level: 'samples' }] = (await opened?.readApps([app])) ?? [];
  const deployed = await findDeployed(facts, { next });
  if (deployed.from === 'unknown')
    throw new UserError(`${appId(app)} cannot be rendered: ${describeReason(deployed.gap)}`);
  const { fresh, reused } = nextDeploysTo(next, epinioVersion, opened?.facts.classes)(app, facts, deployed);
  const { chart, release } = reused?.isCertain ? reused : fresh;
  const env = release.epinio.env.map((entry, index) => ({ ...entry, name: `HIDDEN_${index + 1}`, value: HIDDEN }));
  const epinio = facts.release || facts.data ? { ...release.epinio, env } : release.epinio;
  const capabilities = opened ? clusterCapabilities(opened.facts) : sampleCapabilities(chart);
  return { chart, release: { ...release, epinio }, capabilities };
}

async function liveDeploy(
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
    throw new UserError(`Epinio would refuse to deploy ${id}: ${refusals.join(', and ')}`, "change the app's settings");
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

function refusal({ name, chart, place }: DeclaredAppChart, { source, line, inside }: HelmFailure, cause: string) {
  const within = inside ?? (!chart && source && [source, line].filter(Boolean).join(':'));
  const message = `${name} does not render: ${oneLine(cause)}${within ? ` (in ${within})` : ''}`;
  return new ProblemError(
    error('render', message, chart && source ? { file: posix.join(chart.directory, source), line } : place),
  );
}

async function renderObjects(run: Run, declared: DeclaredAppChart, { release, load }: DeployToRender, hiding?: Hiding) {
  const found = await findHelm(run.runtime, run.options);
  if (!found)
    throw new UserError(
      'render needs Helm 3 or 4',
      'put it on PATH, or name it with --helm (--print-values works without)',
    );
  await using helm = closing(found);
  const { chart, capabilities } = await load();
  if (lookupFiles(chart).size > 0)
    run.runtime.log.warn('the chart calls lookup, which finds nothing here, so a deploy may differ');

  const [real, decoys] = [{ chart, release }, (hiding?.decoys ?? []).map((decoy) => ({ chart, release: decoy }))];
  const renderer = deployRenderer(helm, capabilities);
  await renderer.render([real, ...decoys]);
  const mask = createMask(chart, hiding?.secrets ?? [], [
    JSON.stringify(hiding?.shown ?? {}),
    releaseName(release.epinio.appName),
  ]);
  const { objects, failure } = renderer.getResult(real);
  if (failure) throw refusal(declared, failure, mask(failure.cause));
  const safe = decoys.flatMap((decoy) => renderer.getResult(decoy).objects ?? []);
  return (hiding ? hideInObjects(objects, safe, mask) : objects).map(({ source, body }) => ({ source, body }));
}

/** The objects that Epinio would deploy with the AppChart `name`, or the values that it would pass to Helm. */
export async function render(request: Request, name: string): Promise<Document[]> {
  await using run = openRun(request);
  const { runtime, options } = run;
  const declared = await chooseAppChart(run, name);
  const settings = chooseSettings(declared, options.set);
  const deploy = options.app
    ? await liveDeploy(run, declared, settings, options.app)
    : sampleDeploy(run, declared, settings);

  const publicKeys = { chartConfig: deploy.publicValues ?? [], userConfig: Object.keys(settings) };
  const hiding = options.showValues ? undefined : planHiding(deploy.release, publicKeys);
  const documents = options.printValues
    ? [{ body: toHelmValues(hiding?.shown ?? deploy.release) }]
    : await renderObjects(run, declared, deploy, hiding);
  if (hiding && mentions(documents, HIDDEN)) {
    runtime.log.info(`spec.values, an app's settings and Secrets show as ${HIDDEN}; --show-values prints them.`);
  }
  return documents;
}
