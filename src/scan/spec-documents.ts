import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { FAILSAFE_SCHEMA, mergeTag, nullCoreTag } from 'js-yaml';
import { isLfsPointer, lfsPointer } from '../chart/content.ts';
import { at, isMap, mapAt, textAt } from '../lib/data.ts';
import { isInside, sourcePath } from '../lib/paths.ts';
import { parseYaml } from '../lib/yaml.ts';
import { DIRECTIVES } from '../model/annotations.ts';
import { API_VERSION } from '../model/appchart.ts';
import { decodeText, MIB } from '../model/bytes.ts';
import { error, isSystemError, messageOf, type Problem, ProblemError, warning, withWayOut } from '../model/problem.ts';
import { mentionsSpec, type Repository } from '../model/repository.ts';
import { isTypoOf } from '../model/wording.ts';
import { annotationPath, type WrittenSpec } from './written-spec.ts';

const MAX_SEARCHED_BYTES = 64 * MIB;
const MAX_SPEC_BYTES = 4 * MIB;

/** The CRD's fields are all strings, so every scalar is kept as it was typed. */
const AS_TYPED = FAILSAFE_SCHEMA.withTags(mergeTag);
const WITH_NULLS = AS_TYPED.withTags(nullCoreTag);

/** Also finds the words in UTF-16, so that such a file is refused rather than passed over. */
const SPEC_WORDS = /a\0?p\0?p\0?c\0?h\0?a\0?r\0?t|application\.epinio\.io|chartsync\/overlay|\nsops:/i;
const OVERLAY_KEY = /^[^#\n]*chartsync\/overlay["']?\s*:/m;

const ENCRYPTED = withWayOut(
  'this file is encrypted with SOPS, and chartsync does not decrypt it',
  'every Epinio user who can list AppCharts can read their values, so keep the secret in a Secret that the chart refers to, and commit the spec as plain text',
);

const NESTED_SPEC = 'spec-list';

interface SpecDocuments {
  documents: WrittenSpec[];
  /** The file could not be read as specs, and mentions an overlay. */
  hidesOverlay?: boolean;
  problems: Problem[];
}

function fieldInAnyCase(value: unknown, name: string): unknown {
  return isMap(value) ? Object.entries(value).find(([key]) => key.toLowerCase() === name)?.[1] : undefined;
}

function textInAnyCase(value: unknown, name: string): string {
  const field = fieldInAnyCase(value, name);
  return typeof field === 'string' ? field : '';
}

/** SOPS may encrypt `kind` too, but it leaves the keys readable. */
function isEncryptedSpec(value: unknown, file: string): boolean {
  if (!isMap(at(value, 'sops'))) return false;
  if (!textInAnyCase(value, 'kind').startsWith('ENC[')) return isMeantAsSpec(value);
  const keys = Object.keys({ ...mapAt(value, 'spec'), ...mapAt(value, 'metadata', 'annotations') });
  return /appchart[^/]*$/i.test(file) || keys.some((key) => /^(shortDescription$|helmChart$|chartsync\/)/.test(key));
}

/** Near misses count, so that a typo is reported and its AppChart is not pruned. */
function isMeantAsSpec(value: unknown): boolean {
  if (at(value, ...annotationPath(DIRECTIVES.overlay)) !== undefined) return true;
  const apiVersion = textInAnyCase(value, 'apiversion');
  const kind = textInAnyCase(value, 'kind');
  if (/^appchart$/i.test(kind.trim())) return !apiVersion.includes('/') || /epinio|^app/i.test(apiVersion);
  if (apiVersion !== API_VERSION || /^(App|\w+List)$/.test(kind)) return false;
  return !/^\w+$/.test(kind) || /^App|chart/i.test(kind) || isTypoOf(kind, 'AppChart');
}

/** The names of the AppCharts that lie inside a document, as in a `kind: List` or a list of manifests. */
function nestedNames(document: unknown): string[] {
  if (isMeantAsSpec(document)) return [];
  // A set is also visited in what is added to it, and an alias only once.
  const parts = new Set<unknown>([document]);
  for (const part of parts) {
    if (typeof part === 'object' && part) for (const inner of Object.values(part)) parts.add(inner);
  }
  return [...parts].flatMap((part) => (isMeantAsSpec(part) && textAt(part, 'metadata', 'name')) || []);
}

function isEvidentlySpec(text: string): boolean {
  const bare = text.replace(/[\0\ufffd]/g, '');
  const otherKind = /^kind:\s*(?!AppChart)\w+\s*$/m;
  return mentionsSpec(bare) || (/^apiVersion:\s*["']?application\.epinio\.io\//m.test(bare) && !otherKind.test(bare));
}

function read(path: string, file: string, repository: Repository): SpecDocuments {
  const none = (...problems: Problem[]) => ({ documents: [], problems });
  const { files } = repository;
  const real = files.realPath(path) ?? path;
  if (files.size(real) > MAX_SEARCHED_BYTES) {
    return none(
      warning('file-size', withWayOut('a YAML file over 64 MiB is not searched for specs', '--ignore it'), { file }),
    );
  }
  const bytes = files.read(real);
  if (isLfsPointer(bytes)) {
    // Only its path can say whether it stands for a spec. What it may have declared is never pruned.
    return none({ ...lfsPointer({ file }), severity: /appchart/i.test(file) ? 'error' : 'warning' });
  }
  if (!SPEC_WORDS.test(bytes.toString('latin1'))) return none();
  const text = decodeText(bytes);
  const refuse = (...problems: Problem[]) => {
    const hidesOverlay = OVERLAY_KEY.test(text.replaceAll('\0', ''));
    return hidesOverlay || isEvidentlySpec(text) ? { ...none(...problems), hidesOverlay } : none();
  };
  if (!isInside(repository.boundary, real)) {
    return refuse(
      error('symlink', withWayOut('this link to a spec leaves the repository', 'copy the spec in'), { file }),
    );
  }
  if (bytes.length > MAX_SPEC_BYTES) {
    return refuse(error('file-size', withWayOut('a file of specs may hold 4 MiB at most', 'split it'), { file }));
  }
  if (!isUtf8(bytes))
    return refuse(error('encoding', withWayOut('this file is not UTF-8', 'save it as UTF-8'), { file }));
  try {
    const all = parseYaml(text, { file, schema: AS_TYPED });
    const advice = 'write it as a document of its own, or use chartsync import';
    const encrypted = all.find(({ value }) => isEncryptedSpec(value, file));
    if (encrypted) {
      const problem = error('encrypted', ENCRYPTED, { file, line: encrypted.lineOf(['sops']) });
      return { ...none(problem), hidesOverlay: OVERLAY_KEY.test(text) };
    }
    const withNulls = OVERLAY_KEY.test(text) ? parseYaml(text, { file, schema: WITH_NULLS }) : [];
    const documents = all
      .map(
        ({ value, lineOf }, index): WrittenSpec => ({
          name: textAt(value, 'metadata', 'name'),
          source: file,
          value,
          withNulls: withNulls[index]?.value,
          placeOf: (path) => ({ file, line: lineOf(path) }),
        }),
      )
      .filter(({ value }) => isMeantAsSpec(value));
    if (all.some(({ value }) => typeof value === 'string' && value.includes(API_VERSION))) {
      return refuse(
        error('yaml', withWayOut('this reads as one text and not as fields', 'put a space after each colon'), { file }),
      );
    }
    return {
      documents,
      problems: all.flatMap(({ value, lineOf }) =>
        nestedNames(value).map((chart) => ({
          ...warning(NESTED_SPEC, withWayOut(`the AppChart ${chart} is inside a list, and so is not read`, advice), {
            file,
            line: lineOf([]),
          }),
          chart,
        })),
      ),
    };
  } catch (thrown) {
    if (thrown instanceof ProblemError) return refuse(...thrown.problems);
    throw thrown;
  }
}

/** Whether the file shows all the AppCharts that it declares: it holds specs, other resources or nothing. */
export function showsAllSpecs(path: string): boolean {
  try {
    if (statSync(path).size > MAX_SPEC_BYTES) return false;
    const values = parseYaml(decodeText(readFileSync(path)), { file: path, schema: AS_TYPED }).map(
      ({ value }) => value,
    );
    const isOtherResource = (value: unknown) => !value || /^\w+$/.test(textInAnyCase(value, 'kind'));
    return values.flatMap(nestedNames).length === 0 && (values.some(isMeantAsSpec) || values.every(isOtherResource));
  } catch (thrown) {
    if (thrown instanceof ProblemError) return false;
    throw thrown;
  }
}

/** The documents of a YAML file that are meant as specs. Other YAML gives nothing, even when it is broken. */
export function readSpecDocuments(path: string, repository: Repository): SpecDocuments {
  const file = sourcePath(repository.root, path);
  try {
    return read(path, file, repository);
  } catch (thrown) {
    if (!isSystemError(thrown)) throw thrown;
    const message = withWayOut(`cannot read this file (${messageOf(thrown)})`, 'fix its rights, or --ignore it');
    return { documents: [], problems: [error('unreadable', message, { file })] };
  }
}

/** By name, the files in which a scan has met an AppChart inside a list. */
export function nestedSpecsIn(problems: readonly Problem[]): Map<string, string> {
  return new Map(
    problems.flatMap(({ rule, chart, file }) => (rule === NESTED_SPEC && chart && file ? [[chart, file]] : [])),
  );
}
