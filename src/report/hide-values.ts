// The one place where values are hidden: an AppChart's, an app's settings and environment, and rendered Secrets.
// A template can turn a secret into any text, so text is not searched for secrets alone:
// it may be shown when each of its words is known to come from somewhere else.

import type { Side } from '../epinio/deploy.ts';
import { type Release, releaseName } from '../epinio/release.ts';
import type { KubeObject } from '../kube/objects.ts';
import { type Data, fromBase64, isMap, listAt, mapValues, textAt } from '../lib/data.ts';
import { escapeRegExp } from '../lib/escape.ts';
import type { Chart } from '../model/chart.ts';
import type { AppFacts } from '../model/evidence.ts';
import { pick } from '../model/records.ts';
import { linesOf, type ObjectLine, printLine } from './object-lines.ts';

export const HIDDEN = '(hidden)';

const MAX_FILE_BYTES = 512 * 1024;
const MAX_MESSAGE_LENGTH = 400;
/** A shorter secret is looked for as a word of its own only: `1` is no part of `v1`. */
const MIN_SUBSTRING_LENGTH = 6;
const MIN_PART_LENGTH = 3;

const WORD = /\d{1,3}(?:,\d{3})+|[\p{L}\p{N}]+/gu;
/** Whole runs are hidden, since base64 has signs in it. The line of a YAML error and our placeholders are kept. */
const RUN = /(: line \d+:|<(?:app|namespace|release|route|domain|path|name|hash)>)|[\p{L}\p{N}+/=]+(?:,\d{3})*/gu;

/** What Helm, Go's templates and the YAML and schema libraries say in their errors, and our own placeholders. */
const MESSAGE_WORDS = `a additional alias aliases allowed an anchor and any api apiversion are args argument arguments
array associated at bad be block bool boolean by call calling can cannot character characters chart charts colon command
comparison compatible const constraint contain contains context converting could current decoding declared defined
dependencies deprecated did directory divide document does don either empty end enum eof equal error escape evaluate
evaluating executing expected extension fail failed false field file find float64 following for found from function
given go got greater has have helm icon illegal in include incompatible indentation index indicator int int64 integer
interface into invalid is items iterate its json key kind kubernetes kubeversion length less line list manifest map mapping
match matchexpressions matchlabels maximum maxlength meet metadata minimum minlength missing must name nested nil no node
non not null number object of on one only operand or out output over parse parsing pattern pointer properties property
quoted range reference required requires runtime s scalar scanning schema selector semver sequence should slice
specifications start stream string struct t tab template templates than that the this to token tpl true type types
unable unclosed undefined unexpected unknown unmarshal unmarshaling unterminated untyped url usable valid value values
variable version violates want was which while with wrong yaml yml zero differs each deploy epinio 4`;

interface Vocabulary {
  /** Whether the charts' own files hold this text, and not just as part of a longer word. */
  has(text: string): boolean;
  /**
   * Gives the way to rid text of the secrets, and of any word that could be made from one.
   * `isHarmless` names further words that may be shown, in lower case.
   */
  masker(secrets: readonly string[], isHarmless?: (word: string) => boolean): (text: string) => string;
}

