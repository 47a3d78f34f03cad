import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { globSync } from 'glob';
import { expect, test } from 'vitest';
import { ROOT } from '../support/tools.js';

/** A folder may import only from those after it. docs/architecture.md shows the same order. */
const LAYERS = [
  ...['cli', 'action', 'commands'],
  ...['scan', 'repository', 'plan', 'judge', 'observe', 'apply', 'rollout', 'targets', 'report'],
  ...['helm', 'epinio', 'kube', 'chart', 'clients', 'options', 'lib', 'model'],
];

const sources = new Map(
  globSync('**/*.ts', { cwd: join(ROOT, 'src'), posix: true })
    .sort()
    .map((file) => [file, readFileSync(join(ROOT, 'src', file), 'utf8')]),
);
const layerOf = (file) => file.split('/')[0];
const specifiersOf = (file) =>
  [...sources.get(file).matchAll(/(?:from |import\(?\s*)'([^']+)'/g)].map(([, path]) => path);
const importsOf = (file) =>
  specifiersOf(file)
    .filter((path) => path.startsWith('.') && path.endsWith('.ts'))
    .map((path) => posix.join(posix.dirname(file), path));
const edges = [...sources.keys()].flatMap((file) => importsOf(file).map((imported) => [file, imported]));
const edgesWhere = (isWrong) => edges.filter(([from, to]) => isWrong(from, to)).map((edge) => edge.join(' -> '));
const filesWith = (pattern) => [...sources].filter(([, text]) => pattern.test(text)).map(([file]) => file);

/** The first cycle that is found, as its whole path. */
function findCycle(nodes, next) {
  const cleared = new Set();
  function visit(node, path) {
    if (path.includes(node)) return [...path.slice(path.indexOf(node)), node];
    if (cleared.has(node)) return undefined;
    for (const other of next(node)) {
      const cycle = visit(other, [...path, node]);
      if (cycle) return cycle;
    }
    cleared.add(node);
    return undefined;
  }
  return nodes.map((node) => visit(node, [])).find(Boolean);
}

test('each file of src/ is in a known folder', () => {
  expect([...sources.keys()].filter((file) => !LAYERS.includes(layerOf(file)))).toEqual([]);
});

test('imports point down', () => {
  expect(edges.length).toBeGreaterThan(sources.size);
  expect(edgesWhere((from, to) => LAYERS.indexOf(layerOf(to)) < LAYERS.indexOf(layerOf(from)))).toEqual([]);
});

test('no import closes a cycle, between files or between clients', () => {
  expect(findCycle(['a'], (node) => ({ a: ['b'], b: ['c'], c: ['b'] })[node])).toEqual(['b', 'c', 'b']);
  expect(findCycle([...sources.keys()], importsOf)).toBeUndefined();

  const clientOf = (file) => /^clients\/([^/]+)\//.exec(file)?.[1];
  const used = (client) =>
    edges.flatMap(([from, to]) => (clientOf(from) === client && clientOf(to) !== client ? (clientOf(to) ?? []) : []));
  expect(findCycle([...new Set([...sources.keys()].flatMap((file) => clientOf(file) ?? []))], used)).toBeUndefined();
});

test('the planner is pure: it reaches no client, file, clock or environment', () => {
  const planner = [...sources.keys()].filter((file) => layerOf(file) === 'plan');
  const isPure = (file) => ['plan', 'options', 'lib', 'model'].includes(layerOf(file));
  expect(edgesWhere((from, to) => layerOf(from) === 'plan' && !isPure(to))).toEqual([]);
  expect(planner.flatMap(specifiersOf).filter((path) => !/^(\.|node:(path|util)$)/.test(path))).toEqual([]);
  expect(filesWith(/\basync\b|\bDate\b|\bperformance\./).filter((file) => planner.includes(file))).toEqual([]);
});

test('clients know nothing of plans', () => {
  const isAboutPlans = (file) => /^model\/(plan|planner|desired)\.ts$/.test(file);
  expect(edgesWhere((from, to) => layerOf(from) === 'clients' && isAboutPlans(to))).toEqual([]);
});

test('only the entry points read the environment, and write to the standard streams', () => {
  const isEntry = (file) => ['cli', 'action'].includes(layerOf(file));
  const used = /(?<!`)\bprocess\.(env|cwd|stdout|stderr)\b|\bconsole\./;
  expect(filesWith(used).filter((file) => !isEntry(file))).toEqual([]);
});

test('nothing but redact.ts calls a value redacted', () => {
  expect(filesWith(/as Redacted\b/)).toEqual(['report/redact.ts']);
});
