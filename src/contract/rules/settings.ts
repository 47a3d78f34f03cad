// The templates' text only names suspects. Where Helm is at hand, a render decides.
import type { Chart } from '../../model/chart.ts';
import { type Action, actionsOf } from '../../render/templates.ts';
import { escapeRegExp } from '../../render/vocabulary.ts';
import { chartFinding, type Finding } from '../../validate/finding.ts';

export interface SettingUse {
  /** The settings that templates read by name, with the first place of each. */
  named: Map<string, Action>;
  /** Names that may be settings, such as fields inside `with .Values.userConfig`. */
  possible: Map<string, Action>;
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
  const note = (map: Map<string, Action>, names: string[], action: Action) => {
    for (const name of names) if (!map.has(name)) map.set(name, action);
  };
  let variables: string[] = [];
  let depth = 0;
  let path = '';
  for (const action of actionsOf(chart)) {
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

export function unread(name: string): Finding {
  const message = {
    fact: `the setting ${name} has no effect`,
    advice: `read .Values.userConfig.${name}, or remove it from the spec`,
  };
  return chartFinding('setting-unread', message);
}

export function undeclared(name: string, { path, line }: Action): Finding {
  const message = {
    fact: `userConfig.${name} is read, but no app can set it`,
    advice: 'declare it under spec.settings',
  };
  return chartFinding('setting-undeclared', message, path, line);
}

/** Without Helm: only what the text shows beyond doubt. */
export function* checkSettingsText(use: SettingUse, declared: readonly string[]): Iterable<Finding> {
  if (!use.isOpaque) yield* declared.filter((name) => !use.named.has(name)).map(unread);
  for (const [name, action] of use.named) {
    if (!declared.includes(name) && action.path.startsWith('templates/')) yield undeclared(name, action);
  }
}
