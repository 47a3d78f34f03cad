import { parseVersion } from '../lib/version-range.ts';
import {
  DIRECTIVES,
  HELM_RELEASE_ANNOTATION,
  isMarkAnnotation,
  isTrue,
  LAST_APPLIED_ANNOTATION,
  MANAGED_BY_LABEL,
  MARK_ANNOTATIONS,
  splitList,
} from '../model/annotations.ts';
import { IN_USE_POLICIES, type InUsePolicy, isAppChartName, NAME_RULE } from '../model/appchart.ts';
import { withWayOut } from '../model/problem.ts';
import { pick } from '../model/records.ts';
import { RULE_IDS } from '../model/rule-ids.ts';
import { suggest } from '../model/wording.ts';
import type { Report, SpecDocument } from './spec-schema.ts';

const LABEL_TEXT = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;

export interface SpecMetadata {
  name: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  chartPath?: string;
  inUse?: InUsePolicy;
  keep: boolean;
  breakingVersion?: string;
  skippedRules: string[];
  ignoredValues?: string[];
  publicValues?: string[];
}

function isKey(key: string): boolean {
  const [name = '', prefix, ...more] = key.split('/').reverse();
  return LABEL_TEXT.test(name) && more.length === 0 && (prefix === undefined || isAppChartName(prefix));
}

function checkKeys(labels: Record<string, string>, annotations: Record<string, string>, report: Report): void {
  const shape = 'at most 63 letters, digits, ".", "_" and "-", starting and ending with a letter or digit';
  const directives = Object.values<string>(DIRECTIVES);
  for (const [field, entries] of Object.entries({ labels, annotations })) {
    for (const [key, value] of Object.entries(entries)) {
      const refuse = (message: string) => report(['metadata', field, key], 'metadata', message);
      if (key === HELM_RELEASE_ANNOTATION || (key === MANAGED_BY_LABEL && value === 'Helm')) {
        refuse(withWayOut(`${key} would mark the AppChart as a Helm release's`, 'remove it'));
      } else if (/^chartsync[/.]/i.test(key) && field === 'labels' && directives.includes(key)) {
        refuse(withWayOut(`${key} is an annotation`, 'move it under metadata.annotations'));
      } else if (/^chartsync[/.]/i.test(key) && field === 'annotations' && !directives.includes(key)) {
        refuse(withWayOut(`chartsync knows no annotation ${key}`, suggest(key, directives)));
      } else if (!isKey(key)) {
        refuse(withWayOut(`Kubernetes refuses the key "${key}"`, `after an optional DOMAIN/ it takes ${shape}`));
      } else if (field === 'labels' && value && !LABEL_TEXT.test(value)) {
        refuse(withWayOut(`Kubernetes refuses the value of the label ${key}`, `it takes ${shape}`));
      }
    }
  }
}

export function readSpecMetadata(metadata: SpecDocument['metadata'], namespace: string, report: Report): SpecMetadata {
  const { name, labels = {} } = metadata;
  if (!isAppChartName(name))
    report(['metadata', 'name'], 'name', withWayOut(`"${name}" cannot name an AppChart`, NAME_RULE));
  if (metadata.namespace && metadata.namespace !== namespace) {
    const advice = `remove this line, or pass --namespace ${metadata.namespace}`;
    report(
      ['metadata', 'namespace'],
      'namespace',
      withWayOut(`Epinio's namespace is ${namespace}, not ${metadata.namespace}`, advice),
    );
  }
  // A spec copied from the cluster still has the marks. In any other, chartsync/environment is a slip for the plural.
  const { annotations = {} } = metadata;
  const isSlip = (key: string) => key === MARK_ANNOTATIONS.environment && !annotations[MARK_ANNOTATIONS.format];
  const written = pick<string>(
    annotations,
    (key) => (!isMarkAnnotation(key) || isSlip(key)) && key !== LAST_APPLIED_ANNOTATION,
  );
  checkKeys(labels, written, report);

  const checkChoice = (key: string, word: string | undefined, choices: readonly string[]) => {
    if (word === undefined || choices.includes(word)) return;
    report(
      ['metadata', 'annotations', key],
      'metadata',
      withWayOut(`${key} cannot be "${word}"`, suggest(word, choices)),
    );
  };
  const listOf = (key: string) => (written[key] ? splitList(written[key]) : undefined);
  const skippedRules = listOf(DIRECTIVES.skipRules) ?? [];
  for (const rule of skippedRules) checkChoice(DIRECTIVES.skipRules, rule, RULE_IDS);
  checkChoice(DIRECTIVES.inUse, written[DIRECTIVES.inUse], IN_USE_POLICIES);
  checkChoice(DIRECTIVES.keep, written[DIRECTIVES.keep]?.toLowerCase(), ['true', 'false', 'yes', 'no']);
  const breakingVersion = written[DIRECTIVES.allowBreaking];
  if (breakingVersion !== undefined && !parseVersion(breakingVersion)) {
    const message = withWayOut(
      `${DIRECTIVES.allowBreaking} takes the one chart version that may break apps`,
      'write one such as 2.0.0',
    );
    report(['metadata', 'annotations', DIRECTIVES.allowBreaking], 'metadata', message);
  }
  return {
    name,
    labels,
    // `keep` has to outlive the spec, so it goes to the AppChart.
    annotations: pick(written, (key) => key === DIRECTIVES.keep || !key.startsWith('chartsync/')),
    chartPath: written[DIRECTIVES.chart],
    inUse: IN_USE_POLICIES.find((policy) => policy === written[DIRECTIVES.inUse]),
    keep: isTrue(written[DIRECTIVES.keep]),
    breakingVersion,
    skippedRules,
    ignoredValues: listOf(DIRECTIVES.ignoreValues),
    publicValues: listOf(DIRECTIVES.publicValues),
  };
}
