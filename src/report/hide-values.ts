// Hides values in rendered objects and in messages about them: an AppChart's values, an app's settings and environment,
// and the data of Secrets.

import type { ChartAndSpec } from '../epinio/deploy.ts';
import { type Release, releaseName } from '../epinio/release.ts';
import type { KubeObject } from '../kube/objects.ts';
import { type Data, isMap, listAt, mapValues, textAt } from '../lib/data.ts';
import { lazy } from '../lib/memo.ts';
import { fromBase64 } from '../model/bytes.ts';
import type { Chart } from '../model/chart.ts';
import type { AppFacts } from '../model/evidence.ts';
import { pick } from '../model/records.ts';
import { escapeRegExp } from '../model/wording.ts';
import { buildVocabulary, HIDDEN, oneLine, splitWords } from './mask.ts';
import { type ObjectLine, printLine, toLines } from './object-lines.ts';

// An app's diff and findings

export interface Redactor {
  /** For a message that never holds a value. */
  maskAlways(text: string): string;
  /** For a message that holds values with `--show-values`. */
  maskUnlessShown(text: string): string;
  /** For the words of the API server, which can repeat anything that stands in the objects it was asked about. */
  maskServerMessage(text: string, about: unknown): string;
  /** Such as `Deployment (templates/app.yaml)`. Never holds a value. */
  name(object: KubeObject): string;
  kind(object: KubeObject): string;
  line(line: ObjectLine): string;
}

/** What the cluster showed of an app. It is never printed, with or without `--show-values`. */
interface AppEnvironment {
  /** The names of its environment variables. */
  variables: readonly string[];
  values: readonly string[];
}

