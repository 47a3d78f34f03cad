const [LINE_FEED, CARRIAGE_RETURN, SPACE, HASH, DASH] = Buffer.from('\n\r #-');
const CHART_KEY = /^(["']?)([\w.+-]+)\1:\s*$/;
/** Parsing takes many times the memory of the text, so a chart's list is cut into pieces of about this size. */
const PIECE_BYTES = 256 * 1024;

/** For each chart, the offsets at which its list of versions begins, can be cut, and ends. */
export type Outline = Map<string, number[]>;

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
