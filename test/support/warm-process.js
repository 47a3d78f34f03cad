// Starting Node and compiling the bundle is most of what a short command costs. So a plain `npm test` runs one command
// after another in a process that has loaded the bundle before. CI and `npm run test:long` start a new one for each.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { cleanEnv } from './process.js';

const MAIN = fileURLToPath(new URL('warm-main.js', import.meta.url));

/** The processes that wait for a command, by the path of their Node. */
const idle = new Map();

function startProcess(node, flags) {
  const child = spawn(node, [...flags, MAIN], { env: cleanEnv(), stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
  const closed = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (status, signal) => resolve({ status, signal }));
  });
  return { child, closed };
}

/** What the stream gives until `marker`, or until it ends. */
function textUntil(stream, marker) {
  return new Promise((resolve) => {
    let text = '';
    function finish() {
      stream.off('data', add).off('close', finish);
      resolve(text.replace(marker, ''));
    }
    function add(chunk) {
      text += chunk;
      if (text.endsWith(marker)) finish();
    }
    stream.setEncoding('utf8').on('data', add).on('close', finish);
  });
}

/** Runs `node FLAGS SCRIPT ARGS` to its end, and gives what `run` gives. The flags must be the same in each call. */
export async function runWarm({ node, flags, script, args, cwd, env }) {
  if (!idle.has(node)) idle.set(node, []);
  const warm = idle.get(node).pop() ?? startProcess(node, flags);
  const { child, closed } = warm;
  const marker = randomUUID();
  const answered = new Promise((resolve) => child.once('message', resolve));
  child.send({ script, args, cwd, env: cleanEnv(env), marker });
  // A crash ends the process.
  const [{ status, signal = null, isAlive }, stdout, stderr] = await Promise.all([
    Promise.race([answered, closed]),
    textUntil(child.stdout, marker),
    textUntil(child.stderr, marker),
  ]);
  if (isAlive) idle.get(node).push(warm);
  return { status, signal, stdout, stderr };
}
