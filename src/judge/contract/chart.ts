// Rules about the chart as a whole.
import { gzipSync } from 'node:zlib';
import type { Release } from '../../epinio/release.ts';
import { parseActions, type TemplateAction } from '../../helm/templates.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { chartViolation, type Quote, type Violation } from '../../kube/violation.ts';
import type { Workload } from '../../kube/workload.ts';
import { mentions } from '../../lib/data.ts';
import { MIB } from '../../model/bytes.ts';
import type { Chart } from '../../model/chart.ts';
import { escapeRegExp } from '../../model/wording.ts';

/** Helm keeps the chart's own files and the rendered objects in one Secret, as base64 of gzipped JSON. */
export function* checkReleaseSize({ chart, objects }: RenderedSample): Iterable<Violation> {
  const files = [...chart.files].filter(([path]) => !path.startsWith('charts/'));
  const stored = files.map(([path, bytes]) => bytes.toString(path === 'values.yaml' ? 'utf8' : 'base64'));
  const release = JSON.stringify([stored, objects.map(({ body }) => body)]);
  const fits = (bytes: number) => (bytes * 4) / 3 <= MIB;
  if (fits(Buffer.byteLength(release)) || fits(gzipSync(release).length)) return;
  const [largest] = files.sort(([, a], [, b]) => b.length - a.length)[0] ?? [];
  const fact = 'the release does not fit the Secret of 1 MiB that Helm stores it in';
  yield chartViolation('release-size', { fact, advice: `shrink ${largest}, or list it in .helmignore` });
}

export const NOT_FOR_EPINIO = chartViolation('epinio-values', {
  fact: 'this chart never reads .Values.epinio, so it cannot run an app',
  advice: 'leave it out with --ignore, or start an application chart with chartsync init',
});

/** A packed subchart can read the values unseen, which the app's image in the output would show. */
export function ignoresEpinio({ chart, objects, release }: RenderedSample): boolean {
  const bodies = objects.map(({ body }) => body);
  if (mentions(bodies, release.epinio.imageURL)) return false;
  return !parseActions(chart).some(({ text }) => /(?<![\w-])epinio(?![\w-]|\.io)/.test(text));
}

/** What one release rendered. */
export interface RenderedSample {
  chart: Chart;
  release: Release;
  objects: readonly KubeObject[];
  main: Workload | undefined;
  quote: Quote;
}

export type Rule = (sample: RenderedSample) => Iterable<Violation>;

// The templates' text only names suspects. Where Helm is at hand, a render decides.

interface SettingUse {
  /** The settings that templates read by name, with the first place of each. */
  named: Map<string, TemplateAction>;
  /** Names that may be settings, such as fields inside `with .Values.userConfig`. */
  possible: Map<string, TemplateAction>;
  /** The map is also used as a whole, or passed on. */
  isOpaque: boolean;
}

function namesIn(text: string, map: string): string[] {
  const forms = [
    `${map}(?:\\s*\\|\\s*default [^)]*\\)?)?\\)*\\.(\\w+)`,
    `\\b(?:index|get|hasKey)\\s[^"]*${map}"?(?:\\s*\\|\\s*default [^)"]*)?\\)*\\s+"([^"]+)"`,
    `\\b(?:dig|pluck)\\s+"([^"]+)"[^|]*${map}`,
  ];
  return [...text.matchAll(new RegExp(forms.join('|'), 'g'))].map((match) => match.slice(1).join(''));
}

export function settingUse(chart: Chart): SettingUse {
  const use: SettingUse = { named: new Map(), possible: new Map(), isOpaque: false };
  const note = (map: Map<string, TemplateAction>, names: string[], action: TemplateAction) => {
    for (const name of names) if (!map.has(name)) map.set(name, action);
  };
  let variables: string[] = [];
  let depth = 0;
  let path = '';
  for (const action of parseActions(chart)) {
    const { text } = action;
    if (action.path !== path) [variables, depth, path] = [[], 0, action.path];
    const direct = namesIn(text, '\\buserConfig');
    note(use.named, direct, action);
    for (const variable of variables) note(use.possible, namesIn(text, `${escapeRegExp(variable)}\\b`), action);
    if (depth > 0) {
      const fields = [...text.matchAll(/(?<![\w$)\]])\.(\w+)/g)].map(([, name = '']) => name);
      note(use.possible, [...fields, ...namesIn(text, '(?<=\\s)\\.')], action);
      depth += Number(/^\{\{-?\s*(if|with|range|block)\b/.test(text)) - Number(/^\{\{-?\s*end\b/.test(text));
    }
    if (direct.length > 0 || !text.includes('userConfig')) continue;
    use.isOpaque = true;
    variables.push(...(/(\$\w+)\s*:?=/.exec(text)?.slice(1) ?? []));
    if (depth === 0 && /^\{\{-?\s*with\b/.test(text)) depth = 1;
  }
  return use;
}

export function unread(name: string): Violation {
  const message = {
    fact: `the setting ${name} has no effect`,
    advice: `read .Values.userConfig.${name}, or remove it from the spec`,
  };
  return chartViolation('setting-unread', message);
}

export function undeclared(name: string, { path, line }: TemplateAction): Violation {
  const message = {
    fact: `userConfig.${name} is read, but no app can set it`,
    advice: 'declare it under spec.settings',
  };
  return chartViolation('setting-undeclared', message, path, line);
}

/** Without Helm: only what the text shows beyond doubt. */
export function* checkSettingsText(use: SettingUse, declared: readonly string[]): Iterable<Violation> {
  if (!use.isOpaque) yield* declared.filter((name) => !use.named.has(name)).map(unread);
  for (const [name, action] of use.named) {
    if (!declared.includes(name) && action.path.startsWith('templates/')) yield undeclared(name, action);
  }
}