/** Text from Helm or from a render, fit for a message. Mask it first: a secret that is cut off is not recognised. */
export function oneLine(text: string): string {
  const line = text.replace(/\s+/g, ' ');
  return line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH)}...` : line;
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(WORD) ?? [];
}

/** As `urlquery` writes it. Its escapes are numbers, which could pass for the chart's own. */
function queryEscaped(text: string): string {
  const percents = (char: string) => Buffer.from(char).toString('hex').replace(/../g, '%$&');
  return text.replace(/[^\w .~-]/gu, percents).replaceAll(' ', '+');
}

function formOf(line: string): string {
  const form = escapeRegExp(line.slice(0, 200)).replace(/\s+/g, '\\s+');
  if (line.length >= MIN_SUBSTRING_LENGTH || /^[^\p{L}\p{N}]+$|%/u.test(line)) return form;
  // A number may get a unit, as in 512Mi, but is no part of a version.
  if (/^[\d.]+$/.test(line)) return `(?<![a-z0-9]|\\d\\.)${form}(?!\\.?\\d)`;
  return `(?<![a-z0-9])${form}(?![a-z0-9])`;
}

/** Matches each line of each secret, in any letter case. */
function secretPattern(secrets: readonly string[]): RegExp {
  const lines = secrets.flatMap((secret) => secret.split('\n')).map((line) => line.trim());
  const wordy = lines.filter((line) => /[\p{L}\p{N}]/u.test(line) || line.length >= MIN_SUBSTRING_LENGTH);
  // A few signs are a secret as a whole value, and not as a line of one. One sign is more likely a separator or a path.
  const signs = secrets.map((secret) => secret.trim()).filter((secret) => /^[^\p{L}\p{N}]{2,}$/u.test(secret));
  const escaped = secrets.map(queryEscaped).filter((form, index) => form !== secrets[index]);
  const forms = [...new Set([...wordy, ...signs, ...escaped])].sort((a, b) => b.length - a.length).map(formOf);
  return new RegExp(forms.join('|') || '(?!)', 'gi');
}

/** `others` is more text that is no secret, such as the names of settings. */
function vocabularyOf(charts: readonly Chart[], others: readonly string[]): Vocabulary {
  const files = charts
    .flatMap((chart) => [...chart.files])
    .map(([path, bytes]) => (bytes.length > MAX_FILE_BYTES || bytes.includes(0) ? path : `${path} ${bytes}`))
    .join('\n');
  let words: Set<string> | undefined;

  function isKnown(word: string): boolean {
    words ??= new Set([MESSAGE_WORDS, ...others, files].flatMap(wordsOf));
    return words.has(word);
  }

  function masker(secrets: readonly string[], isHarmless = (_word: string) => false): (text: string) => string {
    if (secrets.length === 0) return (text) => text;
    const pattern = secretPattern(secrets);
    // A template may change the signs between a secret's words.
    const parts = new Set(secrets.flatMap(wordsOf).filter((word) => word.length >= MIN_PART_LENGTH));
    const isSafe = (run: string) =>
      wordsOf(run).every((word) => (isKnown(word) || isHarmless(word)) && !parts.has(word));
    return (text) =>
      text
        .split(pattern)
        .map((part) => part.replace(RUN, (run, ours) => (ours || isSafe(run) ? run : HIDDEN)))
        .join(HIDDEN)
        .replace(/\(hidden\)([^\p{L}\p{N}]{0,3}\(hidden\))+/gu, HIDDEN);
  }

  function has(text: string): boolean {
    const isEdge = (index: number) => !/[A-Za-z0-9]/.test(files[index] ?? '');
    for (let at = files.indexOf(text); at >= 0 && at < files.length; at = files.indexOf(text, at + 1)) {
      if (isEdge(at - 1) && isEdge(at + text.length)) return true;
    }
    return false;
  }

  return { has, masker };
}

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
  const placed = (line: ObjectLine, general: (text: string) => string) =>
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
    const maskAlways = (text: string) => oneLine(hide(text));
    const kind = (object: KubeObject) => (safeKinds.has(object.kind) ? object.kind : maskAlways(object.kind));

    const opener = lazy(() => {
      const open = generalizer(release, (text) => vocabulary.has(text) || isShown(text));
      const words = new Set(settings.flatMap(wordsOf));
      const keep = vocabulary.masker(never, (word) => words.has(word));
      return (text: string) => withoutNames(open(text), keep);
    });

    function secretEntry(text: string, { path }: ObjectLine): string {
      if (!showValues) return HIDDEN;
      const content = path.startsWith('Secret.data.') ? fromBase64(text) : text;
      return !confidential || !opener()(content).includes(HIDDEN) ? text : HIDDEN;
    }

    function line(shown: ObjectLine): string {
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

    function maskServerMessage(text: string, about: unknown): string {
      const sent = new Set(wordsOf(JSON.stringify(about).replace(/\\[nrt]/g, ' ')));
      const secrets = [...settings, ...never, ANY_SECRET];
      const isPartOfSecret = (word: string) =>
        word.length > 3 && secrets.some((each) => each.toLowerCase().includes(word));
      const isHarmless = (word: string) => PLAIN_WORD.test(word) && !sent.has(word) && !isPartOfSecret(word);
      return oneLine(withoutNames(general()(text), vocabulary.masker(secrets, isHarmless)));
    }

    return {
      maskAlways,
      maskUnlessShown: (text) => (showValues ? oneLine(opener()(text)) : maskAlways(text)),
      maskServerMessage,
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

export function findConfidential(
  { release, data }: Pick<AppFacts, 'release' | 'data'>,
  lookedUp?: ReadonlySet<string>,
): Confidential | undefined {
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
  const vocabulary = vocabularyOf([chart], known);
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
export type PublicKeys = Record<'chartConfig' | 'userConfig', readonly string[]>;

export interface Hiding {
  secrets: string[];
  /** The release with `HIDDEN` for each secret. */
  shown: Release;
  /** Releases without the secrets. Whatever they render is safe to print. */
  decoys: Release[];
}

export function hidingOf(release: Release, publicKeys: PublicKeys): Hiding {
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

/** Gives the way to a message without `secrets`, and without any word that is neither the chart's nor in `known`. */
export function createMask(
  chart: Chart,
  secrets: readonly string[],
  known: readonly string[],
): (text: string) => string {
  return vocabularyOf([chart], known).masker(secrets);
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
export function hideIn(objects: KubeObject[], safe: KubeObject[], mask: (text: string) => string): KubeObject[] {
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
