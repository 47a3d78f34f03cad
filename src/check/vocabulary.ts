// A template can turn a secret into any text, so text is not searched for secrets alone:
// it may be shown when each of its words is known to come from somewhere else.
import type { Chart } from '../model/chart.ts';
import { decodeText } from '../yaml/parse.ts';

export const HIDDEN = '(hidden)';

const MAX_FILE_BYTES = 512 * 1024;
const MAX_MESSAGE_LENGTH = 400;
/** A shorter secret is looked for as a word of its own only: `1` is no part of `v1`. */
const MIN_SUBSTRING_LENGTH = 6;

const WORD = /\d{1,3}(?:,\d{3})+|[\p{L}\p{N}]+/gu;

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
variable version violates want was which while with wrong yaml yml zero app namespace release route domain path hash
differs each deploy`;

export interface Vocabulary {
  /** Whether the charts' own files hold each of its words. */
  knows(text: string): boolean;
  /** Text from Helm or from a render, on one line, without the secrets or any word that could be made from one. */
  scrub(text: string, secrets: readonly string[]): string;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** Matches each line of each secret, in any letter case. */
export function secretPattern(secrets: readonly string[]): RegExp {
  const lines = secrets.flatMap((secret) => secret.split('\n')).map((line) => line.trim().replace(/\s+/g, ' '));
  const forms = [...new Set(lines)]
    .filter((line) => /[\p{L}\p{N}]/u.test(line) || line.length >= MIN_SUBSTRING_LENGTH)
    .sort((a, b) => b.length - a.length)
    .map((line) => {
      const form = escapeRegExp(line.slice(0, 200));
      return line.length < MIN_SUBSTRING_LENGTH ? `(?<![a-z0-9])${form}(?![a-z0-9])` : form;
    });
  return new RegExp(forms.join('|') || '(?!)', 'gi');
}

/** `others` is more text that is no secret, such as the names of settings. */
export function vocabularyOf(charts: readonly Chart[], others: readonly string[]): Vocabulary {
  let words: Set<string> | undefined;

  function isKnown(word: string): boolean {
    if (!words) {
      const files = charts.flatMap((chart) =>
        [...chart.files].map(([path, bytes]) =>
          bytes.length > MAX_FILE_BYTES || bytes.includes(0) ? path : `${path} ${decodeText(bytes)}`,
        ),
      );
      words = new Set([MESSAGE_WORDS, ...others, ...files].flatMap((text) => text.toLowerCase().match(WORD) ?? []));
    }
    return words.has(word.toLowerCase());
  }

  function withoutSecrets(text: string, secrets: readonly string[]): string {
    return text
      .split(secretPattern(secrets))
      .map((part) =>
        // Whole runs go, since base64 has signs in it. The lines of YAML errors are Helm's own.
        part.replace(/(: line \d+:)|[\p{L}\p{N}+/=]+(?:,\d{3})*/gu, (run, line) =>
          line || (run.match(WORD) ?? []).every(isKnown) ? run : HIDDEN,
        ),
      )
      .join(HIDDEN)
      .replace(/\(hidden\)([^\p{L}\p{N}]{0,3}\(hidden\))+/gu, HIDDEN);
  }

  return {
    knows: (text) => (text.match(WORD) ?? []).every(isKnown),
    scrub(text, secrets) {
      const line = text.replace(/\s+/g, ' ');
      const safe = secrets.length > 0 ? withoutSecrets(line, secrets) : line;
      return safe.length > MAX_MESSAGE_LENGTH ? `${safe.slice(0, MAX_MESSAGE_LENGTH)}...` : safe;
    },
  };
}
