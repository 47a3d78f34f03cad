import { FAILSAFE_SCHEMA, mergeTag } from 'js-yaml';
import { isMap, parseJson } from '../../lib/data.ts';
import { createMemo } from '../../lib/memo.ts';
import { parseVersion } from '../../lib/version-range.ts';
import { parseYaml } from '../../lib/yaml.ts';
import { decodeText, MIB } from '../../model/bytes.ts';
import { ProblemError, UserError, withoutWayOut } from '../../model/problem.ts';

const [LINE_FEED, CARRIAGE_RETURN, SPACE, HASH, DASH] = Buffer.from('\n\r #-');
const CHART_KEY = /^(["']?)([\w.+-]+)\1:\s*$/;
/** Parsing takes many times the memory of the text, so a chart's list is cut into pieces of about this size. */
const PIECE_BYTES = 256 * 1024;

/** For each chart, the offsets at which its list of versions begins, can be cut, and ends. */
type Outline = Map<string, number[]>;

/**
 * Finds the charts of an index.yaml by indentation, without parsing it.
 * Undefined unless it is laid out in block style, as Helm and repository servers write it.
 */
export function outlineIndex(bytes: Buffer): Outline | undefined {
  const outline: Outline = new Map();
  const topKeys = new Set<string>();
  let inEntries = false;
  let chartIndent: number | undefined;
  let itemIndent: number | undefined;
  let cuts: number[] | undefined;

  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf(0x0a, start) + 1 || bytes.length;
    let indent = 0;
    while (bytes[start + indent] === SPACE) indent++;
    const first = bytes[start + indent];
    if (first === undefined || first === LINE_FEED || first === CARRIAGE_RETURN || first === HASH) continue;

    if (indent === 0) {
      cuts?.push(start);
      cuts = undefined;
      const line = bytes.toString('utf8', start, Math.min(end, start + 100)).trim();
      const key = /^(\w+):/.exec(line)?.[1];
      if (line === '---' && topKeys.size === 0) continue;
      inEntries = key === 'entries';
      if (!key || topKeys.has(key) || (inEntries && line !== 'entries:')) return undefined;
      topKeys.add(key);
    } else if (inEntries) {
      chartIndent ??= indent;
      if (indent < chartIndent) return undefined;
      if (indent === chartIndent && first !== DASH) {
        const name = CHART_KEY.exec(bytes.toString('utf8', start + indent, end))?.[2];
        if (!name) return undefined;
        cuts?.push(start);
        cuts = [end];
        itemIndent = undefined;
        outline.set(name, cuts);
      } else {
        if (!cuts) return undefined;
        itemIndent ??= indent;
        if (indent === itemIndent && first === DASH && start - (cuts.at(-1) ?? 0) > PIECE_BYTES) cuts.push(start);
      }
    }
  }
  cuts?.push(bytes.length);
  return topKeys.has('apiVersion') && topKeys.has('entries') ? outline : undefined;
}

const SCHEMA = FAILSAFE_SCHEMA.withTags(mergeTag);
/** Parsing takes some fifteen times the memory of the text. */
const MAX_PARSED_MIB = 48;

interface IndexEntry {
  version: string;
  url: string;
  digest?: string;
  /** In milliseconds since 1970. */
  publishedAt?: number;
}

/** The versions of a chart. */
export type RepositoryIndex = (name: string) => IndexEntry[];

function parse(bytes: Buffer, place: string): unknown {
  if (bytes.length > MAX_PARSED_MIB * MIB) {
    throw new UserError(
      `${place} is larger than ${MAX_PARSED_MIB} MiB, the limit for an index that is not laid out as Helm writes it`,
      "check the repository's URL, or put the chart in charts/",
    );
  }
  const options = { file: 'index.yaml', schema: SCHEMA, allowDuplicateKeys: true };
  return parseJson(bytes) ?? parseYaml(decodeText(bytes), options)[0]?.value;
}

/** As in Helm, an entry that cannot be used is skipped, and only its first URL counts. */
function readEntries(list: unknown): IndexEntry[] {
  return (Array.isArray(list) ? list : []).filter(isMap).flatMap(({ version, urls, digest, created }) => {
    const url: unknown = Array.isArray(urls) ? urls[0] : undefined;
    if (typeof version !== 'string' || !parseVersion(version) || !url || typeof url !== 'string') return [];
    return {
      version,
      url,
      digest: digest && typeof digest === 'string' ? digest : undefined,
      publishedAt: Date.parse(String(created)) || undefined,
    };
  });
}

function parseWhole(bytes: Buffer, place: string): Map<string, IndexEntry[]> {
  const notAnIndex = (cause: string) =>
    new UserError(`${place} is not the index of a Helm repository (${cause})`, "check the repository's URL");
  let index: unknown;
  try {
    index = parse(bytes, place);
  } catch (thrown) {
    throw thrown instanceof ProblemError ? notAnIndex(withoutWayOut(thrown.message)) : thrown;
  }
  if (!isMap(index) || !index.apiVersion) throw notAnIndex('it has no apiVersion');
  const charts = Object.entries(isMap(index.entries) ? index.entries : {});
  return new Map(charts.map(([name, list]) => [name, readEntries(list)]));
}

/** Parses no more of an index.yaml than the charts that are asked for, wherever its layout allows. */
export function readIndex(bytes: Buffer, place: string): RepositoryIndex {
  const outline = outlineIndex(bytes);
  const once = createMemo<IndexEntry[]>();
  let whole: Map<string, IndexEntry[]> | undefined;

  function fromOutline(name: string): IndexEntry[] | undefined {
    if (!outline) return undefined;
    const cuts = outline.get(name) ?? [];
    try {
      return cuts.slice(1).flatMap((end, piece) => readEntries(parse(bytes.subarray(cuts[piece], end), place)));
    } catch (thrown) {
      // Such as an alias of an anchor outside the piece.
      if (thrown instanceof ProblemError) return undefined;
      throw thrown;
    }
  }

  function fromWhole(name: string): IndexEntry[] {
    whole ??= parseWhole(bytes, place);
    return whole.get(name) ?? [];
  }

  return (name) => once([name], () => fromOutline(name) ?? fromWhole(name));
}
