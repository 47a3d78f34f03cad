// Our archive against the source as real Helm builds it: the same rendering, and the same digest.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { unpackChart } from '../../src/chart/archive.ts';
import { compareCharts } from '../../src/chart/compare.ts';
import { chartDigest } from '../../src/chart/digest.ts';
import {
  archiveFile,
  chartFolder,
  chartYaml,
  helmBuilt,
  helmPackage,
  load,
  local,
  repositoryOf,
  tgzOf,
  under,
} from '../support/helm-charts.js';
import { needs } from '../support/needs.js';
import { output } from '../support/process.js';
import { helms } from '../support/size.js';
import { tools } from '../support/tools.js';

function library(name, body, dependencies) {
  return under(name, {
    'Chart.yaml': chartYaml(name, { type: 'library', dependencies: dependencies ?? [] }),
    'templates/_helpers.tpl': `{{ define "${name}.say" }}${body}{{ end }}`,
  });
}

const BY_HAND = `# Comments, order, unknown keys and empty fields are lost in helm package.
version: 1.2.3+up4
name: web
apiVersion: v2
unknown: field
AppVersion: "2.0"
keywords: []
description: >
  Café au lait,
  "two" lines\u00a0& <more>
maintainers:
  - {name: Team, email: ""}
annotations: {b: "1", a: "x\\ny", 10: ten, 9: nine, empty: }
`;

/** `build` lists the folders for `helm dependency build`, innermost first; `shows` proves that the part is rendered. */
const CASES = {
  'a Chart.yaml written by hand, with unusual files': {
    files: chartFolder('web', undefined, {
      'Chart.yaml': BY_HAND,
      'values.yaml': '\ufeffports: [\r\n  80,\r\n]\r\n',
      'values.schema.json': '{ "type": "object" }',
      '.helmignore': '*.bak\n',
      'files/old.bak': 'ignored',
      'files/crème brûlée.bin': Buffer.from([0, 255, 128]),
      'files/empty': '',
      [`files/${'long/'.repeat(30)}${'n'.repeat(120)}`]: 'far',
      'templates/.swap': '{{ fail "hidden" }}',
    }),
    shows: ['1.2.3+up4', 'crème brûlée.bin', '[80]'],
  },
  'file:// dependencies, transitive and aliased': {
    files: {
      ...chartFolder('web', {
        dependencies: [
          local('cache', { alias: 'hot', 'import-values': [{ child: 'sizes', parent: 'imported' }] }),
          local('cache', { alias: 'cold', version: '>=1.0, <2' }),
          local('cache', { alias: 'never', condition: 'never.enabled' }),
        ],
      }),
      'web/values.yaml': 'never: {enabled: false}\nhot: {own: 1}\n',
      ...chartFolder('cache', { dependencies: [local('disk')] }, { 'values.yaml': 'sizes: {small: 1}\n' }),
      ...chartFolder('disk', {}, { '.helmignore': 'secret\n', 'files/secret': 'no', 'files/kept': 'yes' }),
    },
    build: ['cache', 'web'],
    shows: ['web/charts/hot/charts/disk/', 'web/charts/cold/', 'imported', 'files/kept'],
  },
  'a library on a library': {
    files: {
      ...chartFolder('web', { dependencies: [local('common')] }),
      'web/templates/say.yaml': 'said: {{ include "common.say" . }}',
      ...library('common', 'common+{{ include "base.say" . }}', [local('base')]),
      ...library('base', 'base'),
    },
    build: ['common', 'web'],
    shows: ['said: common+base'],
  },
  'a vendored folder, declared or not, under the rules of the root': {
    files: {
      ...chartFolder('web', { dependencies: [{ name: 'db', version: '1.x', alias: 'main' }] }),
      'web/.helmignore': 'by-root\n',
      ...under('web/charts', chartFolder('db', {}, { '.helmignore': 'own\n', 'files/own': '', 'files/by-root': '' })),
      ...under('web/charts', chartFolder('extra')),
      'web/charts/_disabled/Chart.yaml': 'not a chart',
    },
    build: ['web'],
    shows: ['web/charts/main/', 'web/charts/extra/', 'files/own'],
  },
  'a vendored archive': {
    files: {
      ...chartFolder('web', { dependencies: [{ name: 'db', version: '1.0.0', repository: 'oci://127.0.0.1:1/x' }] }),
      'web/.helmignore': 'inside\n',
      'web/charts/db-1.0.0.tgz': tgzOf('db', {}, { 'files/inside': '', 'charts/disk-1.0.0.tgz': tgzOf('disk') }),
    },
    shows: ['web/charts/db/charts/disk/', 'files/inside'],
  },
  'an archive in a chart that declares no dependency': {
    files: { ...chartFolder('web'), 'web/charts/db-1.0.0.tgz': tgzOf('db') },
    build: ['web'],
    shows: ['web/charts/db/'],
  },
  'stale archives beside a file:// dependency': {
    files: {
      ...chartFolder('web', { dependencies: [local('db', { version: '^1' })] }),
      ...chartFolder('db', { version: '1.1.0' }),
      'web/charts/db-1.9.0.tgz': tgzOf('db', { version: '1.9.0' }),
      'web/charts/gone-1.0.0.tgz': tgzOf('gone'),
    },
    build: ['web'],
    shows: ['1.1.0'],
  },
  'apiVersion v1 with requirements.yaml': {
    files: {
      ...chartFolder('web', { apiVersion: 'v1' }),
      'web/requirements.yaml': JSON.stringify({ dependencies: [local('db', { alias: 'old' })] }),
      ...chartFolder('db'),
    },
    build: ['web'],
    shows: ['web/charts/old/'],
  },
  'two versions of one chart': {
    files: {
      ...chartFolder('web', {
        dependencies: [
          local('db', { alias: 'one' }),
          { name: 'db', version: '2.0.0', repository: 'file://../next/db', alias: 'two' },
        ],
      }),
      ...chartFolder('db'),
      ...under('next', chartFolder('db', { version: '2.0.0' })),
    },
    build: ['web'],
    shows: ['"1.0.0"', '"2.0.0"'],
    helmPackageLosesOne: true,
  },
};

