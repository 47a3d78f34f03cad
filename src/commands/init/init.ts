import { existsSync } from 'node:fs';
import { join } from 'node:path';
import workflowText from '../../../examples/workflows/plan-and-apply.yml?raw';
import { ancestors, isInside, isTaken, sourcePath } from '../../lib/paths.ts';
import { createFiles } from '../../lib/write-files.ts';
import { isAppChartName } from '../../model/appchart.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { holdsChart } from '../../repository/files.ts';
import { starterFiles } from './starter.ts';

const WORKFLOW = '.github/workflows/chartsync.yml';

/** Leaves room for `-VERSION` and for a registry's address within the limits of names and repositories. */
const MAX_NAME_LENGTH = 63;

function assertUsable(name: string): void {
  const quoted = JSON.stringify(name.slice(0, MAX_NAME_LENGTH + 1));
  if (name.length > MAX_NAME_LENGTH) {
    throw new UserError(`the name that starts ${quoted} has more than ${MAX_NAME_LENGTH} characters; shorten it`);
  }
  if (!isAppChartName(name)) {
    throw new UserError(
      `${quoted} cannot name an AppChart; use a-z and 0-9, with - or . between them, as in my-web-app`,
    );
  }
}

export interface Starting {
  name: string;
  workflow: boolean;
  /** Gives the files to start from, by their paths from the working directory. By default the starter's. */
  copy?(): Promise<Map<string, string | Buffer>>;
}

/** Starts the chart `charts/NAME` and its spec. Returns the files written, relative to the working directory. */
export async function init(runtime: Runtime, { name, workflow, copy }: Starting): Promise<string[]> {
  assertUsable(name);
  const root = ancestors(runtime.cwd).find((folder) => existsSync(join(folder, '.git'))) ?? runtime.cwd;
  const chart = ancestors(join(runtime.cwd, 'charts')).find((folder) => isInside(root, folder) && holdsChart(folder));
  if (chart) {
    const which = chart === runtime.cwd ? 'this folder' : sourcePath(runtime.cwd, chart);
    throw new UserError(`${which} is a chart, so charts/${name} would be a part of it; run init outside it`);
  }
  const files: Map<string, string | Buffer> =
    (await copy?.()) ??
    new Map(Object.entries(starterFiles(name)).map(([file, text]) => [`charts/${name}/${file}`, text]));
  const taken = [...files.keys()].find((file) => isTaken(join(runtime.cwd, file)));
  if (taken) throw new UserError(`${taken} already exists, so nothing was written; choose another name`);

  // GitHub reads workflows at the repository's root only.
  const workflowFile = sourcePath(runtime.cwd, join(root, WORKFLOW));
  if (workflow && isTaken(join(root, WORKFLOW))) runtime.log.info(`${workflowFile} exists and is left as it is`);
  else if (workflow) files.set(workflowFile, workflowText);
  createFiles(runtime.cwd, files);
  return [...files.keys()];
}
