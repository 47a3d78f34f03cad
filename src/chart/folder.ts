// One chart folder of the repository, read and validated, with its dependencies still unresolved.

import { join } from 'node:path';
import { error, messageOf, type Problem, ProblemError, warning, withWayOut } from '../model/problem.ts';
import { type Files, isChartsyncFile, isLfsPointer, lfsPointer } from './content.ts';
import { assertMapOrEmpty, assertNotUtf16, parseHelmDocuments } from './helm-yaml.ts';
import { describeHiding } from './helmignore.ts';
import { LimitError } from './limits.ts';
import { type ChartListing, type HiddenPath, listChart, readChartFile, type Tree } from './listing.ts';
import { type ChartLock, readLock } from './lock.ts';
import { type Declaration, readDeclaration } from './metadata.ts';
import { assertHelmSyntax } from './yaml-syntax.ts';

function checkSchema(bytes: Buffer, file: string): void {
  assertNotUtf16(bytes, file);
  const text = bytes.toString();
  try {
    JSON.parse(text);
  } catch (thrown) {
    const position = /at position (\d+)/.exec(messageOf(thrown))?.[1];
    const line = position === undefined ? undefined : text.slice(0, Number(position)).split('\n').length;
    const message = withWayOut(
      'not valid JSON, which Helm requires',
      'look for a comment, or a missing or trailing comma',
    );
    throw new ProblemError(error('values-schema', message, { file, line }));
  }
}

function checkYaml(name: string, bytes: Buffer, file: string): Problem[] {
  const [first, ...later] = parseHelmDocuments(bytes, file);
  assertHelmSyntax(bytes, file);
  const isValues = name === 'values.yaml';
  for (const document of first ? [first, ...(isValues ? later : [])] : []) assertMapOrEmpty(document, file);
  const second = later.find(({ value }) => value !== null);
  if (!second) return [];
  const place = { file, line: second.lineOf([]) };
  if (isValues) {
    return [
      warning('yaml', withWayOut('Helm 3 stops at the --- above this line, and Helm 4 reads on', 'remove it'), place),
    ];
  }
  const message = withWayOut('Helm stops at the --- above this line, as it reads one document only', 'remove it');
  return [(first?.value === null ? error : warning)('yaml', message, place)];
}

/** `name` is the path in its own chart. Throws a `ProblemError` when the file does not parse. */
function checkParsedFile(name: string, bytes: Buffer, file: string): Problem[] {
  if (name === 'values.schema.json') checkSchema(bytes, file);
  return /^(values\.yaml|(Chart|requirements)\.(yaml|lock))$/.test(name) ? checkYaml(name, bytes, file) : [];
}

export interface Folder extends Pick<ChartListing, 'hidden' | 'ignored' | 'oversized'> {
  directory: string;
  /** Comes before a path in the chart to name it in a problem. */
  prefix: string;
  /** With whatever lies in `charts/`. */
  files: Files;
  declaration: Declaration;
  lock?: ChartLock;
  problems: Problem[];
}

/** Helm knows these in one spelling only. */
const KNOWN_NAMES = [
  'Chart.yaml',
  'Chart.lock',
  'values.yaml',
  'values.schema.json',
  '.helmignore',
  'templates/',
  'charts/',
  'crds/',
];

function hidingPlace(prefix: string, { rule }: HiddenPath) {
  return { file: `${prefix}.helmignore`, line: rule.line };
}

function hidingProblems({ hidden, files }: ChartListing, prefix: string): Problem[] {
  const hasTemplates = [...files.keys()].some((path) => path.startsWith('templates/'));
  const weight = ({ path, rule }: HiddenPath) => {
    if (path === 'Chart.yaml') return 3;
    if (path === 'values.yaml' || (!hasTemplates && /^templates(\/(?!tests(\/|$)|\.)|$)/.test(path))) return 2;
    return Number(rule.text.startsWith('!'));
  };
  // Each rule is explained once, by the most important thing that it hides.
  const surprising = hidden.filter(weight).sort((a, b) => weight(a) - weight(b));
  return [...new Map(surprising.map((one) => [one.rule, one])).values()].map((one) =>
    (one.path === 'Chart.yaml' ? error : warning)(
      'helmignore',
      describeHiding(one.rule, one.path),
      hidingPlace(prefix, one),
    ),
  );
}

