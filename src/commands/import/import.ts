import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { openRemoteCharts } from '../../clients/chart-hosts/open.ts';
import { closing } from '../../lib/closing.ts';
import { createFiles } from '../../lib/write-files.ts';
import { describeDeletion, type LiveAppChart } from '../../model/appchart.ts';
import { isKnownOlder } from '../../model/epinio-version.ts';
import { problemsOf, UserError } from '../../model/problem.ts';
import { byText } from '../../model/records.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Target } from '../../model/target.ts';
import type { Options } from '../../options/table.ts';
import { holdsChart } from '../../repository/files.ts';
import { FIRST_WITH_WRITES } from '../../targets/epinio/refusal.ts';
import { openTarget } from '../../targets/open.ts';
import { type WorkflowOptions, workflowFiles } from '../init/workflow.ts';
import { importOne, type Written } from './import-one.ts';
import { stemsOf } from './layout.ts';
import { readBack } from './read-back.ts';
import { unpackTarball } from './unpack.ts';

export interface Imported extends Pick<Written, 'movesApps' | 'needsSetup'> {
  name: string;
  outcome: 'written' | 'not unpacked' | 'left out' | 'failed';
  /** The path that was written, or the reason. */
  detail: string;
  warnings: string[];
}

async function importAll(root: string, target: Target, options: Options, runtime: Runtime): Promise<Imported[]> {
  const installation = await target.observe();
  const { appCharts, registry, epinioVersion } = installation;
  if (target.name.kind === 'epinio' && isKnownOlder(epinioVersion, FIRST_WITH_WRITES)) {
    throw new UserError(`the API of Epinio ${epinioVersion} does not show spec.values; import with a kubeconfig`);
  }
  await using remote = closing(openRemoteCharts(runtime, options));
  const unpack = options.unpack
    ? (live: LiveAppChart) => unpackTarball({ target, installation, remote }, live)
    : undefined;
  const importing = { root, target, registry, stems: stemsOf(appCharts), unpack };
  const results: Imported[] = [];
  const written = new Map<string, Written>();
  for (const live of appCharts.toSorted(byText(({ name }) => name))) {
    runtime.stopping.throwIfAborted();
    runtime.log.progress('Importing', results.length, appCharts.length);
    if (live.untouchable || live.awaitedFinalizers) {
      const detail = live.untouchable ? `it ${live.untouchable}` : describeDeletion(live.awaitedFinalizers ?? []);
      results.push({ name: live.name, outcome: 'left out', detail, warnings: [] });
      continue;
    }
    try {
      const one = await importOne(importing, live);
      written.set(live.name, one);
      results.push({
        name: live.name,
        outcome: one.isNotUnpacked ? 'not unpacked' : 'written',
        detail: one.path,
        warnings: one.warnings,
        movesApps: one.movesApps,
        needsSetup: one.needsSetup,
      });
    } catch (thrown) {
      const messages = problemsOf(thrown, 'import').map(({ message }) => message);
      results.push({ name: live.name, outcome: 'failed', detail: messages.join('; '), warnings: [] });
    }
  }
  if (written.size === 0) return results;
  const faultsOf = await readBack(root, options);
  return Promise.all(
    results.map(async (result) => {
      const one = written.get(result.name);
      return one ? { ...result, warnings: [...one.warnings, ...(await faultsOf(result.name, one))] } : result;
    }),
  );
}

/** Returns the files written, relative to the working directory. */
export async function writeWorkflow(folder: string, options: WorkflowOptions, runtime: Runtime): Promise<string[]> {
  const files = await workflowFiles(runtime, resolve(runtime.cwd, folder), options);
  createFiles(runtime.cwd, files);
  return [...files.keys()];
}

/** Writes the target's AppCharts below `folder`. One that fails does not stop the others. */
export async function importInstallation(folder: string, options: Options, runtime: Runtime): Promise<Imported[]> {
  const root = resolve(runtime.cwd, folder);
  if (statSync(root, { throwIfNoEntry: false })?.isFile()) throw new UserError(`${folder} is a file; give a folder`);
  if (holdsChart(root)) {
    throw new UserError(`${folder} is a chart, so the imported charts would be its subcharts; give another folder`);
  }
  // To plan, a directory that is not there yet is an empty target.
  if (options.targetDir && !existsSync(resolve(runtime.cwd, options.targetDir))) {
    throw new UserError(`--target-dir ${options.targetDir} does not exist; give a folder that apply has written`);
  }
  await using target = closing(await openTarget(runtime, options));
  return await importAll(root, target, options, runtime);
}
