// Editors, merges and people leave copies of a spec beside it. A spec's values may be secret, and whoever can pull a
// chart can read its files.
import type { Chart } from '../model/chart.ts';
import { isYamlName, mentionsSpec } from '../model/spec-file.ts';
import { memoized } from './cache.ts';

/** `appchart.yaml.rej` or `.appchart.yaml.swp` may hold the values and nothing else. */
const NAMED_AFTER_SPEC = /(^|\/)[.#_~]*appchart[^/]*\.(ya?ml[^/]+|orig|rej|bak|old|sw[a-p])$/i;
const NAMED_AFTER_YAML = /\.ya?ml[^/]+$/i;
/** A README that shows a spec starts with prose, or fences it. */
const STARTS_AS_MANIFEST = /^\s*(---|\{|<{7}|["']?(apiVersion|kind|metadata|spec)["']?\s*:)/;
const KIND = [Buffer.from('AppChart'), Buffer.from('AppChart', 'utf16le').subarray(0, -1)];

/** Empty for the many files that cannot hold a spec. UTF-16 and an editor's swap file are text between zeros. */
const textOf = memoized((bytes: Buffer) =>
  KIND.some((kind) => bytes.includes(kind)) ? bytes.toString().replace(/[\0\ufffd]/g, '') : '',
);

/** The path within the chart or subchart that the file belongs to. Undefined for a file that Helm itself uses. */
function ownName(path: string): string | undefined {
  const name = path.replace(/^(charts\/[^/]+\/)+/, '');
  return /^(templates\/|crds\/|Chart\.yaml$|values\.yaml$)/.test(name) ? undefined : name;
}

/** Whether a file of a chart holds a spec, under any name. Its text is never shown. */
export function holdsSpecText(path: string, bytes: Buffer): boolean {
  const name = ownName(path);
  if (name === undefined) return false;
  if (NAMED_AFTER_SPEC.test(name)) return true;
  const text = textOf(bytes);
  if (!text.includes('application.epinio.io/')) return false;
  if (NAMED_AFTER_YAML.test(name) || isYamlName(name)) return /kind["']?\s*:\s*["']?AppChart/.test(text);
  const bare = text.replace(/^[ \t]*#.*/gm, '');
  return STARTS_AS_MANIFEST.test(bare) && !/^```/m.test(text) && (mentionsSpec(text) || isSpecAsJson(text));
}

function isSpecAsJson(text: string): boolean {
  return text.trimStart().startsWith('{') && /^\s{0,4}"kind"\s*:\s*"AppChart"|^\{[^{]*"kind":\s*"AppChart"/m.test(text);
}

/** Specs under a YAML name never get this far, unless a subchart came with them. */
export function specCopiesIn({ files }: Chart): string[] {
  return [...files].flatMap(([path, bytes]) => (!isYamlName(path) && holdsSpecText(path, bytes) ? [path] : []));
}
