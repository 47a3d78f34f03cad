import deployment from '../../../examples/charts/app-common/templates/_deployment.tpl?raw';
import epinio from '../../../examples/charts/app-common/templates/_epinio.tpl?raw';
import ingress from '../../../examples/charts/app-common/templates/_ingress.tpl?raw';
import scheduling from '../../../examples/charts/app-common/templates/_scheduling.tpl?raw';
import service from '../../../examples/charts/app-common/templates/_service.tpl?raw';
import values from '../../../examples/charts/web/values.yaml?raw';
import { API_VERSION } from '../../model/appchart.ts';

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
export function starterFiles(name: string): Record<string, string> {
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
