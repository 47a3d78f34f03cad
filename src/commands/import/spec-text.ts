import { dump } from 'js-yaml';
import { DIRECTIVES, LAST_APPLIED_ANNOTATION, MANAGED_BY_LABEL } from '../../model/annotations.ts';
import { API_VERSION, type LiveAppChart } from '../../model/appchart.ts';
import { own, pick } from '../../model/records.ts';
import { sparseSpec } from '../../targets/appchart-resource.ts';

export interface SpecForm {
  /** Leaves the location out. */
  hasChart: boolean;
  /** The chart's folder, when the spec is not in it. */
  chartPath?: string;
  /** The name that the `versioned` policy made the live one from. */
  versionOf?: string;
}

/** Set by Epinio or by the tools that applied the object. They stay on it, as all that others add does. */
function isNoise(key: string): boolean {
  return (
    [LAST_APPLIED_ANNOTATION, MANAGED_BY_LABEL, 'epinio.io/area'].includes(key) ||
    /(^|\.)(argoproj\.io|fluxcd\.io|cattle\.io|k14s\.io)\//.test(key)
  );
}

export function specText(live: LiveAppChart, { hasChart, chartPath, versionOf }: SpecForm): string {
  const entries = {
    labels: pick(live.labels, (key) => !isNoise(key)),
    annotations: {
      ...(chartPath && { [DIRECTIVES.chart]: chartPath }),
      ...(versionOf && { [DIRECTIVES.inUse]: 'versioned' }),
      ...(live.marks?.keep && { [DIRECTIVES.keep]: 'true' }),
      ...pick(live.annotations, (key) => key === DIRECTIVES.keep || !(isNoise(key) || /^chartsync[/.]/i.test(key))),
    },
  };
  const metadata = { name: versionOf ?? live.name, ...pick(entries, (_, map) => Object.keys(map).length > 0) };
  const settings = Object.fromEntries(
    Object.entries(live.spec.settings).map(([name, setting]) => [
      name,
      { ...setting, ...own(live.settingNotes ?? {}, name) },
    ]),
  );
  const spec = sparseSpec({ ...live.spec, settings, ...(hasChart && { helmChart: '', helmRepo: '' }) });
  return dump({ apiVersion: API_VERSION, kind: 'AppChart', metadata, spec }, { lineWidth: -1, noRefs: true });
}
