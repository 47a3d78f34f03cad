// A live AppChart and its chart, under a new name.
import { join, posix } from 'node:path';
import { withField } from '../../chart/metadata.ts';
import { openRemoteCharts } from '../../clients/chart-hosts/downloads.ts';
import { closing } from '../../lib/async.ts';
import { pathExists } from '../../lib/paths.ts';
import type { LiveAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { problemsOf, UserError, withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Installation } from '../../model/target.ts';
import { suggest } from '../../model/wording.ts';
import type { Options } from '../../options/table.ts';
import { assertShowsValues } from '../../targets/epinio/refusal.ts';
import { openTarget } from '../../targets/open.ts';
import { keysToWithhold, pushedLayout, specText, toFolderFiles } from '../import/files.ts';
import { isServerPath, loadLiveChart } from '../shared/live-chart.ts';

function findLive({ appCharts }: Installation, name: string): LiveAppChart {
  const live = appCharts.find((each) => each.name === name);
  if (live) return live;
  const names = appCharts.map((each) => each.name);
  const advice = names.length > 0 ? suggest(name, names) : 'it has none, so check the options that choose it';
  throw new UserError(`the target has no AppChart ${name}`, advice);
}

/** Helm knows a template file by a path that starts with the chart's name. Names in `define` are free, and stay. */
function renamed({ metadata, files }: Chart, name: string): Chart {
  const edit = withField(files, (each) => each.name, name);
  if (!edit) throw new UserError('the name in its Chart.yaml is not written plainly, so it cannot be replaced');
  const oldPath = `"${metadata.name}/templates/`;
  const copies = [...files].map(([path, bytes]): [string, Buffer] =>
    path.startsWith('templates/') && bytes.includes(oldPath)
      ? [path, Buffer.from(bytes.toString().replaceAll(oldPath, `"${name}/templates/`))]
      : [path, bytes],
  );
  return { metadata: { ...metadata, name }, files: new Map(copies).set(edit.file, edit.bytes) };
}

/** The files of `charts/NAME`, by their paths from the working directory. */
export async function copyLiveChart(runtime: Runtime, options: Options, from: string, name: string) {
  const isOccupied = (path: string) => pathExists(join(runtime.cwd, path));
  if (isOccupied(`charts/${name}`)) {
    throw new UserError(`charts/${name} already exists, so nothing was written`, 'choose another name');
  }
  await using target = closing(await openTarget(runtime, options));
  await using remote = closing(openRemoteCharts(runtime, options));
  const installation = await target.observe();
  assertShowsValues(target, installation);
  const live = findLive(installation, from);
  const chart = await loadLiveChart({ target, installation, remote }, live)
    .then((original) => renamed(original, name))
    .catch((thrown) => {
      const causes = problemsOf(thrown, 'init').map(({ message }) => message);
      throw new UserError(`cannot copy the AppChart ${from}: ${causes.join('\n')}`);
    });

  const withheld = keysToWithhold(live, options.showValues);
  const warnings = [
    isServerPath(live.spec) &&
      `${from} points at a file on Epinio's server, so the chart was taken from an app's Helm release`,
    withheld.length > 0 &&
      withWayOut(
        `the spec has a placeholder for each value that looks like a credential (${withheld.join(', ')})`,
        'replace it before you apply, such as with "", and then set the real value on the target. --show-values copies every value',
      ),
    installation.appCharts.some((each) => each.name === name) &&
      withWayOut(`the target already has an AppChart ${name}`, 'plan shows whether this one can take its place'),
  ];
  for (const warning of warnings) if (warning) runtime.log.warn(warning);

  const { path, specFile, chartFolder = path } = pushedLayout(name, chart, isOccupied);
  // The labels, annotations and marks belong to the original.
  const copy = { ...live, name, labels: {}, annotations: {}, marks: undefined };
  const files = [...toFolderFiles(chart)].map(([file, bytes]) => [`${chartFolder}/${file}`, bytes] as const);
  const spec = specText(copy, { hasChart: true, chartPath: posix.relative(path, chartFolder), withheld });
  return new Map<string, string | Buffer>([...files, [specFile, spec]]);
}
