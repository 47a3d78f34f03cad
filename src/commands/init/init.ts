import { join } from 'node:path';
import deployment from '../../../examples/charts/app-common/templates/_deployment.tpl?raw';
import epinio from '../../../examples/charts/app-common/templates/_epinio.tpl?raw';
import ingress from '../../../examples/charts/app-common/templates/_ingress.tpl?raw';
import scheduling from '../../../examples/charts/app-common/templates/_scheduling.tpl?raw';
import service from '../../../examples/charts/app-common/templates/_service.tpl?raw';
import values from '../../../examples/charts/web/values.yaml?raw';
import { ancestors, isInside, pathExists, sourcePath } from '../../lib/paths.ts';
import { createFiles } from '../../lib/write-files.ts';
import { API_VERSION, isAppChartName } from '../../model/appchart.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { holdsChart } from '../../repository/files.ts';
import { findRoot, type WorkflowOptions, workflowFiles } from './workflow.ts';

/** Helm's template names are global: under the library's, the copies would override it if it were added later. */
function renamed(template: string): string {
  return template.replaceAll('app-common.', 'app.');
}

/** Makes an ordinary template of a file that is one `define`, by dropping its first and last lines. */
function unwrapped(template: string): string {
  return renamed(`${template.trimEnd().split('\n').slice(1, -1).join('\n')}\n`);
}

function chartFile(name: string): string {
  return `apiVersion: v2
name: "${name}"
description: An application chart for Epinio
type: application
# Raise this with each change to the chart.
version: 0.1.0
`;
}

function specFile(name: string): string {
  return `apiVersion: ${API_VERSION}
kind: AppChart
metadata:
  name: "${name}"
spec:
  shortDescription: Web application
  description: A Deployment, a Service, and an Ingress for each route
  # What developers may set on their app. The chart finds it, typed, under userConfig.
  settings:
    appListeningPort:
      type: integer
      minimum: "1"
      maximum: "65535"
  # What the operator fixes for all apps. The chart finds it, as strings, under chartConfig.
  values: {}
`;
}

/** A chart with no dependencies, by path. Its templates are the example library's, so that they are written once. */
function starterFiles(name: string): Record<string, string> {
  return {
    'Chart.yaml': chartFile(name),
    'appchart.yaml': specFile(name),
    'values.yaml': values,
    'templates/deployment.yaml': unwrapped(deployment),
    'templates/service.yaml': unwrapped(service),
    'templates/ingress.yaml': unwrapped(ingress),
    'templates/_epinio.tpl': renamed(epinio),
    'templates/_scheduling.tpl': renamed(scheduling),
  };
}

/** Leaves room for `-VERSION` and for a registry's address within the limits of names and repositories. */
const MAX_NAME_LENGTH = 63;

function assertUsable(name: string): void {
  const quoted = JSON.stringify(name.slice(0, MAX_NAME_LENGTH + 1));
  if (name.length > MAX_NAME_LENGTH) {
    throw new UserError(`the name that starts ${quoted} has more than ${MAX_NAME_LENGTH} characters`, 'shorten it');
  }
  if (!isAppChartName(name)) {
    throw new UserError(
      `${quoted} cannot name an AppChart`,
      'use a-z and 0-9, with - or . between them, as in my-web-app',
    );
  }
}

interface InitOptions extends WorkflowOptions {
  name: string;
  workflow: boolean;
  /** Gives the files to start from, by their paths from the working directory. By default the starter's. */
  copy?(): Promise<Map<string, string | Buffer>>;
}

/** Starts the chart `charts/NAME` and its spec. Returns the files written, relative to the working directory. */
export async function init(runtime: Runtime, { name, workflow, copy, ...options }: InitOptions): Promise<string[]> {
  assertUsable(name);
  const root = findRoot(runtime, runtime.cwd);
  const chart = ancestors(join(runtime.cwd, 'charts')).find((folder) => isInside(root, folder) && holdsChart(folder));
  if (chart) {
    const which = chart === runtime.cwd ? 'this folder' : sourcePath(runtime.cwd, chart);
    throw new UserError(`${which} is a chart, so charts/${name} would be a part of it`, 'run init outside it');
  }
  const files: Map<string, string | Buffer> =
    (await copy?.()) ??
    new Map(Object.entries(starterFiles(name)).map(([file, text]) => [`charts/${name}/${file}`, text]));
  const taken = [...files.keys()].find((file) => pathExists(join(runtime.cwd, file)));
  if (taken) throw new UserError(`${taken} already exists, so nothing was written`, 'choose another name');
  if (workflow) for (const [file, text] of await workflowFiles(runtime, runtime.cwd, options)) files.set(file, text);
  createFiles(runtime.cwd, files);
  return [...files.keys()];
}
