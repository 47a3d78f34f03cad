import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { completeSpec } from '../../src/model/appchart.ts';
import { UserError } from '../../src/model/problem.ts';
import { readEpinioUrl } from '../../src/targets/epinio/credentials.ts';
import { readApiAppChart } from '../../src/targets/epinio/replies.ts';
import { chartOf, MARKS, openTarget, TARBALL } from '../support/epinio-target.js';
import { basic, needs, startProxy, tempDir, testRuntime, writeTree } from '../support/index.js';

const LOGIN = { epinioUser: 'ci', epinioPassword: 'pässword-1' };
const epinioError = (status, title) => ({ status, body: { errors: [{ status, title }] } });

/** An Epinio with nothing in it, but for what `reply` answers. */
async function mock(reply = () => {}, tls = false) {
  const usual = {
    '/api/v1/info': { body: { version: 'v1.14.3' } },
    '/api/v1/me': { body: { user: 'ci', roles: [{ id: 'admin', namespace: '' }] } },
    '/api/v1/appcharts/web': epinioError(404, "application chart 'web' does not exist"),
  };
  const server = await startProxy({
    tls,
    intercept: (request) => reply(request) ?? usual[request.path] ?? { body: [] },
  });
  onTestFinished(() => server.stop());
  return server;
}

function runtimeWithSettings(settings) {
  return testRuntime({ env: { XDG_CONFIG_HOME: writeTree(tempDir(), { 'epinio/settings.yaml': settings }) } });
}

async function authorizationSent(server, options, runtime) {
  await (await openTarget({ epinioUrl: server.url, ...options }, runtime)).observe();
  return [...new Set(server.requests.map(({ headers }) => headers.authorization))];
}

describe('credentials', () => {
  const pass = Buffer.from('from-the-file').toString('base64');

  test('a password loses its final line break, and becomes a secret in both its forms', async () => {
    const runtime = testRuntime();
    const sent = await authorizationSent(await mock(), { ...LOGIN, epinioPassword: 'pässword-1\r\n' }, runtime);
    expect(sent).toEqual([basic('ci', 'pässword-1')]);
    expect(runtime.secrets.redact(`pässword-1 ${sent}`)).toBe('*** Basic ***');
  });

  test('a token goes before a password, and options go before the settings file', async () => {
    const runtime = runtimeWithSettings('not: [yaml');
    const sent = await authorizationSent(await mock(), { ...LOGIN, epinioToken: 'token-1\n' }, runtime);
    expect(sent).toEqual(['Bearer token-1']);
    expect(runtime.added).toContain('token-1');
  });

  test.each([
    ['a password', `user: 007\r\npass: ${pass}\r\n`, basic('007', 'from-the-file')],
    ['a token', `user: ci\npass: ${pass}\ntoken:\n  accesstoken: file-token\n`, 'Bearer file-token'],
  ])('the settings file gives %s', async (_, lines, expected) => {
    const server = await mock();
    const runtime = runtimeWithSettings(`\ufeffapi: ${server.url.toUpperCase()}/\n${lines}`);
    expect(await authorizationSent(server, {}, runtime)).toEqual([expected]);
    expect(runtime.secrets.redact(expected)).toMatch(/^\w+ \*\*\*$/);
  });

  test.each(['*MARKER', '!MARKER x', '"MARKER'])('a broken settings file is never quoted: %s', async (value) => {
    const runtime = runtimeWithSettings(`user: ci\npass: ${value}\n`);
    await expect(authorizationSent(await mock(), {}, runtime)).rejects.toThrow(
      /^(?!.*MARKER).*settings.yaml are not valid YAML at line \d/,
    );
  });

  test('a settings file for another server is not used', async () => {
    const [server, other] = [await mock(), await mock()];
    const runtime = runtimeWithSettings(`api: ${other.url}\nuser: ci\npass: ${pass}\n`);
    await expect(authorizationSent(server, {}, runtime)).rejects.toThrow(`settings.yaml is for ${other.url}`);
    expect([...server.requests, ...other.requests]).toEqual([]);
  });

  test.each([
    [{}, {}, 'set CHARTSYNC_EPINIO_USER and CHARTSYNC_EPINIO_PASSWORD, or CHARTSYNC_EPINIO_TOKEN'],
    [{ epinioUser: 'ci' }, {}, 'the Epinio password is missing'],
    [{}, { EPINIO_SETTINGS: 'gone.yaml' }, 'gone.yaml (ENOENT)'],
  ])('%j and %j are an error', async (options, env, message) => {
    await expect(authorizationSent(await mock(), options, testRuntime({ env }))).rejects.toThrow(message);
  });
});

needs('openssl')("Epinio's certificate", () => {
  test('is verified, against --epinio-ca or the settings file', async () => {
    const server = await mock(undefined, true);
    await expect(authorizationSent(server, LOGIN)).rejects.toThrow('is not trusted');
    expect(server.requests).toEqual([]);
    expect(await authorizationSent(server, { ...LOGIN, epinioCa: server.caFile })).toHaveLength(1);
    const settings = JSON.stringify({ api: server.url, certs: server.ca, token: { accesstoken: 'file-token' } });
    const env = { EPINIO_SETTINGS: join(writeTree(tempDir(), { 'mine.yaml': settings }), 'mine.yaml') };
    expect(await authorizationSent(server, {}, testRuntime({ env }))).toContain('Bearer file-token');
  });
});

