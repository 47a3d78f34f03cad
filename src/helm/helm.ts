import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { packChart } from '../chart/archive.ts';
import { asYaml } from '../kube/objects.ts';
import { findProgram, runProgram } from '../lib/program.ts';
import { MIB } from '../model/bytes.ts';
import { type Chart, withFiles } from '../model/chart.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Options } from '../options/table.ts';
import { withNullDefaults } from './emulate.ts';

const MAX_OUTPUT_MIB = 32;

export interface HelmResult {
  /** `cut-off`: it did not start, crashed, was killed or ran into a limit, which `stderr` then says. */
  outcome: 'done' | 'failed' | 'cut-off';
  stdout: string;
  stderr: string;
}

/** What `helm template` is given besides the chart. */
export interface ReleaseInput {
  name: string;
  namespace: string;
  isUpgrade: boolean;
  values: Record<string, object>;
}

export interface Helm {
  /** Whether one process may render many releases. */
  batches: boolean;
  /** Runs `helm ARGS CHART --values -`. Values can hold an app's environment, so they never go in a file. */
  run(args: readonly string[], chart: Chart, values: object, shareOfTime?: number): Promise<HelmResult>;
  close(): Promise<void>;
}

/** Templates come from pull requests, so Helm gets no credential, plugin or kubeconfig. */
function environment({ env }: Runtime, scratch: string): NodeJS.ProcessEnv {
  const folders = ['HOME', 'USERPROFILE', 'APPDATA', 'TMPDIR', 'TEMP', 'TMP'];
  return {
    ...Object.fromEntries(folders.map((name) => [name, scratch])),
    PATH: env.PATH ?? env.Path,
    SystemRoot: env.SystemRoot ?? env.SYSTEMROOT,
    KUBECONFIG: join(scratch, 'no-kubeconfig'),
    // Fewer collections make these short runs about a quarter faster.
    GOGC: '1000',
    GOMEMLIMIT: '128MiB',
  };
}

async function execute(
  runtime: Runtime,
  program: string,
  scratch: string,
  timeoutMs: number,
  args: string[],
  input?: string,
): Promise<HelmResult> {
  const place = { cwd: scratch, env: environment(runtime, scratch) };
  const limits = { signal: runtime.signal, timeoutMs, maxBytes: MAX_OUTPUT_MIB * MIB };
  const result = await runProgram(program, args, { ...place, ...limits, input });
  const cutOff = (why: string): HelmResult => ({ outcome: 'cut-off', stdout: '', stderr: why });
  switch (result.how) {
    case 'exited':
      // Only an error of Helm's own says something about the chart. A crash does not.
      if (result.status !== 0 && !/^Error: /m.test(result.stderr))
        return cutOff(`Helm ended with status ${result.status}`);
      return { outcome: result.status === 0 ? 'done' : 'failed', stdout: result.stdout, stderr: result.stderr };
    case 'printed-too-much':
      return cutOff(`Helm printed over ${MAX_OUTPUT_MIB} MiB`);
    case 'timed-out':
      return cutOff(`Helm did not finish in ${timeoutMs / 1000} s (--request-timeout)`);
    case 'killed':
      return cutOff(`Helm was ended by ${result.signal}`);
    case 'not-started':
      return cutOff(`cannot run ${program}: ${result.code}`);
  }
}

/** Undefined when PATH has no Helm that can be used. A `--helm` that cannot be used is an error. */
export async function findHelm(
  runtime: Runtime,
  options: Pick<Options, 'helm' | 'requestTimeout' | 'noBatch'>,
): Promise<Helm | undefined> {
  const program = findProgram(options.helm ?? 'helm', runtime);
  if (!program) {
    if (options.helm === undefined) return undefined;
    throw new UserError(`--helm: ${options.helm} is not a program`, 'give the path of Helm 3 or 4');
  }
  const scratch = mkdtempSync(join(tmpdir(), 'chartsync-helm-'));
  const close = async () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  const run = (args: string[], input?: string, shareOfTime = 1) =>
    execute(runtime, program, scratch, options.requestTimeout * shareOfTime, args, input);

  let isHelm319: boolean;
  try {
    const { stdout, stderr } = await run(['version', '--short']);
    if (!/^v[34]\.\d/.test(stdout)) {
      const answer = (stdout || stderr).trim().split('\n')[0]?.slice(0, 200) || 'nothing';
      throw new UserError(`${program} is not Helm 3 or 4 (asked for its version: ${answer})`, 'name one with --helm');
    }
    isHelm319 = stdout.startsWith('v3.19.');
    runtime.log.debug(`rendering with ${program} ${stdout.trim()}`);
  } catch (thrown) {
    await close();
    if (options.helm !== undefined || runtime.signal.aborted || !(thrown instanceof UserError)) throw thrown;
    runtime.log.warn(thrown.message);
    return undefined;
  }

  const limit = pLimit(availableParallelism());
  return {
    batches: !options.noBatch,
    run: (args, original, given, shareOfTime) =>
      limit(async () => {
        const [chart, values] = isHelm319 ? [original, given] : withNullDefaults(original, given);
        // An archive, as Epinio has it: Helm would apply .helmignore to a folder once more.
        const archive = `${randomUUID()}.tgz`;
        try {
          writeFileSync(join(scratch, archive), await packChart(withoutExternalSchemas(chart)));
          return await run([...args, archive, '--values', '-'], asYaml(values), shareOfTime);
        } finally {
          rmSync(join(scratch, archive), { force: true });
        }
      }),
    close,
  };
}

// Helm loads any URL or file that a values.schema.json refers to, and charts come from pull requests.

const SCHEMA_FILE = /^(charts\/[^/]+\/)*values\.schema\.json$/;
const REFERENCE = /^\$(ref|dynamicRef|recursiveRef|schema)$/;
/** A part of the same schema, or a draft that is built into Helm. */
const AT_HAND = /^(#|$|https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$)/;

function classifySchema(text: string): 'whole' | 'external' | 'broken' {
  let isExternal = false;
  try {
    JSON.parse(text, (key, value) => {
      isExternal ||= REFERENCE.test(key) && typeof value === 'string' && !AT_HAND.test(value);
    });
  } catch {
    return 'broken';
  }
  return isExternal ? 'external' : 'whole';
}

function listSchemas(chart: Chart) {
  return [...chart.files]
    .filter(([path]) => SCHEMA_FILE.test(path))
    .map(([path, bytes]) => ({ path, text: String(bytes), kind: classifySchema(String(bytes)) }));
}

/** The paths of the schemas that refer to anything outside themselves. */
export function externalSchemas(chart: Chart): string[] {
  return listSchemas(chart).flatMap(({ path, kind }) => (kind === 'external' ? [path] : []));
}

/** The chart as Helm may have it. A broken schema stays for Helm to report, but with no keyword that it could follow. */
function withoutExternalSchemas(chart: Chart): Chart {
  const changed = listSchemas(chart)
    .filter(({ kind }) => kind !== 'whole')
    .map(({ path, text, kind }) => [path, kind === 'broken' ? text.replace(/\$|\\u0024/g, '_') : undefined] as const);
  return withFiles(chart, changed);
}
