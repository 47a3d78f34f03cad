import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { epinioValues, renderChart } from '../support/example-charts.js';
import { chartsync, needs, output, ROOT, tempDir, tools } from '../support/index.js';
import { helms } from '../support/size.js';

const NAMES = ['123', 'shop', 'yes'];

needs('helm3', 'helm4')('the examples and the starter', () => {
  const cwd = tempDir();
  beforeAll(async () => {
    for (const name of NAMES) {
      expect(await chartsync(['init', name, '--workflow'], { cwd })).toMatchObject({ status: 0 });
    }
  });

  test('the bundle carries the workflow', () => {
    expect(readFileSync(join(cwd, '.github/workflows/chartsync.yml'), 'utf8')).toBe(
      readFileSync(join(ROOT, 'examples/workflows/plan-and-apply.yml'), 'utf8'),
    );
  });

  describe.each(helms('helm3'))('on %s', (name) => {
    const helm = (...args) => output(tools[name], args);

    async function checked(folder) {
      const args = ['check', '--strict', '--format', 'json'];
      const { status, stdout, stderr } = await chartsync(args, { cwd: folder, helm: tools[name] });
      expect(status, stdout + stderr).toBe(0);
      const plan = JSON.parse(stdout);
      expect(plan.problems).toEqual([]);
      return plan.checked.sort();
    }

    test('the examples pass check --strict, and helm lint once the library is built in', async () => {
      const copy = tempDir();
      cpSync(join(ROOT, 'examples'), copy, { recursive: true });
      expect(await checked(copy)).toEqual(expect.arrayContaining(['web', 'web-spread']));
      const charts = ['web', 'app-common'].map((chart) => join(copy, 'charts', chart));
      await helm('dependency', 'build', charts[0]);
      expect(await helm('lint', '--strict', ...charts)).toContain('2 chart(s) linted, 0 chart(s) failed');
    });

    test('a fresh init passes check --strict and helm lint', async () => {
      expect(await checked(cwd)).toEqual(NAMES);
      const charts = NAMES.map((chart) => join(cwd, 'charts', chart));
      expect(await helm('lint', '--strict', ...charts)).toContain('3 chart(s) linted, 0 chart(s) failed');
    });

    test('a fresh init renders every object, with the soft spread', async () => {
      const values = epinioValues({ routes: [{ id: 'example.com', domain: 'example.com', path: '/' }] });
      const objects = await renderChart(tools[name], join(cwd, 'charts/shop'), values);
      expect(objects.map(({ kind }) => kind).sort()).toEqual(['Certificate', 'Deployment', 'Ingress', 'Service']);
      expect(
        objects.find(({ kind }) => kind === 'Deployment').spec.template.spec.topologySpreadConstraints,
      ).toMatchObject([{ topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway' }]);
    });
  });
});
