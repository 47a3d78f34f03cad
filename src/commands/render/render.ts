import { posix } from 'node:path';
import { releaseName, valuesOf } from '../../epinio/release.ts';
import type { Failure } from '../../helm/failure.ts';
import { findHelm } from '../../helm/helm.ts';
import { lookupFiles } from '../../helm/lookup.ts';
import { deployRenderer } from '../../judge/render.ts';
import { closing } from '../../lib/async.ts';
import { mentions } from '../../lib/data.ts';
import type { DeclaredAppChart } from '../../model/appchart.ts';
import { error, ProblemError, UserError } from '../../model/problem.ts';
import type { Document } from '../../report/documents.ts';
import { type Hiding, hideInObjects, planHiding } from '../../report/hide-values.ts';
import { createMask, HIDDEN, oneLine } from '../../report/mask.ts';
import { openRun, type Request, type Run } from '../shared/run.ts';
import { chooseAppChart, chooseSettings } from './choose.ts';
import { type DeployToRender, liveDeploy, sampleDeploy } from './deploys.ts';

function refusal({ name, chart, place }: DeclaredAppChart, { source, line, inside }: Failure, cause: string) {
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
  const { objects, failure } = renderer.resultOf(real);
  if (failure) throw refusal(declared, failure, mask(failure.cause));
  const safe = decoys.flatMap((decoy) => renderer.resultOf(decoy).objects ?? []);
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
    ? [{ body: valuesOf(hiding?.shown ?? deploy.release) }]
    : await renderObjects(run, declared, deploy, hiding);
  if (hiding && mentions(documents, HIDDEN)) {
    runtime.log.info(`spec.values, an app's settings and Secrets show as ${HIDDEN}; --show-values prints them.`);
  }
  return documents;
}
