// Epinio deploys with the library of Helm 3.19, against a real cluster. These edits of a chart make `helm template`,
// of any version, give what that would.

import type { Capabilities } from '../kube/capabilities.ts';
import { mergeValues, readDefaults } from '../kube/chart-values.ts';
import { asYaml } from '../kube/objects.ts';
import { type Data, isMap } from '../lib/data.ts';
import { type Chart, withFiles } from '../model/chart.ts';
import { parseActions, rewriteCode } from './templates.ts';

const HELM_4_ONLY =
  /(?<![.$\w])(?:mustTo(?:Yaml|Toml|Duration)|duration(?:(?:Milli|Micro|Nano)seconds|Seconds|Minutes|Hours|Days|Weeks|RoundTo|TruncateTo))\b/;
/** Makes a function's name one that no Helm has. */
const UNDEFINED = '_NotInHelm3';

const capability = (field: string) => new RegExp(`(?<![\\w$.)])[\\w$.]*\\.Capabilities\\.${field}\\b`);

export function forHelm319(original: Chart, { kubeVersion, kubeMinor, apiVersions }: Capabilities): Chart {
  let chart = rewriteCode(original, HELM_4_ONLY, (name) => `${name}${UNDEFINED}`) ?? original;
  // `and` still evaluates the original, so that it fails where the dot is not the root.
  const answer = (field: string, text: string) =>
    rewriteCode(chart, capability(field), (code) => `(and ${code} ${JSON.stringify(text)})`) ?? chart;
  chart = answer('HelmVersion\\.Version', 'v3.19');
  // Helm 3 drops a suffix such as `-eks-1` from --kube-version, although version ranges turn on it.
  if (kubeVersion.includes('-')) chart = answer('KubeVersion\\.(?:Git)?Version', kubeVersion.replace(/^v?/, 'v'));
  // EKS says `34+`, which `int` reads as 0.
  if (kubeMinor && !/^\d+$/.test(kubeMinor)) chart = answer('KubeVersion\\.Minor', kubeMinor);

  // --api-versions only adds to a list that holds every beta API that Kubernetes ever had.
  const served = '(include "chartsync.served" "" | fromJson)';
  const asking = rewriteCode(
    chart,
    capability('APIVersions\\.Has'),
    (code) => `hasKey (and ${code.slice(0, -4)} ${served})`,
  );
  if (!asking) return chart;
  const list = JSON.stringify(Object.fromEntries(apiVersions.map((name) => [name, true])));
  return withFiles(asking, [['templates/_chartsync-served.tpl', `{{ define "chartsync.served" }}${list}{{ end }}`]]);
}

/** Helm's message about a chart from `forHelm319`, in terms of the original. */
export function inOriginalTerms(cause: string): string {
  return cause.replace(`${UNDEFINED}" not defined`, `" not defined in Epinio's Helm, only in Helm 4`);
}

/** The values that are null, and the others. */
function splitNulls(values: Data): { nulls: Data; others: Data } {
  const [nulls, others]: [[string, unknown][], [string, unknown][]] = [[], []];
  for (const [key, value] of Object.entries(values)) {
    const inner = isMap(value) ? splitNulls(value) : undefined;
    if (value === null) nulls.push([key, null]);
    else others.push([key, inner?.others ?? value]);
    if (inner && Object.keys(inner.nulls).length > 0) nulls.push([key, inner.nulls]);
  }
  return { nulls: Object.fromEntries(nulls), others: Object.fromEntries(others) };
}

/** Helm 3.19 keeps the nulls of values.yaml. Later versions drop them, but keep a null that is passed in. */
export function withNullDefaults(chart: Chart, values: object): [Chart, unknown] {
  const { nulls, others } = splitNulls(readDefaults(chart.files) ?? {});
  if (Object.keys(nulls).length === 0) return [chart, values];
  return [withFiles(chart, [['values.yaml', asYaml(others)]]), mergeValues(nulls, { ...values })];
}

/** The API versions that the chart asks the cluster about by name. */
export function askedApis(chart: Chart): string[] {
  const questions = parseActions(chart).filter(({ text }) => /APIVersions\.Has/i.test(text));
  return [...new Set(questions.flatMap(({ text }) => text.match(/(?<=")[a-z0-9.-]+\/v\d\w*(?=[/"])/g) ?? []))];
}
