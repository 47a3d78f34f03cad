// The commands that start a repository, and those that help to write charts.
import type { Runtime } from '../model/runtime.ts';
import { count } from '../model/wording.ts';
import { withDefaults } from '../options/parse.ts';
import type { Options } from '../options/table.ts';
import { ask, canAsk, printAs, printLines } from './output.ts';

type Given = Partial<Options>;

const WITHHELD =
  'Values that look like credentials stay on the target, under chartsync/ignore-values. --show-values writes every value.';

export const AUTHORING_HANDLERS = {
  async render(name: string, options: Given, runtime: Runtime) {
    const { render } = await import('../commands/render/render.ts');
    const { renderDocuments } = await import('../report/documents.ts');
    printAs(runtime, await render({ path: options.path ?? '.', options, runtime }, name), renderDocuments);
    return 0;
  },

  async bump(path: string, options: Given, runtime: Runtime) {
    const { bump } = await import('../commands/bump/bump.ts');
    const edits = await bump({ path, options, runtime });
    const raised = edits.filter(({ dependency }) => !dependency).length;
    printLines(runtime, [
      ...edits.map(
        ({ file, dependency, from, to }) => `${file}: ${dependency ? `dependency ${dependency} ` : ''}${from} -> ${to}`,
      ),
      raised > 0 ? `Raised ${count(raised, 'chart')}.` : 'No chart needs a new version.',
    ]);
    return 0;
  },

  async docs(path: string, options: Given, runtime: Runtime) {
    const { docs } = await import('../commands/docs/docs.ts');
    const { renderCatalogue } = await import('../report/catalogue.ts');
    printAs(runtime, await docs({ path, options, runtime }), renderCatalogue);
    return 0;
  },

  async init(name: string, options: Given, runtime: Runtime) {
    const workflow =
      options.workflow ??
      (canAsk() && (await ask('Also write a GitHub workflow that plans and applies?', runtime.stopping)));
    const { from } = options;
    const copy = from
      ? async () => (await import('../commands/init/copy.ts')).copyOf(runtime, withDefaults(options), from, name)
      : undefined;
    const files = await (await import('../commands/init/init.ts')).init(runtime, { ...options, name, workflow, copy });
    const offer = workflow || canAsk() ? [] : ['--workflow also writes a GitHub workflow that plans and applies.'];
    printLines(runtime, [
      ...files.map((file) => `Wrote ${file}`),
      '',
      'Next: chartsync check, then chartsync plan.',
      ...offer,
    ]);
    return 0;
  },

  async import(folder: string, options: Given, runtime: Runtime) {
    const { importInstallation, writeWorkflow } = await import('../commands/import/import.ts');
    const results = await importInstallation(folder, withDefaults(options), runtime);
    const workflow = options.workflow ? await writeWorkflow(folder, options, runtime) : [];
    const written = results.filter(({ outcome }) => outcome === 'written' || outcome === 'not unpacked').length;
    const argument = /\s/.test(folder) ? `"${folder}"` : folder;
    const inUse = results.some(({ movesApps }) => movesApps) ? ' --in-use update' : '';
    const setup = results.some(({ needsSetup }) => needsSetup) ? 'chartsync setup, and then ' : '';
    const next = written > 0 ? ` Next, on the same target: ${setup}chartsync plan ${argument} --adopt${inUse}` : '';
    printLines(runtime, [
      ...results.flatMap(({ name, outcome, detail, warnings, withheld = [] }) => [
        `${name}: ${outcome}: ${detail}`,
        ...(withheld.length > 0 ? [`    placeholders for: ${withheld.join(', ')}`] : []),
        ...warnings.map((warning) => `    warning: ${warning}`),
      ]),
      ...(results.some(({ withheld }) => withheld?.length) ? [WITHHELD] : []),
      ...workflow.map((file) => `Wrote ${file}`),
      `Imported ${written} of ${count(results.length, 'AppChart')}.${next}`,
    ]);
    return results.some(({ outcome }) => outcome === 'failed' || outcome === 'not unpacked') ? 1 : 0;
  },
};
