// Hides secrets in text. A template can turn a secret into any other text, so searching for the secrets is not enough.
// A word is shown only if it is known to come from somewhere else, such as the chart's own files.

import type { Chart } from '../model/chart.ts';
import { escapeRegExp } from '../model/wording.ts';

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
   * Gives a function that hides the secrets in a text, and any word that could be made from one.
   * `isHarmless` names further words that may be shown, in lower case.
   */
  masker(secrets: readonly string[], isHarmless?: (word: string) => boolean): (text: string) => string;
}

/** Text from Helm or from a render, fit for a message. Mask it first: a secret that is cut off is not recognised. */
export function oneLine(text: string): string {
  const line = text.replace(/\s+/g, ' ');
  return line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH)}...` : line;
}

export function splitWords(text: string): string[] {
  return text.toLowerCase().match(WORD) ?? [];
}

/** As `urlquery` writes it. Its escapes are numbers, which could pass for the chart's own. */
function queryEscaped(text: string): string {
  const percents = (char: string) => Buffer.from(char).toString('hex').replace(/../g, '%$&');
  return text.replace(/[^\w .~-]/gu, percents).replaceAll(' ', '+');
}

function toPattern(line: string): string {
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
  const forms = [...new Set([...wordy, ...signs, ...escaped])].sort((a, b) => b.length - a.length).map(toPattern);
  return new RegExp(forms.join('|') || '(?!)', 'gi');
}

/** `others` is more text that is no secret, such as the names of settings. */
export function buildVocabulary(charts: readonly Chart[], others: readonly string[]): Vocabulary {
  const files = charts
    .flatMap((chart) => [...chart.files])
    .map(([path, bytes]) => (bytes.length > MAX_FILE_BYTES || bytes.includes(0) ? path : `${path} ${bytes}`))
    .join('\n');
  let words: Set<string> | undefined;

  function isKnown(word: string): boolean {
    words ??= new Set([MESSAGE_WORDS, ...others, files].flatMap(splitWords));
    return words.has(word);
  }

  function masker(secrets: readonly string[], isHarmless = (_word: string) => false): (text: string) => string {
    if (secrets.length === 0) return (text) => text;
    const pattern = secretPattern(secrets);
    // A template may change the signs between a secret's words.
    const parts = new Set(secrets.flatMap(splitWords).filter((word) => word.length >= MIN_PART_LENGTH));
    const isSafe = (run: string) =>
      splitWords(run).every((word) => (isKnown(word) || isHarmless(word)) && !parts.has(word));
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

/** Gives a function that hides `secrets` in a message, and any word that is neither the chart's nor in `known`. */
export function createMask(
  chart: Chart,
  secrets: readonly string[],
  known: readonly string[],
): (text: string) => string {
  return buildVocabulary([chart], known).masker(secrets);
}