for (const name of helms('helm3')) {
  needs(name)(`packaging beside ${name}`, () => {
    const template = (chart) => output(tools[name], ['template', 'release', chart]);

    test.for(Object.entries(CASES))('%s', async ([, { files, build = [], shows, helmPackageLosesOne }]) => {
      const root = repositoryOf(files);
      const { chart, problems } = await load(root);
      expect(problems.filter((problem) => problem.startsWith('error'))).toEqual([]);
      const built = await helmBuilt(tools[name], root, build);

      const rendered = await template(await archiveFile(chart));
      expect(rendered).toBe(await template(join(built, 'web')));
      for (const text of shows) expect(rendered).toContain(text);

      // The lock and the archives that the build left are accepted, and change nothing.
      expect(chartDigest((await load(built)).chart)).toBe(chartDigest(chart));
      if (helmPackageLosesOne) return;
      const [archive] = await helmPackage(tools[name], [join(built, 'web')]);
      const theirs = await unpackChart(archive);
      expect(compareCharts(theirs, chart).files).toEqual([]);
      expect(chartDigest(theirs)).toBe(chartDigest(chart));
    });

    test('specs and .git, which helm package ships, are no part of the digest', async () => {
      const spec = 'apiVersion: application.epinio.io/v1\nkind: AppChart\nmetadata: {name: web}\n';
      const root = repositoryOf(chartFolder('web', {}, { 'appchart.yaml': spec, '.git/HEAD': 'ref' }));
      const [archive] = await helmPackage(tools[name], [join(root, 'web')]);
      const { chart } = await load(root);
      expect([...chart.files.keys()]).toEqual(['Chart.yaml', 'templates/report.yaml']);
      expect(chartDigest(await unpackChart(archive))).toBe(chartDigest(chart));
    });
  });
}
