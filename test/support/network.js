import dns from 'node:dns';
import { connect } from 'node:net';
import { Duplex } from 'node:stream';
import { onTestFinished, vi } from 'vitest';
import { packChart } from '../../src/chart/archive.ts';
import { openRemoteCharts } from '../../src/clients/chart-hosts/downloads.ts';
import { openConnection } from '../../src/clients/http/connection.ts';
import { openRegistry } from '../../src/clients/oci/registry.ts';
import { toOciTag } from '../../src/model/location.ts';
import { testRuntime } from './runtime.js';

const TIMEOUT_MS = 60_000;

/** Stops a server when the running test ends. */
export async function forTest(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

function closing(client) {
  onTestFinished(() => client.close());
  return client;
}

/** A connection that does not wait between attempts, and lists in `waits` what it would have waited. */
export function testConnection(options, runtime = testRuntime()) {
  const waits = [];
  const sleep = async (ms) => void waits.push(ms);
  const { send } = closing(openConnection(runtime, { timeoutMs: TIMEOUT_MS, sleep, ...options }));
  return { runtime, waits, send: (method, url, rest) => send({ method, url: new URL(url), ...rest }) };
}

/** The same for the charts below `apps` on a server. */
export function testStore(server, options, runtime = testRuntime()) {
  const waits = [];
  const store = openRegistry(runtime, {
    url: `oci://${server.host}/apps`,
    plainHttp: !server.ca,
    ca: server.ca && [server.ca],
    timeoutMs: TIMEOUT_MS,
    sleep: async (ms) => void waits.push(ms),
    ...options,
  });
  return { ...closing(store), runtime, waits };
}

export function testRemote(options, runtime = testRuntime()) {
  return { ...closing(openRemoteCharts(runtime, { requestTimeout: TIMEOUT_MS, ...options })), runtime };
}

/** A stream to a port on loopback that is no socket, as a tunnel's is not. */
export function plainStream(port) {
  const socket = connect(port, '127.0.0.1');
  const stream = new Duplex({
    read: () => socket.resume(),
    write: (chunk, _, done) => socket.write(chunk, done),
    destroy(thrown, done) {
      socket.destroy();
      done(thrown);
    },
  });
  socket.on('data', (chunk) => stream.push(chunk) || socket.pause());
  socket.on('end', () => stream.push(null)).on('error', (thrown) => stream.destroy(thrown));
  return stream;
}

/** `{ archive, metadata }` of a chart with one template. */
export async function smallChart(name = 'web', version = '1.0.0', note = 'first') {
  const metadata = { apiVersion: 'v2', name, version };
  const files = new Map([
    ['Chart.yaml', Buffer.from(JSON.stringify(metadata))],
    ['templates/note.yaml', Buffer.from(`# ${note}\n`)],
  ]);
  return { archive: await packChart({ metadata, files }), metadata };
}

/** Stores a `smallChart` under its name and version, and gives it with its `manifest` digest. */
export async function pushSmall(store, name, version = '1.0.0', note = undefined) {
  const chart = await smallChart(name, version, note);
  return { ...chart, manifest: await store.push(name, toOciTag(version), chart.archive, chart.metadata) };
}

/** A registry's error, for a proxy to answer with. */
export function registryError(status, code, message = code, headers = {}) {
  return { status, headers, body: { errors: [{ code, message }] } };
}

/** Runs `plan`, `apply` or `packageChart` on `dir` in this process, with no rendering. Adds `runtime` to the result. */
export async function runCore(command, dir, { path = '.', env, ...options } = {}) {
  const runtime = testRuntime({ cwd: dir, env });
  return { ...(await command({ path, runtime, options: { noRender: true, ...options } })), runtime };
}

/** Until the test ends, every name resolves to loopback, so that a server can have a name that is not exempt as local. */
export function resolveToLoopback() {
  const { lookup } = dns;
  const spy = vi.spyOn(dns, 'lookup').mockImplementation((_, ...rest) => lookup('127.0.0.1', ...rest));
  onTestFinished(() => spy.mockRestore());
}

/** Docker's `config.json`, from `{ host: { username, password } }`. */
export function dockerConfig(logins) {
  const entry = ({ username, password }) => ({ auth: Buffer.from(`${username}:${password}`).toString('base64') });
  const auths = Object.fromEntries(Object.entries(logins).map(([host, login]) => [host, entry(login)]));
  return JSON.stringify({ auths });
}
