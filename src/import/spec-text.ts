import { dump } from 'js-yaml';
import { DIRECTIVES, LAST_APPLIED_ANNOTATION, MANAGED_BY_LABEL } from '../model/annotations.ts';
import { API_VERSION, type AppChartSpec, type LiveAppChart } from '../model/appchart.ts';
import { pick } from '../model/records.ts';
import { sparseSpec } from '../targets/appchart-resource.ts';

/** Set by Epinio or by the tools that applied the object. They stay on it, as all that others add does. */
function isNoise(key: string): boolean {
  return (
    [LAST_APPLIED_ANNOTATION, MANAGED_BY_LABEL, 'epinio.io/area'].includes(key) ||
    /(^|\.)(argoproj\.io|fluxcd\.io|cattle\.io)\//.test(key)
  );
}

export function specText(live: LiveAppChart, spec: AppChartSpec): string {
  const keep = live.marks?.keep ? { [DIRECTIVES.keep]: 'true' } : {};
  const entries = {
    labels: pick(live.labels, (key) => !isNoise(key)),
    annotations: {
      ...keep,
      ...pick(live.annotations, (key) => !isNoise(key) && (key === DIRECTIVES.keep || !key.startsWith('chartsync/'))),
    },
  };
  const metadata = { name: live.name, ...pick(entries, (_, map) => Object.keys(map).length > 0) };
  return dump(
    { apiVersion: API_VERSION, kind: 'AppChart', metadata, spec: sparseSpec(spec) },
    { lineWidth: -1, noRefs: true },
  );
}
