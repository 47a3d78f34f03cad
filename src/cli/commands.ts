// Calls each command, prints its result, and gives the exit status.

import type { Request } from '../commands/shared/run.ts';
import type { AppsReport } from '../model/apps-report.ts';
import type { Plan } from '../model/plan.ts';
import { describePlace, withWayOut } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import { count } from '../model/wording.ts';
import type { Command } from '../options/definition.ts';
import { emptyVariables, refuseEmpty } from '../options/empty.ts';
import { withDefaults } from '../options/parse.ts';
import type { Options } from '../options/table.ts';
import { renderJson } from '../report/redact.ts';
import { appsExitStatus, exitStatus } from '../report/summary.ts';
import { ask, canAsk, printApps, printAs, printLines, printPlan, showForConfirmation, showWaves } from './output.ts';

const WITHHELD =
  'Values that look like credentials stay on the target, under chartsync/ignore-values. --show-values writes every value.';

/** `words` are all the arguments. Resolves to the exit status. Each loads its own code, to keep start-up short. */
type Handler = (argument: string, options: Partial<Options>, runtime: Runtime, words: string[]) => Promise<number>;

async function report(plan: Plan, { options, runtime }: Request, brief = false): Promise<number> {
  await printPlan(runtime, plan, options, brief);
  return exitStatus(plan, options.detailedExitcode ?? false);
}

/** For the commands that run until they are stopped. */
async function withJsonLog(runtime: Runtime, { verbose = false }: Partial<Options>) {
  const { createJsonLog } = await import('../report/json-log.ts');
  return { ...runtime, log: createJsonLog((line) => process.stderr.write(line), runtime.secrets, verbose) };
}

export const HANDLERS: Record<Command, Handler> = {
  async plan(path, options, runtime) {
    const request = { path, options, runtime };
    return report(await (await import('../commands/plan.ts')).plan(request), request);
  },

  async apply(path, options, runtime) {
    let wasShown = false;
    const confirm = (plan: Plan) => {
      showForConfirmation(runtime, plan);
      wasShown = true;
      return ask('Apply this plan?', runtime.stopping);
    };
    const request = { path, options, runtime, confirm: canAsk() && !options.yes ? confirm : undefined };
    const result = await (await import('../commands/apply.ts')).apply(request);
    return report(result, request, wasShown && process.stdout.isTTY);
  },

  async check(path, options, runtime) {
    const request = { path, options, runtime };
    return report(await (await import('../commands/check.ts')).check(request), request);
  },

  async status(_argument, options, runtime, names) {
    const result = await (await import('../commands/status/status.ts')).status(names, options, runtime);
    printApps(runtime, result, options);
    return appsExitStatus(result, options.detailedExitcode ?? false);
  },

  async rollout(_argument, options, runtime, appCharts) {
    // It reads the cluster too, so --epinio-url does not stand in for an empty kubeconfig.
    refuseEmpty(emptyVariables('rollout', runtime.env, options), {});
    async function confirm(waves: AppsReport) {
      showWaves(runtime, waves);
      return options.yes || !canAsk() || ask('Roll this out?', runtime.stopping);
    }
    const result = await (await import('../commands/rollout/rollout.ts')).rollout({
      appCharts,
      options,
      runtime,
      confirm,
    });
    printApps(runtime, result, options);
    return appsExitStatus(result, options.detailedExitcode ?? false);
  },

  async history(name, options, runtime) {
    const { history, historyLines } = await import('../commands/history.ts');
    const result = await history(name, options, runtime);
    if (options.format === 'json') printAs(runtime, result, renderJson);
    else printLines(runtime, [...historyLines(result), ...result.notes.map((note) => `Note: ${note}`)]);
    return 0;
  },

  async promote(_argument, options, runtime, names) {
    const request = { path: options.path ?? '.', options, runtime };
    if (options.resolve) {
      printLines(runtime, await (await import('../commands/promote/resolve.ts')).resolveLock(request, names));
      return 0;
    }
    const { promote } = await import('../commands/promote/promote.ts');
    const { promotionLines } = await import('../commands/promote/moves.ts');
    const promotion = await promote(request, names);
    for (const warning of promotion.warnings) {
      runtime.log.warn([describePlace(warning), warning.message].filter(Boolean).join(': '));
    }
    printLines(runtime, promotionLines(promotion));
    return promotion.moves.some(({ refusal }) => refusal) ? 1 : 0;
  },

  async package(path, options, runtime) {
    const { file, digest, warnings } = await (await import('../commands/package.ts')).packageChart({
      path,
      options,
      runtime,
    });
    for (const warning of warnings) runtime.log.warn(`${describePlace(warning)}: ${warning.message}`);
    printLines(runtime, [`Wrote ${file}, with the content digest ${digest}`]);
    return 0;
  },

  async render(name, options, runtime) {
    const { render } = await import('../commands/render.ts');
    const { renderDocuments } = await import('../report/documents.ts');
    printAs(runtime, await render({ path: options.path ?? '.', options, runtime }, name), renderDocuments);
    return 0;
  },

  async bump(path, options, runtime) {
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

  async docs(path, options, runtime) {
    const { docs } = await import('../commands/docs.ts');
    const { renderCatalogue } = await import('../report/catalogue.ts');
    printAs(runtime, await docs({ path, options, runtime }), renderCatalogue);
    return 0;
  },

  async init(name, options, runtime) {
    const workflow =
      options.workflow ??
      (canAsk() && (await ask('Also write a GitHub workflow that plans and applies?', runtime.stopping)));
    const { from } = options;
    const copy = from
      ? async () => (await import('../commands/init/copy.ts')).copyLiveChart(runtime, withDefaults(options), from, name)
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

  async import(folder, options, runtime) {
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

  async watch(url, options, runtime) {
    // Takes a URL with credentials off the command line, which other users of the machine can read.
    if (url.includes('@')) process.title = 'chartsync watch';
    return (await import('../commands/watch/watch.ts')).watch(url, options, await withJsonLog(runtime, options));
  },

  async setup(_argument, options, runtime) {
    const result = await (await import('../commands/setup/setup.ts')).setup({
      runtime,
      options,
      // This module is bundled into cli.js, and the server's files lie beside that.
      bundle: new URL('server/', import.meta.url),
      show: (lines) => printLines(runtime, lines),
      confirm: async () => options.yes || !canAsk() || ask('Install this?', runtime.stopping),
    });
    if ('manifests' in result) {
      process.stdout.write(result.manifests);
      return 0;
    }
    if ('isDeclined' in result) {
      printLines(runtime, ['Nothing was written.']);
      return 1;
    }
    const lines = result.checks.map(({ state, subject, fact, wayOut }) =>
      withWayOut(`${state.padEnd(9)}${subject}: ${fact}`, wayOut),
    );
    printLines(runtime, lines);
    return result.checks.some(({ state }) => state === 'failed') ? 1 : 0;
  },

  async serve(_argument, options, runtime) {
    const { serve } = await import('../commands/serve/serve.ts');
    const { loadContext } = await import('../clients/kube/kubeconfig.ts');
    const settled = withDefaults(options);
    return serve(settled, await withJsonLog(runtime, options), () => loadContext(runtime, settled));
  },
};
