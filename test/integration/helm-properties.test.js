// Seeded cases for the parsers that we wrote, put to real Helm in batches.
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unpackChart } from '../../src/chart/archive.ts';
import { highestMatch, parseRange, parseVersion, satisfies } from '../../src/lib/version-range.ts';
import { chartYaml, helmLint, helmPackage, load, pathsOf, repositoryOf, under } from '../support/helm-charts.js';
import { needs } from '../support/needs.js';
import { output } from '../support/process.js';
import { helms, SEED } from '../support/size.js';
import { tools } from '../support/tools.js';

const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: SEED, numRuns });
const oneOf = (...choices) => fc.constantFrom(...choices);
const often = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 8 }, rare);
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
const several = (item, maxLength, separator) =>
  fc.tuple(fc.array(item, { minLength: 1, maxLength }), separator).map(([items, between]) => items.join(between));

const FILES = 'a ab b.md .md é [a] !a docs/a docs/b.md docs/ab/a templates/a templates/.a templates/ab/.a'.split(' ');
const globPart = often(
  oneOf('a', 'b', 'ab', '*', '*', '?', '.md', 'docs', 'templates', '/', '/', '[ab]', '[^a]', '[a-z]', 'é'),
  oneOf('[!a]', '[', ']', '[]', '[a-]', '[z-a]', '\\', '\\[', '\\a', '{a,b}', '.', './', '//', ' ', '#', '-', '^', '!'),
);
const rule = joined(often(oneOf(''), oneOf('!', '/', ' ', '#')), several(globPart, 3, oneOf('')), oneOf('', '', '/'));
const helmignore = several(rule, 3, oneOf('\n', '\r\n', ' \n\n'));

const number = oneOf('0', '0', '1', '1', '2', '3');
const prerelease = oneOf('', '', '', '', '-0', '-rc1', '-rc.2', '-rc.10', '+b');
const version = joined(oneOf('', '', '', 'v'), several(number, 3, oneOf('.')), prerelease);
const fullVersion = joined(number, oneOf('.'), number, oneOf('.'), number, prerelease);
const pattern = joined(
  oneOf('', '', 'v'),
  several(often(number, oneOf('x', '*', 'X', '01')), 3, oneOf('.')),
  prerelease,
);
const operator = oneOf('', '=', '!=', '>', '<', '>=', '<=', '=>', '=<', '~', '~>', '^');
const bound = often(joined(operator, oneOf('', '', ' '), pattern), joined(pattern, oneOf(' - '), pattern));
const range = several(several(bound, 2, oneOf(' ', ', ', ',')), 2, oneOf(' || ', '||'));
const noise = oneOf(' ', ',', '|', '||', '-', ' - ', '.', '=', '>', 'a', 'v', 'x', '+', '.4', '0', '');
const damaged = (text) =>
  fc
    .tuple(text, fc.nat(), noise)
    .map(
      ([whole, at, extra]) => whole.slice(0, at % (whole.length + 1)) + extra + whole.slice(at % (whole.length + 1)),
    );

/** One chart for each case, and their folders. */
function chartsFor(cases, filesOf) {
  const names = cases.map((_, index) => `c${index}`);
  const root = repositoryOf(
    ...cases.map((one, index) => under(names[index], { 'Chart.yaml': chartYaml(names[index]), ...filesOf(one) })),
  );
  return { root, names, folders: names.map((name) => join(root, name)) };
}

for (const name of helms('helm4')) {
  needs(name)(`seeded cases beside ${name} (seed ${SEED})`, () => {
    test('.helmignore keeps the same files, and fails for the same rules', async () => {
      // Helm 3 drops one more leading slash for each path that it tries. We do as Helm 4 does.
      const cases = sample(helmignore, 300).filter((text) => name === 'helm4' || !/^[ !]?\/\//m.test(text));
      const empty = Object.fromEntries(FILES.map((path) => [path, '']));
      const { root, names, folders } = chartsFor(cases, (text) => ({ ...empty, '.helmignore': text }));
      const ours = await Promise.all(names.map(async (folder) => (await load(root, folder)).chart));

      const refused = [...cases.keys()].filter((index) => !ours[index]);
      const reports = await helmLint(
        tools[name],
        refused.map((index) => folders[index]),
      );
      expect(refused.filter((_, at) => !reports[at].includes('unable to load chart')).map((i) => cases[i])).toEqual([]);

      const accepted = [...cases.keys()].filter((index) => ours[index]);
      const archives = await helmPackage(
        tools[name],
        accepted.map((index) => folders[index]),
      );
      for (const [at, index] of accepted.entries()) {
        expect(pathsOf(ours[index]), JSON.stringify(cases[index])).toEqual(pathsOf(await unpackChart(archives[at])));
      }
      expect(refused.length).toBeGreaterThan(20);
      expect(new Set(accepted.map((index) => pathsOf(ours[index]).join())).size).toBeGreaterThan(20);
    });

    /** `semverCompare` and `semver` in templates are the code that resolves dependencies. */
    async function evaluate(template, values) {
      const files = { 'templates/a.yaml': `result: |\n  ${template}`, 'values.yaml': JSON.stringify(values) };
      const [folder] = chartsFor([files], () => files).folders;
      return (await output(tools[name], ['template', folder])).split('result: |')[1].trim().split(/\s+/);
    }

    test('a range admits the same versions', async () => {
      const versions = [...new Set([...sample(version, 30), ...sample(fullVersion, 90)])];
      const ranges = sample(often(range, damaged(range)), 700).filter(parseRange);
      const rows = await evaluate(
        '{{ range $r := .Values.ranges }}{{ range $.Values.versions }}{{ semverCompare $r . | ternary 1 0 }}{{ end }} {{ end }}',
        { ranges, versions },
      );
      const differences = ranges.flatMap((text, row) => {
        const other = versions.filter((one, column) => satisfies(one, text) !== (rows[row][column] === '1'));
        return other.length > 0 ? [`${text}: ${other.slice(0, 4)}`] : [];
      });
      expect(differences).toEqual([]);
      expect(new Set(rows).size).toBeGreaterThan(200);
    });

    test('the same ranges and versions are malformed', async () => {
      const cases = [
        ...sample(damaged(range), 250).map((text) => ({
          call: 'semverCompare .Values.text "1.0.0"',
          text,
          ok: parseRange(text),
        })),
        ...sample(damaged(version), 100).map((text) => ({ call: 'semver .Values.text', text, ok: parseVersion(text) })),
      ];
      const { folders } = chartsFor(cases, ({ call, text }) => ({
        'templates/a.yaml': `{{ $_ := ${call} }}`,
        'values.yaml': JSON.stringify({ text }),
      }));
      const reports = await helmLint(tools[name], folders);
      expect(
        cases
          .filter(({ ok }, at) => reports[at].includes('error calling semver') === Boolean(ok))
          .map(({ text }) => text),
      ).toEqual([]);
      expect(cases.filter(({ ok }) => !ok).length).toBeGreaterThan(50);
    });

    test('the higher of two versions is the same', async () => {
      const pairs = sample(fc.tuple(fc.oneof(version, fullVersion), version), 500);
      const signs = await evaluate(
        '{{ range .Values.pairs }}{{ (semver (first .)).Compare (semver (last .)) }} {{ end }}',
        { pairs },
      );
      expect(pairs.map((pair) => highestMatch(pair, '>=0.0.0-0'))).toEqual(
        pairs.map(([first, second], at) => (signs[at] === '-1' ? second : first)),
      );
    });
  });
}
