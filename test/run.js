// Installs what the tests need, then runs vitest with the given arguments.
// `--isolated VARIABLE` runs it in a network namespace, for the program that the variable names.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { installTools } from './support/install-tools.js';
import { isolated } from './support/isolation.js';
import { ROOT } from './support/tools.js';

function runOrExit(program, ...args) {
  const { status, error } = spawnSync(program, args, { cwd: ROOT, stdio: 'inherit' });
  if (error) console.error(`${program} could not be run: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

function packagesAreCurrent() {
  const packagesIn = (file) => JSON.parse(readFileSync(join(ROOT, file), 'utf8')).packages;
  if (!existsSync(join(ROOT, 'node_modules/.package-lock.json'))) return false;
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) =>
      path === '' || (installed[path] ? installed[path].version === version : optional),
  );
}

const args = process.argv.slice(2);
const variable = args[0] === '--isolated' ? args.splice(0, 2)[1] : undefined;
if (variable && !existsSync(process.env[variable] ?? '')) {
  console.error(`Set ${variable} to the path of the program to test against; docs/testing.md says which.`);
  process.exit(1);
}

if (!packagesAreCurrent()) runOrExit('npm', 'ci', '--include=dev', '--no-audit', '--no-fund');
const paths = args.filter((arg) => arg.startsWith('test/'));
const isUnitOnly = paths.length > 0 && paths.every((path) => path.startsWith('test/unit'));
for (const [name, reason] of Object.entries(isUnitOnly ? {} : installTools())) {
  console.error(`Could not fetch ${name}: ${reason}. Put it on PATH to run the suites that need it.`);
}
const vitest = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', ...args];
runOrExit(...(variable ? isolated(vitest) : vitest));
