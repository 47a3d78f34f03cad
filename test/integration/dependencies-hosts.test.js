import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startForwardProxy } from '../support/forward-proxy.js';
import { startHelmRepository } from '../support/helm-repository.js';
import {
  basic,
  needs,
  output,
  serverCertificate,
  startProxy,
  startRegistry,
  tempDir,
  testRuntime,
  tools,
  writeTree,
} from '../support/index.js';
import { dockerConfig, forTest, pushSmall, resolveToLoopback, testRemote, testStore } from '../support/network.js';

const loginsSeenBy = ({ requests }) => [...new Set(requests.map(({ headers }) => headers.authorization))];

needs('registry', 'helm4')('the hosts of dependencies', () => {
  let registry;
  let stored;
  beforeAll(async () => {
    registry = await startRegistry();
  });
  afterAll(() => registry?.stop());

  /** Fetches version 1.0.0 of `web`, with a cold cache. */
  async function download(repository, env = {}, options = {}) {
    const remote = testRemote(
      { registryCa: registry.caFile, cacheDir: tempDir('cache'), ...options },
      testRuntime({ env }),
    );
    return (await remote.dependency({ name: 'web', version: '1.0.0', repository })).archive;
  }
  const homeWith = (files) => ({ HOME: writeTree(tempDir('home'), files) });

  describe('a private registry', () => {
    async function startFront() {
      stored ??= await pushSmall(testStore(registry, { credentials: registry.credentials }), 'web');
      const front = await forTest(startProxy({ upstream: registry }));
      return { ...front, repository: `oci://${front.host}/apps` };
    }

    it('takes the login of "helm registry login" before that of Docker, for its host alone', async () => {
      const [front, other] = [await startFront(), await startFront()];
      const env = homeWith({
        '.docker/config.json': dockerConfig({ [front.host]: { username: 'a', password: 'old' } }),
      });
      await expect(download(front.repository, env)).rejects.toThrow(/refused the login.*\n.*helm registry login/);
      const login = ['registry', 'login', front.host, '-u', registry.username, '--password-stdin'];
      await output(tools.helm4, [...login, '--ca-file', registry.caFile], { env, input: registry.password });
      expect(await download(front.repository, env)).toEqual(stored.archive);
      await expect(download(other.repository, env)).rejects.toThrow(/asks for a login.*\n.*helm registry login/);
      expect(loginsSeenBy(other)).toEqual([undefined]);
    });

    it("takes Docker's login for its host alone", async () => {
      const [front, other] = [await startFront(), await startFront()];
      const env = homeWith({ '.docker/config.json': dockerConfig({ [front.host]: registry.credentials }) });
      expect(await download(front.repository, env)).toEqual(stored.archive);
      await expect(download(other.repository, env)).rejects.toThrow(/asks for a login/);
      expect(loginsSeenBy(other)).toEqual([undefined]);
    });

    it('is reached from an index that points into it, and keeps TLS under --plain-http', async () => {
      const [front, web] = [await startFront(), await forTest(startHelmRepository())];
      await web.publish('web', '1.0.0', { urls: [`${front.repository}/web:1.0.0`] });
      const env = homeWith({ '.docker/config.json': dockerConfig({ [front.host]: registry.credentials }) });
      expect(await download(web.repository, env, { plainHttp: true })).toEqual(stored.archive);
      expect(loginsSeenBy(web)).toEqual([undefined]);
    });
  });

  it('reaches a registry without TLS only with --plain-http', async () => {
    const plain = await forTest(startRegistry({ auth: 'none', tls: false }));
    const { archive } = await pushSmall(testStore(plain), 'web');
    await expect(download(`oci://${plain.host}/apps`)).rejects.toThrow(/--plain-http/);
    expect(await download(`oci://${plain.host}/apps`, {}, { plainHttp: true })).toEqual(archive);
  });

  describe('a Helm repository', () => {
    const startPrivate = () => forTest(startHelmRepository({ authorization: basic('me', '0123') }));

    it('takes the login and the CA of "helm repo add", and sends the login to no other host', async () => {
      const [web, mirror] = [await startPrivate(), await forTest(startHelmRepository())];
      const archive = await mirror.publish('web', '1.0.0');
      await web.publish('web', '1.0.0', { urls: [`${mirror.repository}/web-1.0.0.tgz`] });
      await expect(download(web.repository)).rejects.toThrow(/401.*\n.*helm repo add --username/);

      const env = homeWith({});
      const add = ['repo', 'add', 'private', `${web.repository}/`, '--username', 'me', '--password', '0123'];
      await output(tools.helm4, [...add, '--ca-file', web.caFile], { env });
      expect(await download(web.repository, env, { registryCa: undefined })).toEqual(archive);
      expect(await download(mirror.repository, env)).toEqual(archive);
      expect(loginsSeenBy(mirror)).toEqual([undefined]);
    });

    it('is verified even on localhost, unless it was added with --insecure-skip-tls-verify', async () => {
      const web = await forTest(startHelmRepository());
      const archive = await web.publish('web', '1.0.0');
      const env = homeWith({});
      await expect(download(web.repository, env, { registryCa: undefined })).rejects.toThrow(/is not trusted/);
      await output(tools.helm4, ['repo', 'add', 'lax', web.repository, '--insecure-skip-tls-verify'], { env });
      expect(await download(web.repository, env, { registryCa: undefined })).toEqual(archive);
    });

    it('takes a login in its URL, and shows it in no error', async () => {
      const web = await startPrivate();
      const archive = await web.publish('web', '1.0.0');
      expect(await download(web.repository.replace('//', '//me:0123@'))).toEqual(archive);
      const { message } = await download(web.repository.replace('//', '//me:MARKER@')).catch((thrown) => thrown);
      expect(message).toContain(`${web.repository}/index.yaml answered 401`);
    });

    it("names a broken list of Helm's repositories without quoting it", async () => {
      const web = await startPrivate();
      const env = homeWith({ '.config/helm/repositories.yaml': 'repositories:\n- password: *MARKER\n' });
      await expect(download(web.repository, env)).rejects.toThrow(
        /repositories.yaml:2: not valid YAML\nrepair it, or remove it$/,
      );
    });

    it('may compress its index, leave the digest out, and have a query that archives need too', async () => {
      const web = await forTest(startHelmRepository());
      const archive = await web.publish('web', '1.0.0');
      const index = dump({ apiVersion: 'v1', entries: { web: [{ version: '1.0.0', urls: ['all/web.tgz'] }] } });
      const replies = {
        '/charts/index.yaml?key=1': { headers: { 'content-encoding': 'gzip' }, body: gzipSync(index) },
        '/charts/all/web.tgz?key=1': { body: archive },
      };
      web.intercept = ({ path }) => replies[path];
      expect(await download(`${web.repository}?key=1`)).toEqual(archive);
    });

    it('is reached through HTTPS_PROXY', async () => {
      resolveToLoopback();
      const web = await forTest(startHelmRepository({ tls: await serverCertificate(['charts.test']) }));
      const archive = await web.publish('web', '1.0.0');
      const proxy = await forTest(startForwardProxy({ port: web.port }));
      expect(await download(`https://charts.test:${web.port}/charts`, { https_proxy: proxy.url })).toEqual(archive);
      expect(proxy.requests).toMatchObject([{ method: 'CONNECT', target: `charts.test:${web.port}` }]);
    });
  });
});
