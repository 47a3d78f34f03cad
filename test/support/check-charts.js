// A chart that meets every rule, and small edits of it.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { loadMetadata } from '../../src/chart/metadata.ts';
import { findHelm } from '../../src/helm/helm.ts';
import { judgeDeploys } from '../../src/judge/judge.ts';
import { completeSpec } from '../../src/model/appchart.ts';
import { SAMPLES_ONLY } from '../../src/model/evidence.ts';
import { buildImpact } from '../../src/plan/impact.ts';
import { testRuntime } from './runtime.js';
import { ROOT, tools } from './tools.js';

const FOLDER = join(ROOT, 'test/support/check-chart');
const PATHS = [
  'Chart.yaml',
  'values.yaml',
  ...readdirSync(join(FOLDER, 'templates')).map((name) => `templates/${name}`),
];

export const GOOD = Object.fromEntries(PATHS.map((path) => [path, readFileSync(join(FOLDER, path), 'utf8')]));
export const DEPLOYMENT = 'templates/deployment.yaml';
export const SERVICE = 'templates/service.yaml';
export const INGRESS = 'templates/ingress.yaml';
export const EXTRA = 'templates/extra.yaml';
export const NEXT_VERSION = { 'Chart.yaml': ['1.0.0', '1.1.0'] };

/** An edit is a file's whole text, `null` to remove it, or `[old, new, old, new, …]`. */
export function edited(files, ...editsInOrder) {
  const result = { ...files };
  for (const [path, edit] of editsInOrder.flatMap(Object.entries)) {
    if (edit === null) delete result[path];
    else if (typeof edit === 'string') result[path] = edit;
    else {
      for (let index = 0; index < edit.length; index += 2) {
        const changed = result[path].replace(edit[index], () => edit[index + 1]);
        if (changed === result[path]) throw new Error(`${path} does not hold ${edit[index]}`);
        result[path] = changed;
      }
    }
  }
  return result;
}

export function chartOf(texts) {
  const files = new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));
  return { metadata: loadMetadata(files), files };
}

export function specOf({ settings, ...rest } = {}) {
  const port = { type: 'integer', minimum: '1', maximum: '65535' };
  return completeSpec({ helmRepo: 'oci://registry.example.com/apps', ...rest, settings: { port, ...settings } });
}

/** One side of a change, for `assessImpact`. */
export const side = (files, spec) => ({ chart: chartOf(files), spec: specOf(spec) });

/** The effect of a change on `apps`, with no cluster. `before` is a side, or `{ gap }`. */
export async function assessImpact(helm, { before, after, apps, ...options }) {
  const current = before.gap ? { spec: after.spec, chart: before } : { ...before, chart: { value: before.chart } };
  const question = { current, next: after, apps };
  return buildImpact(await judgeDeploys({ helm, evidence: SAMPLES_ONLY, ...options }, question));
}

export function app(name, more) {
  return { namespace: 'workspace', name, chart: 'good', settings: {}, routes: [`${name}.example.com`], ...more };
}

/** The real Helm of that name, for the tests of one suite. `runs` lists the arguments of each process. */
export function useHelm(name, requestTimeout = 120_000) {
  let real;
  beforeAll(async () => {
    real = await findHelm(testRuntime(), { helm: tools[name], requestTimeout });
  });
  afterAll(() => real?.close());
  const runs = [];
  return {
    runs,
    batches: true,
    run(args, ...rest) {
      runs.push(args);
      return real.run(args, ...rest);
    },
  };
}
