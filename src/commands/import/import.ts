import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import { chartDigest } from '../../chart/digest.ts';
import { openRemoteCharts } from '../../clients/chart-hosts/downloads.ts';
import { closing } from '../../lib/async.ts';
import { pathExists, sourcePath } from '../../lib/paths.ts';
import { createFiles } from '../../lib/write-files.ts';
import { describeDeletion, isAppChartName, type LiveAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { FIRST_WITH_PUSH, isKnownOlder } from '../../model/epinio-version.ts';
import { isPushed, repositoryName, splitChartReference } from '../../model/location.ts';
import { canonicalOwner } from '../../model/ownership.ts';
import { describePlace, problemsOf, UserError, withWayOut } from '../../model/problem.ts';
import { byText } from '../../model/records.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Installation, Target } from '../../model/target.ts';
import type { Options } from '../../options/table.ts';
import { holdsChart } from '../../repository/files.ts';
import { locateRepository } from '../../repository/locate.ts';
import { scan } from '../../scan/scan.ts';
import { assertShowsValues } from '../../targets/epinio/refusal.ts';
import { openTarget } from '../../targets/open.ts';
import { type WorkflowOptions, workflowFiles } from '../init/workflow.ts';
import { isServerPath, type LiveChartContext, loadLiveChart, pullPushed } from '../shared/live-chart.ts';
import { holdsCredential } from './credentials.ts';
import {
  chooseBaseNames,
  externalLayout,
  findDeclaredName,
  keysToWithhold,
  type Layout,
  pushedLayout,
  specText,
  toFolderFiles,
} from './files.ts';

/** Without a `chart`, the AppChart is imported as the external one that it is. */
interface Unpacked {
  chart?: Chart;
  hasFailed?: boolean;
  /** Apps use it, so the plan needs `--in-use update`. */
  movesApps?: boolean;
  /** Its plan is blocked until the chart server works. */
  needsSetup?: boolean;
  warnings: string[];
}

/** Undefined for a chart in a Helm repository or a registry, which has a home and versions there. */
async function unpackTarball(site: LiveChartContext, live: LiveAppChart): Promise<Unpacked | undefined> {
  if (live.spec.helmRepo) return undefined;
  const movesApps = site.installation.apps.some(({ chart }) => chart === live.name);
  const { epinioVersion, chartServers } = site.installation;
  const needsSetup =
    isKnownOlder(epinioVersion, FIRST_WITH_PUSH) && (chartServers?.faults.has(chartServers.url) ?? true);
  const warnings = [
    needsSetup &&
      withWayOut(`Epinio ${epinioVersion} gets a chart folder from the chart server`, 'run chartsync setup first'),
    isServerPath(live.spec) &&
      "its helmChart is a file on Epinio's server, so the chart was taken from an app's Helm release",
  ].filter((warning) => warning !== false);
  try {
    return { chart: await loadLiveChart(site, live), movesApps, needsSetup, warnings };
  } catch (thrown) {
    const causes = problemsOf(thrown, 'import').map(({ message }) => message);
    const next = withWayOut(
      'the spec still points at the tarball',
      'to try again, delete the spec and import once more',
    );
    return { hasFailed: true, warnings: [...causes, next] };
  }
}

interface ImportContext {
  root: string;
  target: Target;
  registry: Installation['registry'];
  /** By the AppChart's name. */
  stems: ReadonlyMap<string, string>;
  showValues: boolean;
  /** With `--unpack`. */
  unpack?(live: LiveAppChart): Promise<Unpacked | undefined>;
}

interface WrittenAppChart extends Pick<Unpacked, 'movesApps' | 'needsSetup'> {
  path: string;
  /** The keys of the values for which the spec has a placeholder. */
  withheld: string[];
  /** Of the chart, if one was written. */
  digest?: string;
  warnings: string[];
  /** Its tarball was asked for, and could not be had. */
  isNotUnpacked?: boolean;
}

function warningsAbout({ marks, spec }: LiveAppChart, isPushedChart: boolean, chart: Chart | undefined): string[] {
  const { version } = splitChartReference(spec.helmChart);
  return [
    marks?.owner &&
      withWayOut(`it belongs to ${canonicalOwner(marks.owner)}`, 'from another repository, --adopt takes it over'),
    isPushedChart &&
      !chart &&
      withWayOut(
        "Epinio's API cannot download charts, so the spec only points at the stored one",
        'import with a kubeconfig to get its files',
      ),
    isPushedChart &&
      chart &&
      chart.metadata.version !== version &&
      `the chart stored as ${version} says that it is ${chart.metadata.version}, and will be pushed as that`,
    [...(chart?.files.keys() ?? [])].some((path) => posix.basename(path) === '.gitignore') &&
      withWayOut('the chart has a .gitignore, which may hide some of its files', 'add the folder with git add --force'),
  ].filter((warning): warning is string => Boolean(warning));
}

/** What the AppChart becomes, by paths from the folder that is imported to. */
function buildFiles({ specFile, chartFolder }: Layout, text: string, chart?: Chart): Map<string, Buffer> {
  const chartFiles = chart ? [...toFolderFiles(chart)] : [];
  return new Map(chartFiles.map(([file, bytes]) => [`${chartFolder}/${file}`, bytes])).set(specFile, Buffer.from(text));
}

/** Whether all that lies at `path` is as this import would write it, as after one that was stopped. */
function holdsOnly(root: string, path: string, files: Map<string, Buffer>): boolean {
  const full = join(root, path);
  const stats = lstatSync(full);
  if (stats.isDirectory()) return readdirSync(full).every((name) => holdsOnly(root, `${path}/${name}`, files));
  return stats.isFile() && files.get(path)?.equals(readFileSync(full)) === true;
}

/** Writes all of one AppChart, or nothing. */
async function importOne(
  { root, target, registry, stems, showValues, unpack }: ImportContext,
  live: LiveAppChart,
): Promise<WrittenAppChart> {
  const { name, spec } = live;
  if (!isAppChartName(name)) throw new UserError('that is not the name of an AppChart');
  if (!spec.helmChart) throw new UserError('it has no helmChart, so no app can use it', 'give it one, or delete it');
  if ('unknown' in registry && splitChartReference(spec.helmChart).chart === repositoryName(name)) {
    throw new UserError(registry.unknown);
  }
  const pushed = 'url' in registry && isPushed(registry.url, name, spec);
  const unpacked = pushed ? undefined : await unpack?.(live);
  const chart = pushed && target.name.kind !== 'epinio' ? await pullPushed(target, name, spec) : unpacked?.chart;
  if (!chart && !showValues && [spec.helmChart, spec.helmRepo].some(holdsCredential)) {
    const unpackIt = spec.helmRepo || unpack ? '' : '--unpack writes its chart in place of the URL, and ';
    throw new UserError('its location holds a credential', `${unpackIt}--show-values writes it as it is`);
  }
  const withheld = keysToWithhold(live, showValues);

  const stem = stems.get(name) ?? name;
  const isOccupied = (path: string) =>
    pathExists(join(root, path)) || [...stems.values()].some((other) => path === `charts/${other}`);
  const layout = chart ? pushedLayout(stem, chart, isOccupied) : externalLayout(stem);
  const { path, chartFolder } = layout;
  const chartPath = chartFolder && posix.relative(path, chartFolder);
  const form = {
    hasChart: Boolean(chart),
    chartPath,
    versionOf: findDeclaredName(live, unpacked?.chart?.metadata.version),
  };
  const files = buildFiles(layout, specText(live, { ...form, withheld }), chart);
  // An earlier import may have written the same AppChart in the other form.
  const places = unpacked ? [path, externalLayout(stem).path, `charts/${stem}`] : [path];
  const taken = places.find((place) => pathExists(join(root, place)) && !holdsOnly(root, place, files));
  if (taken) throw new UserError(`${taken} exists, and is not overwritten`, 'move it away to import this AppChart');
  createFiles(root, new Map([...files].filter(([file]) => !pathExists(join(root, file)))));
  return {
    path,
    withheld,
    digest: chart && chartDigest(chart),
    warnings: [...(unpacked?.warnings ?? []), ...warningsAbout(live, pushed, chart)],
    movesApps: unpacked?.movesApps,
    needsSetup: unpacked?.needsSetup,
    isNotUnpacked: unpacked?.hasFailed,
  };
}

/** A stored chart holds its dependencies, so none has to be fetched. */
const NO_DOWNLOADS = { dependency: () => Promise.reject(new UserError('the stored chart does not hold it')) };

/** Scans the folder as `plan` will. The result tells what would keep one import from being adopted as it is. */
async function readBack(
  root: string,
  options: Options,
): Promise<(name: string, written: WrittenAppChart) => Promise<string[]>> {
  const repository = locateRepository(root, root);
  const { appCharts, problems } = await scan(repository, { ...options, allowEmpty: true }, NO_DOWNLOADS);
  const declared = new Map(appCharts.map((appChart) => [appChart.name, appChart]));
  return async (name, { path, digest }) => {
    const place = sourcePath(repository.root, `${repository.directory}/${path}`);
    const errors = problems
      .filter(({ severity, rule }) => severity === 'error' || rule === 'location-credentials')
      .filter(({ file = '' }) => file === place || file.startsWith(`${place}/`))
      .map((problem) => `${describePlace(problem)}: ${problem.message}`);
    const chart = declared.get(name)?.chart;
    if (errors.length > 0 || (chart && digest ? await chart.withDigest(digest) : !chart && !digest)) return errors;
    return [
      withWayOut(
        'the folder does not package to the stored chart, often because of a rule in its .helmignore',
        'plan names the files',
      ),
    ];
  };
}

interface ImportResult extends Partial<Pick<WrittenAppChart, 'withheld' | 'movesApps' | 'needsSetup'>> {
  name: string;
  outcome: 'written' | 'not unpacked' | 'left out' | 'failed';
  /** The path that was written, or the reason. */
  detail: string;
  warnings: string[];
}

async function importAll(root: string, target: Target, options: Options, runtime: Runtime): Promise<ImportResult[]> {
  const installation = await target.observe();
  const { appCharts, registry } = installation;
  assertShowsValues(target, installation);
  await using remote = closing(openRemoteCharts(runtime, options));
  const unpack = options.unpack
    ? (live: LiveAppChart) => unpackTarball({ target, installation, remote }, live)
    : undefined;
  const importing = {
    root,
    target,
    registry,
    stems: chooseBaseNames(appCharts),
    showValues: options.showValues,
    unpack,
  };
  const results: ImportResult[] = [];
  const written = new Map<string, WrittenAppChart>();
  for (const live of appCharts.toSorted(byText(({ name }) => name))) {
    runtime.stopping.throwIfAborted();
    runtime.log.progress('Importing', results.length, appCharts.length);
    if (live.untouchable || live.awaitedFinalizers) {
      const detail = live.untouchable?.fact ?? describeDeletion(live.awaitedFinalizers ?? []);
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
        withheld: one.withheld,
        movesApps: one.movesApps,
        needsSetup: one.needsSetup,
      });
    } catch (thrown) {
      const messages = problemsOf(thrown, 'import').map(({ message }) => message);
      results.push({ name: live.name, outcome: 'failed', detail: messages.join('\n'), warnings: [] });
    }
  }
  if (written.size === 0) return results;
  const findFaults = await readBack(root, options);
  return Promise.all(
    results.map(async (result) => {
      const one = written.get(result.name);
      return one ? { ...result, warnings: [...one.warnings, ...(await findFaults(result.name, one))] } : result;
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
export async function importInstallation(folder: string, options: Options, runtime: Runtime): Promise<ImportResult[]> {
  const root = resolve(runtime.cwd, folder);
  if (statSync(root, { throwIfNoEntry: false })?.isFile()) throw new UserError(`${folder} is a file`, 'give a folder');
  if (holdsChart(root)) {
    throw new UserError(`${folder} is a chart, so the imported charts would be its subcharts`, 'give another folder');
  }
  // To plan, a directory that is not there yet is an empty target.
  if (options.targetDir && !existsSync(resolve(runtime.cwd, options.targetDir))) {
    throw new UserError(`--target-dir ${options.targetDir} does not exist`, 'give a folder that apply has written');
  }
  await using target = closing(await openTarget(runtime, options));
  return await importAll(root, target, options, runtime);
}
