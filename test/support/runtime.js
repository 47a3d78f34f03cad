import { setMaxListeners } from 'node:events';
import { tempDir } from './files.js';
import { cleanEnv } from './process.js';

/**
 * A Runtime with its own HOME. Beyond that interface: `logs` holds each `{ level, message }` unredacted, `added` the
 * registered secrets, and `controllers.stopping` and `controllers.signal` abort its two signals.
 */
export function testRuntime({ env, cwd = tempDir('cwd') } = {}) {
  const logs = [];
  const added = new Set();
  const controllers = { stopping: new AbortController(), signal: new AbortController() };
  setMaxListeners(0, controllers.stopping.signal, controllers.signal.signal);
  const logAt = (level) => (message) => logs.push({ level, message });
  return {
    env: cleanEnv(env),
    cwd,
    log: {
      debug: logAt('debug'),
      info: logAt('info'),
      warn: logAt('warn'),
      progress: (task, done, total) => logAt('progress')(`${task} ${done}/${total}`),
      phase(title, work) {
        logAt('phase')(title);
        return work();
      },
    },
    secrets: {
      add: (secret) => secret && added.add(secret),
      redact: (text) =>
        [...added].sort((a, b) => b.length - a.length).reduce((rest, secret) => rest.replaceAll(secret, '***'), text),
    },
    stopping: controllers.stopping.signal,
    signal: controllers.signal.signal,
    logs,
    added,
    controllers,
  };
}