function spellingProblems({ files }: ChartListing, prefix: string): Problem[] {
  const names = new Set([...files.keys()].map((path) => path.replace(/\/.*/s, '/')));
  return [...names].flatMap((name) => {
    const loose = name.toLowerCase().replace(/\.yml$/, '.yaml');
    const known = KNOWN_NAMES.find((candidate) => candidate.toLowerCase() === loose);
    if (!known || names.has(known)) return [];
    const message = withWayOut(
      `Helm looks for ${known}, spelt exactly so, and does not take ${name} for it`,
      'rename it',
    );
    return [
      (known === 'Chart.yaml' ? error : warning)('chart-file-name', message, { file: prefix + name.replace('/', '') }),
    ];
  });
}

function listWithinLimits(tree: Tree, directory: string): ChartListing {
  try {
    return listChart(tree, directory);
  } catch (thrown) {
    if (!(thrown instanceof LimitError)) throw thrown;
    const message = withWayOut(thrown.message, 'list what it does not need in .helmignore');
    throw new ProblemError(error('chart-size', message, { file: tree.nameOf(directory) }));
  }
}

/** Throws only when Chart.yaml cannot be had, so that the problems of dependencies can join the others. */
export function readFolder(tree: Tree, directory: string): Folder {
  const prefix = tree.nameOf(join(directory, 'Chart.yaml')).slice(0, -'Chart.yaml'.length);
  const listing = listWithinLimits(tree, directory);
  const problems = [...listing.problems, ...hidingProblems(listing, prefix), ...spellingProblems(listing, prefix)];
  function attempt<Value>(work: () => Value): Value | undefined {
    try {
      return work();
    } catch (thrown) {
      if (!(thrown instanceof ProblemError)) throw thrown;
      return void problems.push(...thrown.problems);
    }
  }

  const files = new Map<string, Buffer>();
  for (const [path, file] of listing.files) {
    const bytes = attempt(() => readChartFile(tree, file));
    if (!bytes || isChartsyncFile(path, bytes)) continue;
    if (isLfsPointer(bytes)) {
      problems.push(lfsPointer({ file: prefix + path }));
      continue;
    }
    files.set(path, bytes);
    const name = path.replace(/^(charts\/[^/]+\/)+/, '');
    problems.push(...(attempt(() => checkParsedFile(name, bytes, prefix + path)) ?? []));
  }

  const chartYaml = files.get('Chart.yaml');
  const declaration =
    chartYaml && attempt(() => readDeclaration(chartYaml, `${prefix}Chart.yaml`, files.get('requirements.yaml')));
  const [chartLock, requirementsLock] = ['Chart.lock', 'requirements.lock'].map((name) => {
    const bytes = files.get(name);
    return bytes && attempt(() => readLock(bytes, prefix + name));
  });
  if (!declaration) {
    if (problems.every(({ severity }) => severity !== 'error')) {
      problems.push(
        error('chart-yaml', 'this folder has no Chart.yaml, so it is no chart', { file: tree.nameOf(directory) }),
      );
    }
    throw new ProblemError(...problems);
  }
  const lock =
    declaration.metadata.apiVersion === 'v1' ? (requirementsLock ?? chartLock) : (chartLock ?? requirementsLock);
  const { hidden, ignored, oversized } = listing;
  return {
    directory,
    prefix,
    files,
    declaration,
    lock,
    hidden,
    ignored,
    oversized,
    problems: [...problems, ...declaration.advice],
  };
}
