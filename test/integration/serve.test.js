import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { globSync } from 'glob';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { packChart, unpackChart } from '../../src/chart/archive.ts';
import { chartDigest } from '../../src/chart/digest.ts';
import { servedLocation, toOciTag } from '../../src/model/location.ts';
import { listening } from '../support/chart-server.js';
import { forThisTest } from '../support/cluster-target.js';
import {
  basic,
  chartsync,
  needs,
  request,
  startChartsync,
  startEpinioStack,
  startProxy,
  startRegistry,
  waitFor,
} from '../support/index.js';
import { createInstallation } from '../support/installation.js';
import { testStore } from '../support/network.js';
import { startTokenServer } from '../support/token-server.js';

needs('stack')('chartsync serve', () => {
  let stack;
  let epinio;
  let proxy;

  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  beforeEach(async () => {
    proxy = forThisTest(await startProxy({ upstream: stack.registry }));
    epinio = await stack.newInstallation({ registryVia: proxy });
  });
  afterAll(() => stack?.stop());

  const serve = async (args = epinio.args, env = {}) =>
    forThisTest(await listening(await startChartsync(['serve', '--listen', '127.0.0.1:0', ...args], { env })));

  /** Stores a chart, and gives its archive and the path that it is served at. */
  async function store({
    name = 'web',
    version = '1.0.0',
    repository = `epinio_appchart_${name}`,
    registry = stack.registry,
    login = registry.credentials,
  } = {}) {
    const metadata = { apiVersion: 'v2', name, version };
    const files = new Map([
      ['Chart.yaml', Buffer.from(JSON.stringify(metadata))],
      ['files/random', randomBytes(2000)],
    ]);
    const archive = await packChart({ metadata, files });
    const url = `oci://${registry.host}/${epinio.registryNamespace}`;
    await testStore(registry, { url, credentials: login }).push(repository, toOciTag(version), archive, metadata);
    return { archive, path: servedLocation('', name, version, chartDigest(await unpackChart(archive))).helmChart };
  }

  /** Sends the path as it is written, which a URL would not. */
  const get = (server, path, method = 'GET') => request(server.url, { path, method });

  test.each([
    ['web', '1.0.0'],
    ['web.v2-1-0', '1.0.0-rc.1+build.5'],
  ])('hands out %s %s as it is stored', async (name, version) => {
    const { archive, path } = await store({ name, version });
    const server = await serve();
    expect(path).toMatch(/^\/epinio_appchart_[^/]+\/v1-[0-9a-f]{32}\/[^/]+\.tgz$/);
    expect(path.endsWith(`/${name}-${version}.tgz`)).toBe(true);
    expect(await get(server, path)).toMatchObject({ status: 200, body: archive });
    expect(await get(server, path.replace('+', '%2B'))).toMatchObject({ status: 200, body: archive });
    expect(await get(server, path, 'HEAD')).toMatchObject({
      status: 200,
      headers: { 'content-length': String(archive.length) },
    });
    expect([(await get(server, '/healthz')).status, (await get(server, '/readyz')).status]).toEqual([200, 200]);
  });

  describe('gives an error status', () => {
    test('for a chart that is not stored, or that was overwritten', async () => {
      const [{ path }, server] = [await store(), await serve()];
      expect(await get(server, path.replace('1.0.0', '1.0.1'))).toMatchObject({ status: 404 });
      expect((await get(server, path)).status).toBe(200);
      const other = await store();
      expect(await get(server, path)).toMatchObject({ status: 409, text: expect.stringContaining('other content') });
      expect(await get(server, other.path)).toMatchObject({ status: 200, body: other.archive });
    });

    test("for a layer that is damaged in the registry's storage", async () => {
      const [{ path, archive }, server] = [await store(), await serve()];
      const { json } = await stack.registry.request('GET', `/v2/${epinio.repository('web')}/manifests/1.0.0`);
      const [file] = globSync(`**/blobs/sha256/*/${json.layers[0].digest.slice(7)}/data`, {
        cwd: stack.registry.dataDir,
      });
      writeFileSync(join(stack.registry.dataDir, file), Buffer.alloc(archive.length));
      expect(await get(server, path)).toMatchObject({
        status: 502,
        text: expect.stringContaining('does not match its digest'),
      });
    });

    test('while the registry fails, and serves again afterwards', async () => {
      const [{ path }, server] = [await store(), await serve()];
      proxy.intercept = () => ({ status: 400 });
      expect([(await get(server, path)).status, (await get(server, '/healthz')).status]).toEqual([502, 200]);
      proxy.intercept = undefined;
      expect((await get(server, path)).status).toBe(200);
    });

    test('and is not ready, until there is a login', async () => {
      await stack.cluster.api('DELETE', `/api/v1/namespaces/${epinio.namespace}/secrets/registry-creds`);
      const server = await serve();
      expect(await get(server, '/readyz')).toMatchObject({
        status: 503,
        text: expect.stringContaining('registry-creds'),
      });
      await createInstallation(stack.cluster, stack.registry, epinio);
      await expect.poll(async () => (await get(server, '/readyz')).status).toBe(200);
    });
  });

  test("asks the registry about nothing but AppCharts' repositories, whatever the path holds", async () => {
    const [{ path }, server] = [await store(), await serve()];
    await store({ repository: 'workspace-shop' });
    const [, , digest] = path.split('/');
    const paths = [
      ...[
        '/',
        '/v2/',
        '/v2/_catalog',
        `/v2/${epinio.registryNamespace}/workspace-shop/manifests/1.0.0`,
        '/%',
        '/%00',
        '//',
        '*',
      ],
      ...[
        'workspace-shop',
        'epinio_appchart_web/../workspace-shop',
        'epinio_appchart_web%2F..%2Fworkspace-shop',
        'epinio_appchart_..',
        'epinio_appchart_',
      ].flatMap((repository) => [
        `/${repository}/${digest}/web-1.0.0.tgz`,
        `/v1/${repository}/archives/1.0.0`,
        `/v1/${repository}/tags/1.0.0`,
      ]),
      ...[
        '..',
        '..%2F..%2Fworkspace-shop%2Fmanifests%2F1.0.0',
        '%252e%252e',
        '1.0.0%3Fx',
        '1.0.0%0a',
        '..\\..',
        'x'.repeat(200),
      ].flatMap((tag) => [
        `/v1/epinio_appchart_web/archives/${tag}`,
        `/v1/epinio_appchart_web/users/${tag}`,
        ...(tag === '..' ? [] : [`/epinio_appchart_web/${digest}/web-${tag}.tgz`]),
      ]),
      `/epinio_appchart_../${digest}/..-1.0.0.tgz`,
      `/other${path}`,
    ];
    for (const each of paths) {
      const { status, text } = await get(server, each);
      expect({ each, status, text }).toEqual({
        each,
        status: expect.toBeOneOf([400, 404]),
        text: expect.stringMatching(/\w+ \w+/),
      });
    }
    for (const method of ['PUT', 'POST', 'PATCH', 'DELETE']) {
      expect(await get(server, path, method)).toMatchObject({ status: 405, headers: { allow: 'GET, HEAD' } });
    }
    expect(proxy.requests).toEqual([]);

    const socket = connect(server.port, '127.0.0.1').end('no request\r\n\r\n');
    expect(String((await socket.toArray())[0])).toMatch(/^HTTP\/1.1 400/);
    expect((await get(server, path)).status).toBe(200);
  });

  test('follows a change of the login, and prints neither', async () => {
    const [{ path }, server] = [await store(), await serve([...epinio.args, '--verbose'])];
    expect((await get(server, path)).status).toBe(200);
    const rotated = { username: 'epinio', password: 'the-rotated-password' };
    const asBefore = { authorization: basic(stack.registry.username, stack.registry.password) };
    proxy.intercept = ({ headers }, forward) =>
      headers.authorization === basic(rotated.username, rotated.password)
        ? forward({ headers: { ...headers, ...asBefore } })
        : { status: 401 };
    const refused = await get(server, path);
    expect(refused).toMatchObject({ status: 502, text: expect.stringContaining('refused the login') });

    await createInstallation(stack.cluster, stack.registry, { ...epinio, registryVia: proxy, credentials: rotated });
    await expect.poll(async () => (await get(server, path)).status).toBe(200);
    for (const secret of [rotated.password, stack.registry.password])
      expect(server.stderr + refused.text).not.toContain(secret);
  });

  test.each([
    ["Epinio's Deployment", 'epinio-server'],
    ['its Secret', 'epinio-registry-tls'],
  ])("keeps trusting the registry's certificate when %s cannot be read", async (_, name) => {
    const api = forThisTest(await startProxy({ upstream: stack.cluster }));
    // A registry on loopback is not verified, so this one has another name, and is reached at its endpoint.
    epinio = await stack.newInstallation({ registryVia: { host: 'registry.invalid', ca: proxy.ca }, clusterVia: api });
    const [{ path }, server] = [await store(), await serve([...epinio.args, '--registry-endpoint', proxy.host])];
    expect((await get(server, path)).status).toBe(200);
    api.intercept = (seen) => (seen.path.endsWith(`/${name}`) ? { status: 500 } : undefined);
    proxy.intercept = () => ({ status: 500 });
    await expect.poll(() => get(server, path).then(() => server.stderr), { timeout: 20_000 }).toContain(name);
    proxy.intercept = undefined;
    expect((await get(server, path)).status).toBe(200);
  });

  describe('logs in', () => {
    test('to a registry that issues tokens', async () => {
      const tokens = forThisTest(await startTokenServer());
      const registry = forThisTest(await startRegistry({ auth: tokens.auth }));
      epinio = await stack.newInstallation({ registry, credentials: tokens.credentials });
      const { path, archive } = await store({ registry, login: tokens.credentials });
      expect(await get(await serve([...epinio.args, '--registry-ca', registry.caFile]), path)).toMatchObject({
        status: 200,
        body: archive,
      });
    });

    test('to --registry, with no cluster', async () => {
      const registry = forThisTest(await startRegistry({ auth: 'none', tls: false }));
      const { path, archive } = await store({ registry });
      const server = await serve(['--registry', `oci://${registry.host}/${epinio.registryNamespace}`, '--plain-http']);
      expect(await get(server, path)).toMatchObject({ status: 200, body: archive });
    });
  });

  /** Holds the registry's manifests back until `release()`. */
  function holdRegistry() {
    const gate = { held: 0 };
    const opened = new Promise((resolve) => Object.assign(gate, { release: resolve }));
    proxy.intercept = async ({ path }, forward) => {
      if (path.includes('/manifests/')) gate.held++;
      await opened;
      return forward();
    };
    return gate;
  }

  test('works on four downloads at a time, and refuses those that its queue has no room for', async () => {
    const [{ path }, server] = [await store(), await serve()];
    const gate = holdRegistry();
    const statuses = [];
    const all = Array.from({ length: 270 }, () => get(server, path).then(({ status }) => statuses.push(status)));
    await waitFor(() => statuses.length === 10 && gate.held >= 4, 'the refusals');
    expect([gate.held, (await get(server, '/healthz')).status]).toEqual([4, 200]);
    gate.release();
    await Promise.all(all);
    expect(statuses).toEqual([...Array(10).fill(503), ...Array(260).fill(200)]);
  });

  test('finishes a download that is under way when it is stopped', async () => {
    const [{ path, archive }, server] = [await store(), await serve()];
    const gate = holdRegistry();
    const download = get(server, path);
    await waitFor(() => gate.held > 0, 'the download');
    server.child.kill('SIGTERM');
    await waitFor(() => get(server, '/healthz').then(() => false, Boolean), 'the port to close');
    gate.release();
    expect(await download).toMatchObject({ status: 200, body: archive });
    expect(await server.done).toMatchObject({ status: 0, stderr: expect.stringContaining('"event":"stop"') });
  });

  test('names a port that is taken', async () => {
    const { port } = await serve();
    const { status, stderr } = await chartsync(['serve', '--listen', `127.0.0.1:${port}`, ...epinio.args]);
    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining('give --listen another address') });
  });
});
