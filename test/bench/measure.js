import { join } from 'node:path';
import { bundleDir } from '../support/chartsync.js';
import { run } from '../support/process.js';

export const PROBE = ['--require', join(import.meta.dirname, 'probe.cjs')];
export const CLI = join(await bundleDir(), 'cli.js');

export const inSeconds = (seconds) => `${seconds.toFixed(2)} s`;
export const inMegabytes = (bytes) => `${(bytes / 1e6).toFixed(bytes < 1e8 ? 1 : 0)} MB`;

export async function timed(work) {
  const started = performance.now();
  const result = await work();
  return { ...result, seconds: (performance.now() - started) / 1000 };
}

/** Runs each contender `rounds` times, in turns, and gives the median run of each. */
export async function race(rounds, contenders) {
  const runs = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) runs[name].push(await contender(round));
  }
  const median = (all) => all.sort((a, b) => a.seconds - b.seconds)[Math.floor(all.length / 2)];
  return Object.fromEntries(Object.entries(runs).map(([name, all]) => [name, median(all)]));
}

export async function timedNode(args, options) {
  const result = await timed(() => run(process.execPath, args, options));
  if (result.status !== 0) throw new Error(`node ${args.join(' ')} failed\n${result.stderr}${result.stdout}`);
  return result;
}

/** Times a whole process, and makes sure that it did the work: `expected` is as `{ create: 100 }`. */
export async function timedChartsync(args, cwd, expected) {
  const { seconds, stdout, stderr } = await timedNode([...PROBE, CLI, ...args, '--format', 'json'], { cwd });
  const { changes } = JSON.parse(stdout);
  for (const [action, amount] of Object.entries(expected)) {
    const found = changes.filter((change) => change.action === action).length;
    if (found !== amount) throw new Error(`expected ${amount} × ${action}, and found ${found}`);
  }
  return { seconds, changes, peakBytes: Number(/^peak-bytes (\d+)$/m.exec(stderr)[1]) };
}
