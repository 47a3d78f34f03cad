// What may be printed of an app's rendered objects.

import type { Side } from '../epinio/deploy.ts';
import { type Release, releaseName } from '../epinio/release.ts';
import type { KubeObject } from '../kube/objects.ts';
import { fromBase64 } from '../lib/data.ts';
import { type Line, linesOf, printLine } from './object-lines.ts';
import { escapeRegExp, HIDDEN, oneLine, vocabularyOf, wordsOf } from './vocabulary.ts';

export interface Redactor {
  /** For a message that never holds a value. */
  quote(text: string): string;
  /** For a message that holds values with `--show-values`. */
  show(text: string): string;
  /** For the words of the API server, which can repeat anything that stands in the objects it was asked about. */
  prose(text: string, about: unknown): string;
  /** Such as `Deployment (templates/app.yaml)`. Never holds a value. */
  name(object: KubeObject): string;
  kind(object: KubeObject): string;
  line(line: Line): string;
}

/** What the cluster showed of an app. It is never printed, with or without `--show-values`. */
export interface Confidential {
  /** The names of its environment variables. */
  variables: readonly string[];
  values: readonly string[];
}

/** What the charts render with no values and no settings, so its lines are safe to print for any app. */
export interface Neutral {
  release: Release;
  objects: readonly KubeObject[];
}

/** With no secret to look for, a masker hides nothing. An old release can hold ones that nobody has named. */
const ANY_SECRET = 'chartsync0any0secret';
const PLAIN_WORD = /^([a-z]+|\d{1,5}(m|[kmgt]i)?|v\d\w*|u?int\d+)$/;
const VARIABLE = /\.env\.(name|value)$/;

/** A template may change the case of a name. One of a single word could then be any word of a message. */
function namePattern(names: readonly string[]): RegExp {
  const forms = names.flatMap((name) =>
    name.includes('_') ? [name, name.toLowerCase()].map(escapeRegExp) : [`(?<!\\w)${escapeRegExp(name)}(?!\\w)`],
  );
  return new RegExp(forms.sort((a, b) => b.length - a.length).join('|') || '(?!)');
}

function lazy<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

export type Redactors = (release: Release, values: readonly string[], confidential?: Confidential) => Redactor;

