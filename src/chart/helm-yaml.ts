// YAML as Helm reads it: typed by YAML 1.1 first, and only then turned into text where a field is a string.

import {
  defineMappingTag,
  defineScalarTag,
  defineSequenceTag,
  FAILSAFE_SCHEMA,
  mergeTag,
  NOT_RESOLVED,
  nullCoreTag,
} from 'js-yaml';
import { isMap } from '../lib/data.ts';
import { parseYaml, type YamlDocument } from '../lib/yaml.ts';
import { decodeText } from '../model/bytes.ts';
import { error, ProblemError, withWayOut } from '../model/problem.ts';
import { MAX_YAML_PUNCTUATION } from './limits.ts';

/** An unquoted scalar that YAML takes for a number or a boolean. */
export class TypedScalar {
  readonly written: string;
  readonly value: boolean | bigint | number;

  constructor(written: string, value: boolean | bigint | number) {
    this.written = written;
    this.value = value;
  }

  /** What Helm puts in a string field. */
  toString(): string {
    return typeof this.value === 'number' ? float32Text(this.value) : String(this.value);
  }
}

/** The shortest text that identifies the nearest 32-bit float, in Go's `%g` form. */
function float32Text(value: number): string {
  const float = Math.fround(value);
  if (Number.isNaN(float)) return 'NaN';
  if (!Number.isFinite(float)) return float > 0 ? '+Inf' : '-Inf';
  if (Object.is(float, -0)) return '-0';
  let decimals = 0;
  while (Math.fround(Number(float.toExponential(decimals))) !== float) decimals++;
  const shortest = float.toExponential(decimals);
  const exponent = Number(shortest.split('e')[1]);
  return exponent < -4 || exponent >= 6 ? shortest.replace(/e([+-])(\d)$/, 'e$10$2') : String(Number(shortest));
}

function readNumber(written: string): bigint | number | undefined {
  if (/^[+-]?\.(inf|Inf|INF)$/.test(written)) return written.startsWith('-') ? -Infinity : Infinity;
  if (/^\.(nan|NaN|NAN)$/.test(written)) return Number.NaN;
  const text = written.replaceAll('_', '');
  const [, sign, digits] = /^([+-]?)(0x[\da-f]{1,64}|0o?[0-7]{1,64}|0b[01]{1,64}|0|[1-9]\d{0,19})$/i.exec(text) ?? [];
  if (digits) {
    const integer = BigInt(digits.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
    if (integer >= -(2n ** 63n) && integer < 2n ** 64n) return integer;
  }
  return /^[+-]?(\.\d+|\d+(\.\d*)?)(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text))
    ? Number(text)
    : undefined;
}

function readBoolean(written: string): boolean | undefined {
  if (/^([yY]|[yY]es|YES|[oO]n|ON|[tT]rue|TRUE)$/.test(written)) return true;
  return /^([nN]|[nN]o|NO|[oO]ff|OFF|[fF]alse|FALSE)$/.test(written) ? false : undefined;
}

const identify = () => false;

function typedTag(name: string, firstCharacters: string, read: (written: string) => TypedScalar['value'] | undefined) {
  return defineScalarTag(`tag:yaml.org,2002:${name}`, {
    implicit: true,
    implicitFirstChars: [...firstCharacters],
    identify,
    resolve(written) {
      const value = read(written);
      return value === undefined ? NOT_RESOLVED : new TypedScalar(written, value);
    },
  });
}

function mappingTag(name: string, matchByTagPrefix: boolean) {
  return defineMappingTag<Record<string, unknown>>(name, {
    matchByTagPrefix,
    identify,
    create: () => Object.create(null),
    addPair(map, key, value) {
      if (typeof key !== 'string' && !(key instanceof TypedScalar)) {
        return withWayOut('a key must be text', 'quote a value that starts with {{, and a key such as null');
      }
      map[String(key)] = value;
      return '';
    },
    has: (map, key) => (typeof key === 'string' || key instanceof TypedScalar) && String(key) in map,
    keys: Object.keys,
    get: (map, key) => map[String(key)],
  });
}

const SCHEMA = FAILSAFE_SCHEMA.withTags(
  nullCoreTag,
  mergeTag,
  typedTag('bool', 'yYnNoOtTfF', readBoolean),
  typedTag('int', '+-.0123456789', readNumber),
  typedTag('float', '', readNumber),
  mappingTag('tag:yaml.org,2002:map', false),
  // Helm passes over tags that it does not know.
  mappingTag('', true),
  defineScalarTag('', { matchByTagPrefix: true, identify, resolve: (text) => text }),
  defineSequenceTag<unknown[]>('', {
    matchByTagPrefix: true,
    identify,
    create: () => [],
    addItem: (list, item) => void list.push(item),
  }),
);

export function isMapping(value: unknown): value is Record<string, unknown> {
  return isMap(value) && !(value instanceof TypedScalar);
}

export function assertNotUtf16(bytes: Buffer, file: string): void {
  if (!bytes.includes(0)) return;
  throw new ProblemError(
    error('encoding', withWayOut('the file holds NUL bytes, as UTF-16 does', 'save it as UTF-8'), { file }),
  );
}

/** A parsed value takes about a hundred times the bytes of its punctuation, so that is counted first. */
function isTooDense(text: string): boolean {
  if (text.length <= MAX_YAML_PUNCTUATION) return false;
  let count = 0;
  for (const _ of text.matchAll(/[,[{]|[-:?]\s|^\.\.\./gm)) if (++count > MAX_YAML_PUNCTUATION) return true;
  return false;
}

export function parseHelmDocuments(bytes: Buffer, file: string): YamlDocument[] {
  assertNotUtf16(bytes, file);
  const text = decodeText(bytes);
  if (isTooDense(text)) {
    const message = withWayOut(
      `the file has more than ${MAX_YAML_PUNCTUATION} keys and list items`,
      'move bulk data to a file of its own',
    );
    throw new ProblemError(error('yaml', message, { file }));
  }
  return parseYaml(text, { file, schema: SCHEMA, allowDuplicateKeys: true });
}

export function assertMapOrEmpty({ value, lineOf }: YamlDocument, file: string): void {
  if (value === null || isMapping(value)) return;
  const message = 'Helm needs a map here, with lines such as "key: value"';
  throw new ProblemError(error('yaml', message, { file, line: lineOf([]) }));
}

/** The first document, which has to be a map or empty. */
export function parseHelmYaml(bytes: Buffer, file: string): YamlDocument {
  const [document = { value: null, lineOf: () => 1 }] = parseHelmDocuments(bytes, file);
  assertMapOrEmpty(document, file);
  return document;
}
