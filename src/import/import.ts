import { lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { writeChart } from '../helm/write.ts';
import { isAppChartName, type LiveAppChart } from '../model/appchart.ts';
import { isPushed, repositoryOf, splitChartReference } from '../model/location.ts';
import { problemsOf, UserError } from '../model/problem.ts';
import { byText } from '../model/records.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Installation, Target } from '../model/target.ts';
import type { Options } from '../options/table.ts';
import { openTarget } from '../targets/open.ts';
import { specText } from './spec-text.ts';

export interface Imported {
  name: string;
  outcome: 'written' | 'left out' | 'failed';
  /** The path that was written, or the reason. */
  detail: string;
  warnings: string[];
}

function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function warningsAbout({ marks, spec }: LiveAppChart): string[] {
  return [
    ...(marks?.owner ? [`${marks.owner} manages it now; --adopt takes it from there`] : []),
    ...(Object.keys(spec.values).length > 0
      ? ['its values are in the file in clear; look for secrets before you commit']
      : []),
  ];
}

async function importOne(
  target: Target,
  { registry }: Installation,
  live: LiveAppChart,
  root: string,
): Promise<Omit<Imported, 'name'>> {
  const { name, spec } = live;
  if (!isAppChartName(name)) throw new UserError('that is not the name of an AppChart');
  if (live.untouchable) return { outcome: 'left out', detail: `it ${live.untouchable}`, warnings: [] };
  const { chart: repository, version } = splitChartReference(spec.helmChart);
  if ('unknown' in registry && repository === repositoryOf(name)) throw new UserError(registry.unknown);
  const pushed = 'url' in registry && isPushed(registry.url, name, spec);
  const path = pushed ? `charts/${name}` : `appcharts/${name}.yaml`;
  const destination = join(root, path);
  if (isTaken(destination))
    throw new UserError(`${path} exists, and is not overwritten; move it away to import this AppChart`);
  const warnings = warningsAbout(live);
  if (!pushed) {
    mkdirSync(dirname(destination), { recursive: true });
    writeFileSync(destination, specText(live, spec), { flag: 'wx' });
    return { outcome: 'written', detail: path, warnings };
  }

  const chart = await target.pull(name, version);
  if (!chart) {
    const cause =
      target.name.kind === 'epinio'
        ? "Epinio's API cannot download charts; import with a kubeconfig"
        : 'the registry does not hold it';
    throw new UserError(`its chart ${version} cannot be had: ${cause}`);
  }
  if (chart.metadata.version !== version) {
    warnings.push(
      `the chart stored as ${version} says that it is ${chart.metadata.version}, and will be pushed as that`,
    );
  }
  try {
    await writeChart(chart, destination);
    writeFileSync(join(destination, 'appchart.yaml'), specText(live, { ...spec, helmChart: '', helmRepo: '' }), {
      flag: 'wx',
    });
  } catch (thrown) {
    // Half a chart would be scanned as a whole one.
    rmSync(destination, { recursive: true, force: true });
    throw thrown;
  }
  return { outcome: 'written', detail: path, warnings };
}

/** Writes the target's AppCharts below `folder`. One that fails does not stop the others. */
export async function importInstallation(folder: string, options: Options, runtime: Runtime): Promise<Imported[]> {
  const target = await openTarget(runtime, options);
  try {
    const installation = await target.observe();
    const results: Imported[] = [];
    for (const live of installation.appCharts.toSorted(byText(({ name }) => name))) {
      runtime.stopping.throwIfAborted();
      const result = await importOne(target, installation, live, resolve(runtime.cwd, folder)).catch((thrown) => {
        const detail = runtime.secrets.redact(
          problemsOf(thrown, 'import')
            .map(({ message }) => message)
            .join('; '),
        );
        return { outcome: 'failed' as const, detail, warnings: [] };
      });
      results.push({ name: live.name, ...result });
      runtime.log.progress('Importing', results.length, installation.appCharts.length);
    }
    return results;
  } finally {
    await target.close();
  }
}
