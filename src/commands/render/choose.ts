// What the command line names: an AppChart, an app and settings.
import { join } from 'node:path';
import { isInside } from '../../lib/paths.ts';
import { type App, appId, type DeclaredAppChart } from '../../model/appchart.ts';
import { type Problem, UserError } from '../../model/problem.ts';
import { own } from '../../model/records.ts';
import { readSetting } from '../../model/setting.ts';
import type { Installation } from '../../model/target.ts';
import { isTypoOf, listSome, suggest } from '../../model/wording.ts';
import { holdsChart } from '../../repository/files.ts';
import { type Run, readDeclarations, stopAtErrors } from '../shared/run.ts';

/** Takes the declared name, or the one that the `versioned` policy gives. Another chart's errors are not in the way. */
export async function chooseAppChart(run: Run, name: string): Promise<DeclaredAppChart> {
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

export function chooseApp({ apps, appsUnknown }: Installation, id: string): App {
  const app = apps.find((each) => appId(each) === id);
  if (app) return app;
  if (appsUnknown) throw new UserError(`cannot look for the app ${id}: ${appsUnknown}`);
  const near = apps.filter((each) => each.name === id.split('/').at(-1) || isTypoOf(id, appId(each))).map(appId);
  const advice = near.length > 0 ? `did you mean ${listSome(near)}?` : 'give one of its apps as NAMESPACE/NAME';
  throw new UserError(`the target has no app ${id}`, advice);
}

/** Validates each `SETTING=VALUE` as Epinio does. The last one of a name wins. */
export function chooseSettings(
  { name: appChart, spec }: DeclaredAppChart,
  pairs: readonly string[],
): Record<string, string> {
  const entries = pairs.map((pair) => {
    const [, name, text = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!name) throw new UserError('--set takes SETTING=VALUE, as in --set replicas=3');
    return [name, text] as const;
  });
  const settings = Object.fromEntries(entries);
  const names = Object.keys(spec.settings);
  const refusals = Object.entries(settings).flatMap(([name, text]) => {
    const result = readSetting(spec.settings, name, text);
    if (!('refused' in result)) return [];
    const fact = `the setting ${name} ${result.refused}`;
    if (own(spec.settings, name)) return [fact];
    return [`${fact} (${names.length > 0 ? suggest(name, names) : `${appChart} has no settings`})`];
  });
  if (refusals.length > 0) throw new UserError(`Epinio would refuse this --set: ${refusals.join(', and ')}`);
  return settings;
}
