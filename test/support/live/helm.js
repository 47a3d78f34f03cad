import { tempDir } from '../files.js';
import { start } from '../process.js';
import { tools } from '../tools.js';
import { deployValues, releaseName } from './apps.js';

/**
 * Starts Helm 3.19, which Epinio has built in, for `app` and the chart in `dir` with its AppChart's `spec`.
 * Each function gives what `start` gives.
 */
export function helmFor(cluster, moreEnv) {
  const env = { HOME: tempDir('home'), KUBECONFIG: cluster.kubeconfig(), GOGC: '400', ...moreEnv };
  const helm = (args, app, spec, restartedAt) =>
    start(tools.helm3, [...args, '--namespace', app.namespace, '--values', '-'], {
      env,
      input: JSON.stringify(deployValues(app, spec, restartedAt)),
    });
  return {
    lint: (app, { dir, spec }) => helm(['lint', dir], app, spec),
    install: (app, { dir, spec }, more = []) => helm(['install', releaseName(app), dir, ...more], app, spec),
    upgrade: (app, { dir, spec }, more = []) =>
      helm(['upgrade', releaseName(app), dir, ...more], app, spec, `${Date.now()}000000`),
  };
}