export function createRedactors(
  sides: readonly Side[],
  neutral: Neutral,
  showValues: boolean,
  publicValues: readonly string[],
): Redactors {
  const names = sides.flatMap(({ spec }) => [...Object.keys(spec.values), ...Object.keys(spec.settings)]);
  const vocabulary = vocabularyOf(
    sides.map(({ chart }) => chart),
    [...names, ...publicValues, JSON.stringify(neutral.release)],
  );
  const placed = (line: Line, general: (text: string) => string) =>
    `${line.path} ${printLine({ ...line, lead: '' }, general)}`;
  const generalNeutral = generalizer(neutral.release, vocabulary.has);
  const neutralLines = neutral.objects.flatMap(({ kind, body }) => linesOf(kind, body));
  const safeLines = new Set(neutralLines.map((line) => placed(line, generalNeutral)));
  const safePaths = new Set(neutralLines.map(({ path }) => path));
  const safeKinds = new Set(neutral.objects.map(({ kind }) => kind));

  return (release, values, confidential) => {
    const settings = [...values, ...Object.values(release.userConfig).map(String)];
    const variables = confidential?.variables ?? [];
    const never = confidential ? [ANY_SECRET, ...confidential.values] : [];
    const isShown = (text: string) => showValues && settings.some((setting) => setting.includes(text));
    const general = lazy(() => generalizer(release, vocabulary.has));
    const mask = lazy(() => vocabulary.masker([...settings, ...never]));
    // The name of a variable can be made of the chart's own words.
    const privateNames = lazy(() => namePattern(variables.filter((name) => !vocabulary.has(name))));
    const withoutNames = (text: string, masked: (part: string) => string) =>
      text.split(privateNames()).map(masked).join(HIDDEN);
    const hide = (text: string) => withoutNames(general()(text), mask());
    const quote = (text: string) => oneLine(hide(text));
    const kind = (object: KubeObject) => (safeKinds.has(object.kind) ? object.kind : quote(object.kind));

    const opener = lazy(() => {
      const open = generalizer(release, (text) => vocabulary.has(text) || isShown(text));
      const words = new Set(settings.flatMap(wordsOf));
      const keep = vocabulary.masker(never, (word) => words.has(word));
      return (text: string) => withoutNames(open(text), keep);
    });

    function secretEntry(text: string, { path }: Line): string {
      if (!showValues) return HIDDEN;
      const content = path.startsWith('Secret.data.') ? fromBase64(text) : text;
      return !confidential || !opener()(content).includes(HIDDEN) ? text : HIDDEN;
    }

    function line(shown: Line): string {
      const [, part] = VARIABLE.exec(shown.path) ?? [];
      const variable = shown.owners.slice(shown.owners.lastIndexOf('/') + 1);
      if (part && variables.includes(variable)) {
        const isPublic = part === 'name' && vocabulary.has(variable);
        return printLine(shown, (text, isKey) => (isKey || isPublic ? text : HIDDEN));
      }
      const isSafe = !shown.isSecret && (!showValues || confidential) && safeLines.has(placed(shown, general()));
      if (isSafe) return printLine(shown, general());
      const show = showValues ? opener() : hide;
      return printLine(shown, (text, isKey) => {
        if (isKey) return safePaths.has(shown.path) ? general()(text) : show(text);
        return shown.isSecret ? secretEntry(text, shown) : show(text);
      });
    }

    function prose(text: string, about: unknown): string {
      const sent = new Set(wordsOf(JSON.stringify(about).replace(/\\[nrt]/g, ' ')));
      const secrets = [...settings, ...never, ANY_SECRET];
      const isPartOfSecret = (word: string) =>
        word.length > 3 && secrets.some((each) => each.toLowerCase().includes(word));
      const isHarmless = (word: string) => PLAIN_WORD.test(word) && !sent.has(word) && !isPartOfSecret(word);
      return oneLine(withoutNames(general()(text), vocabulary.masker(secrets, isHarmless)));
    }

    return {
      quote,
      show: (text) => (showValues ? oneLine(opener()(text)) : quote(text)),
      prose,
      name: (object) => `${kind(object)} (${object.source})`,
      kind,
      line,
    };
  };
}

// An app's own names give way to placeholders, so that apps which change alike get the same text.

const HASH = /(?<![a-z0-9])(?:([a-z0-9-]{1,30})-)?((?=\d*[a-f])(?=[a-f]*\d)[a-f0-9]{8,})(?![a-z0-9])/g;

/** `isLiteral` tells text that stands in the chart. An app named `http` is not what a port of that name refers to. */
export function generalizer({ namespace, epinio }: Release, isLiteral: (text: string) => boolean) {
  const { appName, routes } = epinio;
  const named: [string, string][] = [
    ...routes.flatMap(({ id, domain, path }): [string, string][] => [
      [id, '<route>'],
      [domain, '<domain>'],
      [path, '<path>'],
    ]),
    [namespace, '<namespace>'],
    [appName, '<app>'],
    [releaseName(appName), '<release>'],
  ];
  const placeholders = new Map(named.filter(([name]) => /\w/.test(name) && !isLiteral(name)));
  const forms = [...placeholders.keys()]
    .sort((a, b) => b.length - a.length)
    .map((name) => `${name.startsWith('/') ? '' : '(?<![A-Za-z0-9])'}${escapeRegExp(name)}(?![A-Za-z0-9])`);
  const names = new RegExp(forms.join('|') || '(?!)', 'g');
  const stem = appName.replace(/[^a-z0-9-]/g, '').slice(0, 12);

  /** Epinio's charts name an object by a cut-off text that starts with the app's name, and that text's hash. */
  function withoutHash(found: string, prefix: string | undefined, hash: string): string {
    if (isLiteral(hash) || placeholders.has(found) || placeholders.has(hash)) return found;
    if (prefix === undefined) return '<hash>';
    const start = prefix.indexOf(stem, prefix.startsWith(`r${stem}`) ? 1 : 0);
    return `${start < 0 ? prefix : `${prefix.slice(0, start)}<name>`}-<hash>`;
  }

  return (text: string) => text.replace(HASH, withoutHash).replace(names, (name) => placeholders.get(name) ?? name);
}