/** What the charts render with no values and no settings, so its lines are safe to print for any app. */
interface NeutralRender {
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

type Redactors = (release: Release, values: readonly string[], confidential?: AppEnvironment) => Redactor;

export function createRedactors(
  sides: readonly ChartAndSpec[],
  neutral: NeutralRender,
  showValues: boolean,
  publicValues: readonly string[],
): Redactors {
  const names = sides.flatMap(({ spec }) => [...Object.keys(spec.values), ...Object.keys(spec.settings)]);
  const vocabulary = buildVocabulary(
    sides.map(({ chart }) => chart),
    [...names, ...publicValues, JSON.stringify(neutral.release)],
  );
  const placed = (line: ObjectLine, anonymize: (text: string) => string) =>
    `${line.path} ${printLine({ ...line, lead: '' }, anonymize)}`;
  const anonymizeNeutral = createAnonymizer(neutral.release, vocabulary.has);
  const neutralLines = neutral.objects.flatMap(({ kind, body }) => toLines(kind, body));
  const safeLines = new Set(neutralLines.map((line) => placed(line, anonymizeNeutral)));
  const safePaths = new Set(neutralLines.map(({ path }) => path));
  const safeKinds = new Set(neutral.objects.map(({ kind }) => kind));

  return (release, values, confidential) => {
    const settings = [...values, ...Object.values(release.userConfig).map(String)];
    const variables = confidential?.variables ?? [];
    const never = confidential ? [ANY_SECRET, ...confidential.values] : [];
    const isShown = (text: string) => showValues && settings.some((setting) => setting.includes(text));
    const anonymize = lazy(() => createAnonymizer(release, vocabulary.has));
    const mask = lazy(() => vocabulary.masker([...settings, ...never]));
    // The name of a variable can be made of the chart's own words.
    const privateNames = lazy(() => namePattern(variables.filter((name) => !vocabulary.has(name))));
    const withoutNames = (text: string, masked: (part: string) => string) =>
      text.split(privateNames()).map(masked).join(HIDDEN);
    const hide = (text: string) => withoutNames(anonymize()(text), mask());
    const maskAlways = (text: string) => oneLine(hide(text));
    const kind = (object: KubeObject) => (safeKinds.has(object.kind) ? object.kind : maskAlways(object.kind));

    const maskWithValuesShown = lazy(() => {
      const open = createAnonymizer(release, (text) => vocabulary.has(text) || isShown(text));
      const words = new Set(settings.flatMap(splitWords));
      const keep = vocabulary.masker(never, (word) => words.has(word));
      return (text: string) => withoutNames(open(text), keep);
    });

    function secretEntry(text: string, { path }: ObjectLine): string {
      if (!showValues) return HIDDEN;
      const content = path.startsWith('Secret.data.') ? fromBase64(text) : text;
      return !confidential || !maskWithValuesShown()(content).includes(HIDDEN) ? text : HIDDEN;
    }

    function line(shown: ObjectLine): string {
      const [, part] = VARIABLE.exec(shown.path) ?? [];
      const variable = shown.owners.slice(shown.owners.lastIndexOf('/') + 1);
      if (part && variables.includes(variable)) {
        const isPublic = part === 'name' && vocabulary.has(variable);
        return printLine(shown, (text, isKey) => (isKey || isPublic ? text : HIDDEN));
      }
      const isSafe = !shown.isSecret && (!showValues || confidential) && safeLines.has(placed(shown, anonymize()));
      if (isSafe) return printLine(shown, anonymize());
      const show = showValues ? maskWithValuesShown() : hide;
      return printLine(shown, (text, isKey) => {
        if (isKey) return safePaths.has(shown.path) ? anonymize()(text) : show(text);
        return shown.isSecret ? secretEntry(text, shown) : show(text);
      });
    }

    function maskServerMessage(text: string, about: unknown): string {
      const sent = new Set(splitWords(JSON.stringify(about).replace(/\\[nrt]/g, ' ')));
      const secrets = [...settings, ...never, ANY_SECRET];
      const isPartOfSecret = (word: string) =>
        word.length > 3 && secrets.some((each) => each.toLowerCase().includes(word));
      const isHarmless = (word: string) => PLAIN_WORD.test(word) && !sent.has(word) && !isPartOfSecret(word);
      return oneLine(withoutNames(anonymize()(text), vocabulary.masker(secrets, isHarmless)));
    }

    return {
      maskAlways,
      maskUnlessShown: (text) => (showValues ? oneLine(maskWithValuesShown()(text)) : maskAlways(text)),
      maskServerMessage,
      name: (object) => `${kind(object)} (${object.source})`,
      kind,
      line,
    };
  };
}

// An app's own names are replaced by placeholders, so that apps which change alike get the same text.

const HASH = /(?<![a-z0-9])(?:([a-z0-9-]{1,30})-)?((?=\d*[a-f])(?=[a-f]*\d)[a-f0-9]{8,})(?![a-z0-9])/g;

/** `isLiteral` tells text that stands in the chart. An app named `http` is not what a port of that name refers to. */
function createAnonymizer({ namespace, epinio }: Release, isLiteral: (text: string) => boolean) {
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

export function findConfidential(
  { release, data }: Pick<AppFacts, 'release' | 'data'>,
  lookedUp?: ReadonlySet<string>,
): AppEnvironment | undefined {
  if (!release && !data?.environment && !lookedUp) return undefined;
  const last = listAt(release?.values, 'epinio', 'env').map(
    (entry) => [textAt(entry, 'name'), textAt(entry, 'value')] as const,
  );
  const variables = [...last, ...Object.entries(data?.environment ?? {})];
  return {
    variables: variables.map(([name]) => name),
    values: [...variables.map(([, value]) => value), ...(lookedUp ?? [])],
  };
}

/**
 * The error of a real deploy quotes rendered objects, and with them the app's environment. So a word stays only if it is
 * the chart's own, or a plain word that is part of no value.
 */
export function createDeployErrorMask(chart: Chart, known: readonly string[]) {
  const vocabulary = buildVocabulary([chart], known);
  return (said: string, facts: Pick<AppFacts, 'release' | 'data'>, others: readonly string[]): string => {
    const { variables = [], values: environment = [] } = findConfidential(facts) ?? {};
    const values = [...environment, ...others];
    const secrets = [ANY_SECRET, ...values, ...values.map((value) => Buffer.from(value).toString('base64'))];
    const text = [...secrets, ...variables].join(' ').toLowerCase();
    const words = new Set(text.split(/[^a-z]+/));
    const isHarmless = (word: string) =>
      /^[a-z]+$/.test(word) && !(word.length > 3 ? text.includes(word) : words.has(word));
    return oneLine(vocabulary.masker(secrets, isHarmless)(said));
  };
}

// Whole objects, as `render` prints them

/** The keys that are no secret: those of `chartsync/public-values`, and the settings that the user has just typed. */
type PublicKeys = Record<'chartConfig' | 'userConfig', readonly string[]>;

export interface Hiding {
  secrets: string[];
  /** The release with `HIDDEN` for each secret. */
  shown: Release;
  /** Releases without the secrets. Whatever they render is safe to print. */
  decoys: Release[];
}

export function planHiding(release: Release, publicKeys: PublicKeys): Hiding {
  const parts = ['chartConfig', 'userConfig'] as const;
  const split = parts.map((part) => ({
    part,
    open: pick(release[part], (key) => publicKeys[part].includes(key)),
    secret: pick(release[part], (key) => !publicKeys[part].includes(key)),
  }));
  const replacedBy = (standIn?: string): Release => ({
    ...release,
    ...Object.fromEntries(
      split.map(({ part, open, secret }) => [part, { ...(standIn && mapValues(secret, () => standIn)), ...open }]),
    ),
  });
  const secrets = split.flatMap(({ secret }) => Object.values(secret).map(String));
  // A chart may insist on a value, or refuse one that it does not know.
  return { secrets, shown: replacedBy(HIDDEN), decoys: secrets.length > 0 ? [replacedBy(), replacedBy('hidden')] : [] };
}

/** Replaces each key, and each line of each scalar. `place` is the keys that lead to it. */
function mapTexts(value: unknown, place: string, change: (text: string, place: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, place, change));
  if (isMap(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item], index) => {
        const shown = change(key, `${place}:key`);
        // Two hidden keys must not become one.
        return [shown === key ? key : `${shown}-${index + 1}`, mapTexts(item, `${place}.${key}`, change)];
      }),
    );
  }
  const text = String(value);
  const shown = text
    .split('\n')
    .map((line) => change(line, place))
    .join('\n');
  return shown === text ? value : shown;
}

function withoutSecretData(body: Data): Data {
  const isData = (key: string) => body.kind === 'Secret' && (key === 'data' || key === 'stringData');
  return mapValues(body, (value, key) => (isData(key) && isMap(value) ? mapValues(value, () => HIDDEN) : value));
}

/** The objects come from the real values, so that each `if` goes the way that it would. `safe` came from the decoys. */
export function hideInObjects(objects: KubeObject[], safe: KubeObject[], mask: (text: string) => string): KubeObject[] {
  const seen = new Set<string>();
  for (const { kind, body } of safe) {
    mapTexts(body, kind, (text, place) => {
      seen.add(`${place}\0${text}`);
      return text;
    });
  }
  const show = (text: string, place: string) => (seen.has(`${place}\0${text}`) ? text : mask(text));
  return objects.map((object) => ({
    ...object,
    body: mapTexts(withoutSecretData(object.body), object.kind, show) as Data,
  }));
}