describe('--epinio-url', () => {
  test.each(['/', '/api/v1', '/api/v1/'])('may end in %s', async (tail) => {
    const server = await mock();
    const target = await openTarget({ ...LOGIN, epinioUrl: `${server.url}${tail}` });
    expect(target.name.name).toBe(`Epinio at ${server.url}`);
    expect((await target.observe()).epinioVersion).toBe('v1.14.3');
  });

  test.each([
    ['localhost:8030', 'is not an http or https URL'],
    ['https://ci:hunter2@localhost', 'holds credentials'],
    ['http://epinio.invalid', 'would get the Epinio login unencrypted'],
  ])('%s is refused', async (epinioUrl, message) => {
    const error = await openTarget({ ...LOGIN, epinioUrl }).catch((thrown) => thrown);
    expect(error.message).toContain(message);
    expect(error.message).not.toContain('hunter2');
  });
});

test('plain HTTP is accepted for a Service inside the cluster', () => {
  expect(readEpinioUrl('http://epinio-server.epinio.svc/')).toBe('http://epinio-server.epinio.svc');
});

test('--registry is refused, not passed over', async () => {
  const options = { ...LOGIN, epinioUrl: 'https://localhost', registry: 'oci://localhost/charts' };
  await expect(openTarget(options)).rejects.toThrow('leave out --registry or --epinio-url');
});

describe('each refusal has its next step', () => {
  async function failureOf(reply, act) {
    const server = await mock(reply);
    const error = await act(await openTarget({ ...LOGIN, epinioUrl: server.url })).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UserError);
    return error.message;
  }
  const appChart = { name: 'web', spec: completeSpec(TARBALL), labels: {}, annotations: {} };

  test.each([
    [epinioError(401, 'wrong user or password'), 'check CHARTSYNC_EPINIO_USER and CHARTSYNC_EPINIO_PASSWORD'],
    [epinioError(403, 'user unauthorized'), 'a global role that has the action chart_read'],
    [{ status: 403, body: '<title>Blocked</title>' }, 'check that --epinio-url'],
    [{ status: 404, body: 'default backend - 404' }, 'check that --epinio-url'],
    [{ body: '<html>Sign in</html>' }, "is not that of Epinio's API"],
    [{ body: '' }, "is not that of Epinio's API"],
    [{ body: { items: [] } }, "is not that of Epinio's API"],
  ])('listing: %j', async (reply, step) => {
    const answer = ({ path }) => (path.endsWith('/appcharts') ? reply : undefined);
    expect(await failureOf(answer, (target) => target.observe())).toContain(step);
  });

  test.each([
    ['create', epinioError(400, 'bad JSON'), 'correct the spec'],
    ['create', epinioError(403, 'user unauthorized'), 'the action chart_write'],
    ['create', epinioError(405, 'method not allowed'), 'Epinio 1.14.1 or later'],
    ['create', epinioError(409, "appchart 'web' already exists"), 'created after planning'],
    ['create', { body: '<html>Sign in</html>' }, "is not that of Epinio's API"],
    ['push', epinioError(400, 'not a chart'), '400 Bad Request: not a chart\ncorrect the chart'],
    ['push', { status: 404 }, 'Epinio 1.14.3 or later'],
    ['push', epinioError(405, 'method not allowed'), 'Epinio 1.14.3 or later'],
    ['push', epinioError(409, "appchart 'web' already exists"), 'does not count the AppChart of that name as pushed'],
    ['push', epinioError(409, 'is used by applications'), '--in-use versioned'],
    ['push', { status: 413 }, 'ingress'],
  ])('%s: %j', async (operation, reply, step) => {
    const chart = operation === 'push' ? chartOf('1.0.0') : undefined;
    const answer = ({ method }) => (method === 'POST' ? reply : undefined);
    const message = await failureOf(answer, (target) => target.put({ appChart, marks: MARKS, chart }));
    expect(message).toContain(`could not ${operation} web`);
    expect(message).toContain(step);
  });

  test.each([
    ['update', epinioError(400, 'its location cannot be changed'), 'delete it with "epinio app chart delete"'],
    ['update', epinioError(404, "application chart 'web' does not exist"), 'deleted after planning'],
    ['update', epinioError(405, 'Method not allowed'), 'Epinio 1.14.1 or later'],
    ['update', epinioError(409, 'is used by applications'), '--in-use versioned'],
    ['delete', epinioError(401, 'token verification failed'), 'check CHARTSYNC_EPINIO_USER'],
    ['delete', epinioError(403, 'user unauthorized'), 'the action chart_write'],
    ['delete', epinioError(405, 'Method not allowed'), 'Epinio 1.14.1 or later'],
  ])('%s: %j', async (operation, reply, step) => {
    const body = { meta: { name: 'web' }, helm_chart: 'https://charts.example.com/web-0.9.0.tgz' };
    const { live } = readApiAppChart(body);
    const answer = ({ method, path }) => (method === 'GET' ? path.endsWith('/web') && { body } : reply) || undefined;
    const message = await failureOf(answer, (target) =>
      operation === 'update' ? target.put({ appChart, marks: MARKS, live }) : target.remove({ live }),
    );
    expect(message).toContain(`could not ${operation} web`);
    expect(message).toContain(step);
  });

  test("an ingress's 404 does not pass for a deleted AppChart", async () => {
    const answer = () => ({ status: 404, body: '404 page not found' });
    const remove = (target) => target.remove({ live: { ...appChart, revision: '1' }, removeTags: false });
    expect(await failureOf(answer, remove)).toContain('could not read web');
  });
});

test('a list of apps that cannot be read is not quoted', async () => {
  const body = '[{"configuration": {"environment": {"KEY": "app-secret"';
  const server = await mock(({ path }) => (path.endsWith('/applications') ? { body } : undefined));
  const runtime = testRuntime();
  const seen = await (await openTarget({ ...LOGIN, epinioUrl: server.url }, runtime)).observe();
  expect(seen.notes.join()).toContain('could not list the apps');
  expect(JSON.stringify([seen, runtime.logs])).not.toContain('app-secret');
});
