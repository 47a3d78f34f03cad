// What Epinio's server does with the Helm library, done with the Helm program.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { dump, loadAll } from 'js-yaml';
import { tempDir, writeTree } from '../../files.js';
import { request } from '../../http.js';
import { start } from '../../process.js';
import { tools } from '../../tools.js';
import { releaseNameOf } from '../names.js';
import { revisionsOf } from '../releases.js';
import { fileIn, metadataOf } from './chart-store.js';

const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

function merged(given, defaults) {
  if (!isMap(given) || !isMap(defaults)) return given;
  const entries = Object.entries(given).map(([key, value]) => [key, merged(value, defaults[key])]);
  return { ...defaults, ...Object.fromEntries(entries) };
}

/** Helm's lint writes the chart's defaults into the maps that it is given, and Epinio then deploys with those maps. */
function afterLint(values, archive) {
  const [defaults] = loadAll(fileIn(readFileSync(archive), 'values.yaml') ?? '');
  return Object.fromEntries(Object.entries(values).map(([key, map]) => [key, merged(map, defaults?.[key])]));
}

/** One life of the server's process: its caches end with it. `timeoutMs()` is what Helm may wait. */
export function startHelm(installation, { since, services, timeoutMs, log }) {
  const { cluster, registry } = installation;
  // A process this short needs no garbage collection.
  const env = { HOME: tempDir('epinio-home'), KUBECONFIG: installation.kubeconfig, GOGC: 'off' };
  const running = new Set();
  const cache = new Map();
  const turns = new Map();

  async function helm(args, input) {
    const process = start(tools.helm3, args, { env, input });
    running.add(process);
    const { status, stderr } = await process.done;
    running.delete(process);
    if (status !== 0) throw new Error(stderr.replace(/^.*Error: ((UPGRADE|INSTALLATION) FAILED: )?/s, '').trim());
  }

  /** Only a success is kept. */
  function once(key, work) {
    if (!cache.has(key)) cache.set(key, work());
    return cache.get(key).catch((error) => {
      cache.delete(key);
      throw error;
    });
  }

  function inTurn(key, work) {
    const turn = (turns.get(key) ?? Promise.resolve()).then(work, work);
    turns.set(key, turn);
    return turn;
  }

  async function download(url) {
    const { origin } = new URL(url);
    const { status, body } = await request(url.replace(origin, services.get(origin) ?? origin), { ca: registry.ca });
    if (status >= 400) throw new Error(`retrieving chart reference: failed to fetch url: failed with status ${status}`);
    return join(writeTree(tempDir('urlcache'), { 'chart.tgz': body }), 'chart.tgz');
  }

  /** The path of an AppChart's archive. A tarball and a repository's index are read only once. */
  async function archiveOf({ helmRepo, helmChart }) {
    if (!helmRepo) return existsSync(helmChart) ? helmChart : once(helmChart, () => download(helmChart));
    const [, chart, version] = /^([^:]*):?(.*)$/.exec(helmChart);
    const dir = tempDir('pulled');
    const pull = ['pull', '--version', version || '>0.0.0-0', '--destination', dir];
    const trust = registry.caFile ? ['--ca-file', registry.caFile] : [];
    if (helmRepo.startsWith('oci://')) {
      if (!since('1.14.3')) throw new Error('this Epinio cannot deploy from an OCI registry');
      const login =
        helmRepo === installation.helmRepo ? ['--username', registry.username, '--password', registry.password] : [];
      await helm([...pull, ...trust, ...login, `${helmRepo}/${chart}`]);
    } else {
      const name = createHash('sha1').update(helmRepo).digest('hex');
      await once(name, () => helm(['repo', 'add', name, helmRepo, ...trust]));
      await helm([...pull, `${name}/${chart}`]);
    }
    return join(dir, readdirSync(dir)[0]);
  }

  function reusesValues(last, archive, { values = {} }) {
    if (!since('1.14.2')) return true;
    const identity = ({ name, version } = {}, chartConfig = {}) => [name, version, chartConfig];
    const next = identity(metadataOf(readFileSync(archive)), values);
    return isDeepStrictEqual(identity(last.chart.metadata, last.config.chartConfig), next);
  }

  async function deploy(app, { spec }, values) {
    const release = [releaseNameOf(app.name), '--namespace', app.namespace];
    const lastRevision = async () => (await revisionsOf(cluster, app)).at(-1);
    const archive = await archiveOf(spec);
    const found = await lastRevision();
    // Epinio reads the status before it takes the lock, so a deploy that overlaps another uninstalls the app.
    if (found && found.info.status !== 'deployed') {
      log(`Will remove existing release with status ${found.info.status}`);
      await inTurn(release.join(), () => helm(['uninstall', ...release, '--wait', '--ignore-not-found']));
    }
    await inTurn(release.join(), async () => {
      await helm(['lint', archive, '--values', '-'], dump(values, { forceQuotes: true })).catch(() => {
        throw new Error(`linting for chartpath "${archive}" failed`);
      });
      const last = await lastRevision();
      const how = last ? ['upgrade', `--reuse-values=${reusesValues(last, archive, spec)}`] : ['install'];
      const limits = ['--atomic', '--timeout', `${timeoutMs()}ms`, ...(last ? ['--history-max', '0'] : [])];
      const input = dump(afterLint(values, archive), { forceQuotes: true });
      await helm([...how, ...release, archive, ...limits, '--values', '-'], input);
    });
  }

  return { deploy, stop: () => Promise.all([...running].map((process) => process.stop())) };
}
