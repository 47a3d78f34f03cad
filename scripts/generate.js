// Writes the files that follow from the source. Usage: node scripts/generate.js [--check] [DIR]
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { actionMetadata, optionsPage } from './generate-options.js';
import { rbacFiles } from './generate-rbac.js';
import { appChartSchema, appsJsonSchema, configSchema, lockJsonSchema, planJsonSchema } from './generate-schemas.js';

const root = fileURLToPath(new URL('..', import.meta.url));

/** Imports a TypeScript module, which Node 20 cannot do by itself. */
async function load(file) {
  const { outputFiles } = await build({
    entryPoints: [join(root, file)],
    bundle: true,
    format: 'esm',
    platform: 'node',
    write: false,
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`);
}

const table = await load('src/options/table.ts');
const action = await load('src/action/interface.ts');

const GENERATED = {
  'action.yml': actionMetadata(action),
  'docs/reference/options.md': optionsPage(table, action),
  'schemas/appchart.schema.json': appChartSchema(await load('src/scan/spec-schema.ts')),
  'schemas/apps.schema.json': appsJsonSchema(await load('src/report/schemas.ts')),
  'schemas/chartsync.schema.json': configSchema(table, await load('src/model/repository.ts')),
  'schemas/lock.schema.json': lockJsonSchema(await load('src/scan/lock.ts')),
  'schemas/plan.schema.json': planJsonSchema(await load('src/report/schemas.ts')),
  ...rbacFiles(await load('src/commands/setup/identities.ts')),
};

const { values, positionals } = parseArgs({ options: { check: { type: 'boolean' } }, allowPositionals: true });
for (const [file, content] of Object.entries(GENERATED)) {
  const path = join(positionals[0] ?? root, file);
  if (existsSync(path) && readFileSync(path, 'utf8') === content) continue;
  if (values.check) {
    console.error(`${file} is out of date; run node scripts/generate.js`);
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}
