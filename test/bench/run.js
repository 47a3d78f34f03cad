// The benchmark. Usage: npm run bench [-- SCENARIO...]
import { availableParallelism, cpus } from 'node:os';
import { startEpinioStack } from '../support/epinio-stack.js';
import { installTools } from '../support/install-tools.js';
import { broken, dryRun, heavy, manyApps } from './evidence.js';
import { health } from './health.js';
import { impact } from './impact.js';
import { base, pins } from './repository.js';
import { serve } from './serve.js';
import { large, scale } from './size.js';
import { speed, startUp } from './speed.js';
import { watch } from './watch.js';

const SCENARIOS = {
  'start-up': startUp,
  speed,
  impact,
  'dry-run': dryRun,
  'many-apps': manyApps,
  health,
  heavy,
  broken,
  large,
  watch,
  serve,
  scale,
  pins,
  base,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SCENARIOS);
const unknown = chosen.filter((name) => !Object.hasOwn(SCENARIOS, name));
if (unknown.length > 0) throw new Error(`no scenario ${unknown}; there are ${Object.keys(SCENARIOS).join(', ')}`);
const missing = installTools(['etcd', 'kubeApiserver', 'openssl', 'registry', 'kubectl', 'helm3', 'helm4', 'node24']);
if (Object.keys(missing).length > 0) throw new Error(`programs are missing: ${JSON.stringify(missing)}`);

console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}\n`);
console.log('| Measure | Result | Goal |\n|---|---|---|');
for (const name of chosen) {
  // New servers each time, so that no scenario pays for what another left.
  const stack = await startEpinioStack();
  try {
    for await (const { measure, result, goal = '', met = true } of await SCENARIOS[name](stack)) {
      console.log(`| ${measure} | ${result} | ${goal}${met ? '' : ': MISSED'} |`);
      if (!met) process.exitCode = 1;
    }
  } finally {
    await stack.stop();
  }
}
