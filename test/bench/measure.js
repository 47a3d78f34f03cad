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

/** Times a whole process. Gives its JSON, with `seconds` and `peakBytes`. */
export async function timedJson(args, cwd) {
  const command = [...PROBE, CLI, ...args, '--format', 'json'];
  const { seconds, stdout, stderr } = await timed(() => run(process.execPath, command, { cwd }));
  if (!stdout) throw new Error(`chartsync ${args.join(' ')} failed\n${stderr}`);
  return { ...JSON.parse(stdout), seconds, peakBytes: Number(/^peak-bytes (\d+)$/m.exec(stderr)[1]) };
}

/** Also makes sure that it did the work: `expected` is as `{ create: 100 }`. */
export async function timedChartsync(args, cwd, expected) {
  const result = await timedJson(args, cwd);
  const { changes, problems } = result;
  for (const [action, amount] of Object.entries(expected)) {
    const found = changes.filter((change) => change.action === action && (change.outcome ?? 'done') === 'done').length;
    const details = JSON.stringify([problems, changes[0]?.reasons]);
    if (found !== amount) throw new Error(`expected ${amount} × ${action}, and found ${found}: ${details}`);
  }
  return result;
}

export function memoryRow(measure, { peakBytes }, limit) {
  return { measure, result: inMegabytes(peakBytes), goal: `${limit} MB`, met: peakBytes < limit * 1e6 };
}

/** `big` had ten times the input of `small`. */
export function growthRow(measure, small, big) {
  const times = big.seconds / small.seconds;
  const result = `${inSeconds(big.seconds)}, ${times.toFixed(1)} times as long as a tenth`;
  return { measure, result, goal: '10 times', met: times <= 10 };
}
