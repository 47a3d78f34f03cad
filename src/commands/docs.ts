import type { DeclaredAppChart } from '../model/appchart.ts';
import { own } from '../model/records.ts';
import type { Catalogue, CatalogueEntry } from '../report/catalogue.ts';
import { findExactVersion } from '../scan/scan.ts';
import { openRun, type Request, readDeclarations, stopAtErrors } from './shared/run.ts';

function toCatalogueEntry({ name, spec, chart, settingNotes = {} }: DeclaredAppChart): CatalogueEntry {
  return {
    name,
    version: chart?.metadata.version ?? findExactVersion(spec),
    shortDescription: spec.shortDescription,
    description: spec.description,
    settings: Object.entries(spec.settings).map(([key, setting]) => ({
      name: key,
      ...setting,
      ...own(settingNotes, key),
    })),
  };
}

/** What developers need to know of each AppChart. With an error in the repository there is no catalogue, not half of one. */
export async function docs(request: Request): Promise<Catalogue> {
  await using run = openRun(request);
  const { appCharts, problems } = await readDeclarations(run);
  stopAtErrors(run, problems);
  return { environment: run.options.env, entries: appCharts.map(toCatalogueEntry) };
}
