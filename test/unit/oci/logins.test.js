import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { dockerConfigFile, storedLogin } from '../../../src/clients/oci/docker-config.ts';
import { openOwnRegistry } from '../../../src/clients/oci/registry.ts';
import { tempDir, testRuntime, writeTree } from '../../support/index.js';

const auth = (login) => ({ auth: Buffer.from(login).toString('base64') });

function loginOf(config, host, helperScript = '') {
  const dir = writeTree(tempDir('docker'), {
    'config.json': typeof config === 'string' ? config : JSON.stringify(config),
    'docker-credential-test': `#!/bin/sh\nread host\n${helperScript}\n`,
  });
  chmodSync(join(dir, 'docker-credential-test'), 0o755);
  const runtime = testRuntime({ env: { DOCKER_CONFIG: dir, PATH: dir } });
  return storedLogin(runtime, dockerConfigFile(runtime), host, 60_000);
}

describe("Docker's config", () => {
  const auths = {
    'example.com': auth('me:p:w'),
    'https://old.example.com/v2/': { username: 'old', password: 'pw' },
    'https://index.docker.io/v1/': auth('hub:pw'),
    'oauth.example.com': { ...auth('0000:'), identitytoken: 'refresh' },
  };

  it.each([
    ['example.com', { username: 'me', password: 'p:w' }],
    ['old.example.com', { username: 'old', password: 'pw' }],
    ['registry.hub.docker.com', { username: 'hub', password: 'pw' }],
    ['oauth.example.com', { username: '<token>', password: 'refresh' }],
    ['example.com:5000', undefined],
    ['sub.example.com', undefined],
  ])('has for %s: %j', async (host, login) => {
    expect(await loginOf(`\ufeff${JSON.stringify({ auths })}`, host)).toEqual(login);
  });

  it("asks the host's helper before the store, by Docker's name for the host", async () => {
    const script = 'printf \'{"Username":"%s","Secret":"pw"}\' "$host"';
    const config = { auths, credsStore: 'absent', credHelpers: { 'example.com': 'test' } };
    expect((await loginOf(config, 'example.com', script)).username).toBe('example.com');
    expect((await loginOf({ credsStore: 'test' }, 'docker.io', script)).username).toBe('https://index.docker.io/v1/');
  });

  it('tells a helper that has no login from one that fails', async () => {
    const ask = (credsStore, script) => loginOf({ credsStore }, 'example.com', script);
    expect(await ask('test', 'echo credentials not found in native keychain; exit 1')).toBeUndefined();
    await expect(ask('test', 'echo MARKER; exit 1')).rejects.toThrow(/^(?!.*MARKER).*gave no login for example.com/);
    await expect(ask('absent')).rejects.toThrow(/docker-credential-absent.*is not on PATH/);
    await expect(ask('../test')).rejects.toThrow(/not the name of a credential helper/);
  });

  it('names a broken file without quoting it', async () => {
    await expect(loginOf('{"auths": MARKER', 'example.com')).rejects.toThrow(
      /^(?!.*MARKER).*config.json is not a JSON/,
    );
  });
});

describe('--registry', () => {
  const open = (options) => openOwnRegistry(testRuntime(), { requestTimeout: 1000, ...options });

  it.each([
    [{ registry: 'example.com/charts' }, /write oci:\/\/HOST\/PATH/],
    [{ registry: 'oci://example.com/Team' }, /capital letter/],
    [{ registry: 'oci://docker.io/me/charts' }, /Docker Hub/],
    [{ registry: 'oci://me:MARKER@example.com/a' }, /^(?!.*MARKER).*cannot hold a login/],
    [{ registry: 'oci://example.com/a', registryUsername: 'me' }, /CHARTSYNC_REGISTRY_PASSWORD/],
    [{ registry: 'oci://example.com/a', registryEndpoint: 'https://example.com' }, /--registry-endpoint/],
  ])('refuses %j', async (options, message) => {
    await expect(open(options)).rejects.toThrow(message);
  });

  it('keeps the address as written, less a last slash', async () => {
    expect((await open({ registry: 'oci://docker.io/me/' })).url).toBe('oci://docker.io/me');
  });
});
