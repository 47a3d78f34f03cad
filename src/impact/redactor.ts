// What may be printed of an app's rendered objects.

import type { KubeObject } from '../render/manifest.ts';
import type { Release } from '../render/release.ts';
import { HIDDEN, oneLine, vocabularyOf } from '../render/vocabulary.ts';
import { NEUTRAL, type Side } from './deploys.ts';
import { type Line, linesOf, printLine } from './lines.ts';
import { generalizer } from './placeholders.ts';

export interface Redactor {
  /** For a message that never holds a value. */
  quote(text: string): string;
  /** For a message that holds values with `--show-values`. */
  show(text: string): string;
  /** Such as `Deployment (templates/app.yaml)`. Never holds a value. */
  name(object: KubeObject): string;
  kind(object: KubeObject): string;
  line(line: Line): string;
}

/** `neutral` is what the charts render with no values and no settings, so its lines are safe to print for any app. */
export function createRedactors(sides: readonly Side[], neutral: readonly KubeObject[], showValues: boolean) {
  const names = sides.flatMap(({ spec }) => [...Object.keys(spec.values), ...Object.keys(spec.settings)]);
  const vocabulary = vocabularyOf(
    sides.map(({ chart }) => chart),
    [...names, JSON.stringify(NEUTRAL)],
  );
  const placed = (line: Line, general: (text: string) => string) =>
    `${line.path} ${printLine({ ...line, lead: '' }, general)}`;
  const generalNeutral = generalizer(NEUTRAL, vocabulary.has);
  const neutralLines = neutral.flatMap(({ kind, body }) => linesOf(kind, body));
  const safeLines = new Set(neutralLines.map((line) => placed(line, generalNeutral)));
  const safePaths = new Set(neutralLines.map(({ path }) => path));
  const safeKinds = new Set(neutral.map(({ kind }) => kind));

  return (release: Release, values: readonly string[]): Redactor => {
    const secrets = [...values, ...Object.values(release.userConfig).map(String)];
    const isShown = (text: string) => showValues && secrets.some((secret) => secret.includes(text));
    const general = generalizer(release, vocabulary.has);
    const open = showValues ? generalizer(release, (text) => vocabulary.has(text) || isShown(text)) : undefined;
    const mask = vocabulary.masker(secrets);
    const hide = (text: string) => mask(general(text));
    const quote = (text: string) => oneLine(hide(text));
    const kind = (object: KubeObject) => (safeKinds.has(object.kind) ? object.kind : quote(object.kind));

    function line(shown: Line): string {
      if (open) return printLine(shown, (text) => (shown.isSecret ? text : open(text)));
      if (!shown.isSecret && safeLines.has(placed(shown, general))) return printLine(shown, general);
      return printLine(shown, (text, isKey) => {
        if (isKey) return safePaths.has(shown.path) ? general(text) : hide(text);
        return shown.isSecret ? HIDDEN : hide(text);
      });
    }

    return {
      quote,
      show: open ? (text) => oneLine(open(text)) : quote,
      name: (object) => `${kind(object)} (${object.source})`,
      kind,
      line,
    };
  };
}
