import type { Capabilities } from '../kube/capabilities.ts';
import { satisfies } from '../lib/version-range.ts';
import { type Chart, withFiles } from '../model/chart.ts';
import { inOriginalTerms } from './emulate.ts';
import type { Helm, HelmResult } from './helm.ts';

export interface HelmFailure {
  /** `refused`: by the chart's own `fail`, `required` or schema. `cut-off`: Helm did not get to say. */
  kind: 'broken' | 'refused' | 'cut-off';
  /** May quote values. */
  cause: string;
  /** From the chart's root. */
  source?: string;
  line?: number;
  /** `path:line` in a library or subchart that `source` led to. */
  inside?: string;
  /** One of the chart's own templates does not parse, whatever the values. */
  isSyntax?: true;
  /** It comes from reading what a `lookup` found, and that had no cluster. */
  mayNeedLookup?: true;
}

const LOCATION = /[^\s"'(/]+\/((?:charts\/[^/\s]+\/)*templates\/[^\s:"')]+)(?::(\d+))?/g;

function extractCause(message: string): string {
  const refusal = /(?:execution|parse) error at \([^)]*\): (.*)/.exec(message);
  if (refusal) return refusal[1] ?? '';
  const innermost = /.*executing "[^"]*" at <(.*?)>: (.*)/.exec(message);
  if (innermost) return `${innermost[2]} at <${innermost[1]}>`;
  return message.replace(/^.*YAML parse error on \S+: (error converting YAML to JSON: yaml: )?/, (_, isSyntax) =>
    isSyntax ? 'the output is not valid YAML: ' : '',
  );
}

/** Reads the error texts of Helm 3 and 4. */
function readFailure(text: string, chart: Chart): HelmFailure {
  const message = text
    .replace(/\s*Use --debug flag to render out invalid YAML\s*$/, '')
    .replace(/\s+/g, ' ')
    .trim();
  if (message.includes("values don't meet the specifications")) {
    return { kind: 'refused', cause: message.replace(/^.*?(?=values don't)/, ''), source: 'values.schema.json' };
  }
  const locations = [...message.matchAll(LOCATION)].map(([, path = '', line]) => ({ path, line }));
  const own = locations.filter(({ path }) => path.startsWith('templates/') && chart.files.has(path));
  const place = own.findLast(({ line }) => line) ?? own[0];
  const foreign = locations.findLast(({ path, line }) => path.startsWith('charts/') && (line || !place));
  return {
    kind: message.includes('execution error at (') ? 'refused' : 'broken',
    cause: inOriginalTerms(extractCause(message)),
    ...(/^parse error at \(/.test(message) && !foreign && { isSyntax: true }),
    source: place?.path,
    line: place?.line ? Number(place.line) : undefined,
    inside: foreign && [foreign.path, foreign.line].filter(Boolean).join(':'),
  };
}

/** Turns `web: - error - error` into one text for each error, each with the chart's name. */
function splitSchemaErrors(text: string): string[] {
  const [chart, ...errors] = text.split(/ (?=- (?:at '|\S+: ))/);
  const causes = errors.flatMap((error) => {
    const [, before, names, after] = /^(.* (?:missing|additional) propert)(?:y|ies) ('.*')(.*)$/.exec(error) ?? [];
    return names ? names.split(', ').map((name) => `${before}y ${name}${after}`) : [error];
  });
  // Such a line only introduces the errors below it.
  return causes.filter((cause) => !cause.endsWith(': validation failed')).map((cause) => `${chart} ${cause}`);
}

/** Schemas can refuse several values at once. Each is a failure of its own, since a change may add or fix just one. */
export function splitFailure(failure: HelmFailure): HelmFailure[] {
  if (failure.source !== 'values.schema.json') return [failure];
  const [heading, ...charts] = failure.cause.split(/ (?=\S+: - (?:at '|\S+: ))/);
  const causes = charts.flatMap(splitSchemaErrors);
  return causes.length > 0 ? causes.map((cause) => ({ ...failure, cause: `${heading} ${cause}` })) : [failure];
}

/** The same for the same failure in another version of the chart, wherever its code has moved to. */
export function identifyFailure({ kind, source, cause }: HelmFailure): string {
  // The chart's own words tell its refusals apart. Helm's are often alike, and count lines.
  return kind === 'refused' ? cause : `${source} ${cause.replace(/(?<=line |\.\w{3,4}:)\d+(:\d+)?/g, '')}`;
}

export function toFailure({ outcome, stderr }: HelmResult, chart: Chart): HelmFailure {
  if (outcome === 'cut-off') return { kind: 'cut-off', cause: stderr };
  // Warnings come first.
  return readFailure(stderr.replace(/^[\s\S]*?^Error: /m, ''), chart);
}

/** Helm would not see a suffix such as `-eks-1`, which excludes the version from most ranges. */
export function kubeVersionFailure({ metadata }: Chart, { kubeVersion }: Capabilities): HelmFailure | undefined {
  const range = metadata.kubeVersion;
  if (typeof range !== 'string' || range === '' || !kubeVersion.includes('-') || satisfies(kubeVersion, range))
    return undefined;
  const cause = `chart requires kubeVersion: ${range} which is incompatible with Kubernetes ${kubeVersion}`;
  return { kind: 'refused', cause, source: 'Chart.yaml' };
}

/** Only Helm 3 has this rule. */
function releaseTime(chart: Chart): HelmFailure[] {
  return [...chart.files]
    .filter(([path, bytes]) => path.startsWith('templates/') && bytes.includes('.Release.Time'))
    .map(([source]) => ({
      kind: 'broken',
      cause: '.Release.Time is gone from Helm 3, which has the function now',
      source,
    }));
}

/** The errors of Helm 3's linter, whichever Helm this is. */
export async function lint(helm: Helm, chart: Chart, values: object): Promise<HelmFailure[]> {
  const removed = releaseTime(chart);
  if (removed.length > 0) return removed;
  // Only Helm 4 lints these.
  const definitions = [...chart.files.keys()].filter((path) => path.startsWith('crds/'));
  const result = await helm.run(
    ['lint'],
    withFiles(
      chart,
      definitions.map((path) => [path, undefined]),
    ),
    values,
  );
  if (result.outcome === 'done') return [];
  const errors = result.stdout.split(/^(?=\[(?:ERROR|WARNING|INFO)\] )/m).flatMap((entry) => {
    const [, path = '', text] = /^\[ERROR\] (\S*): (.*)/s.exec(entry) ?? [];
    if (text === undefined) return [];
    const failure = readFailure(text, chart);
    return [{ ...failure, source: failure.source ?? (chart.files.has(path) ? path : undefined) }];
  });
  return errors.length > 0 ? errors : [toFailure(result, chart)];
}
