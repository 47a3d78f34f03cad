import { onTestFinished } from 'vitest';
import { startChartsync } from './chartsync.js';
import { tempDir } from './files.js';
import { request } from './http.js';
import { waitFor } from './process.js';

/** A chart with its spec in `charts/NAME`. */
export function chartAt(name, version, { description = 'First', folder = `charts/${name}` } = {}) {
  const spec = { apiVersion: 'application.epinio.io/v1', kind: 'AppChart', metadata: { name }, spec: { description } };
  return {
    [`${folder}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
    [`${folder}/templates/note.txt`]: `version ${version}\n`,
    [`${folder}/appchart.yaml`]: JSON.stringify(spec),
  };
}

/** Starts the bundle's `watch` until the test ends. Reading its log throws on a line that is not JSON. */
export async function startWatch(url, args, { env, interval = '200ms', ...options } = {}) {
  const tmp = tempDir('watch-tmp');
  const home = tempDir('home');
  const running = await startChartsync(['watch', url, '--interval', interval, '--listen', '127.0.0.1:0', ...args], {
    ...options,
    env: { TMPDIR: tmp, HOME: home, ...env },
  });
  onTestFinished(running.stop);
  const lines = () =>
    running.stderr
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const having = (fields) => (line) => Object.entries(fields).every(([key, value]) => line[key] === value);

  /** The first line with these fields, from the line `from` on. */
  async function line(fields, from = 0) {
    const find = () => {
      const found = lines().slice(from).find(having(fields));
      if (!found && running.child.exitCode !== null) throw new Error('watch has ended');
      return found;
    };
    return waitFor(find, JSON.stringify(fields)).catch((error) => {
      throw new Error(`${error.message}\n${running.stderr.slice(-3000)}`);
    });
  }

  const get = async (path) => request(`http://127.0.0.1:${(await line({ event: 'start' })).port}${path}`);
  return Object.assign(running, {
    tmp,
    home,
    lines,
    line,
    get,
    all: (fields) => lines().filter(having(fields)),
    /** Like `line`, among those that are still to come. */
    next: (fields) => line(fields, lines().length),
    applied: (commit) => line({ event: 'cycle', result: 'success', commit }),
    /** By name with labels, without `chartsync_`. */
    async metrics() {
      const samples = (await get('/metrics')).text.matchAll(/^chartsync_(\S+) (\S+)$/gm);
      return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]));
    },
    terminate() {
      running.child.kill('SIGTERM');
      return running.done;
    },
  });
}
