import { join } from 'node:path';
import { ancestors, isInside, isTaken, sourcePath } from '../../lib/paths.ts';
import { createFiles } from '../../lib/write-files.ts';
import { isAppChartName } from '../../model/appchart.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { holdsChart } from '../../repository/files.ts';
import { starterFiles } from './starter.ts';
import { findRoot, type WorkflowOptions, workflowFiles } from './workflow.ts';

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

export interface Starting extends WorkflowOptions {
  name: string;
  workflow: boolean;
  /** Gives the files to start from, by their paths from the working directory. By default the starter's. */
  copy?(): Promise<Map<string, string | Buffer>>;
}

/** Starts the chart `charts/NAME` and its spec. Returns the files written, relative to the working directory. */
export async function init(runtime: Runtime, { name, workflow, copy, ...options }: Starting): Promise<string[]> {
  assertUsable(name);
  const root = findRoot(runtime, runtime.cwd);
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
  if (workflow) for (const [file, text] of await workflowFiles(runtime, runtime.cwd, options)) files.set(file, text);
  createFiles(runtime.cwd, files);
  return [...files.keys()];
}
