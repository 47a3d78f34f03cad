import { join } from 'node:path';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { base64, echo, leaksIn, marked, runWithoutLeaks } from '../support/faults/markers.js';
import { needs, startProxy, tempDir, writeTree } from '../support/index.js';
import { forTest } from '../support/network.js';
import { smallChart, specText } from '../support/repository.js';

function dependingOn(repository) {
  const chart = {
    apiVersion: 'v2',
    name: 'web',
    version: '1.0.0',
    dependencies: [{ name: 'common', version: '1.0.0', repository }],
  };
  return writeTree(tempDir('repo'), smallChart('web', '1.0.0', { 'Chart.yaml': dump(chart) }));
}

const echoing = (status, tls = true) => forTest(startProxy({ tls, intercept: (request) => echo(request, status) }));
const fileOf = (content) => join(writeTree(tempDir(), { 'config.json': content }), 'config.json');
const plan = (cwd, env, ...args) => runWithoutLeaks(['plan', '--target-dir', tempDir(), ...args], { cwd, env });

test('the search finds a marker as it is, escaped, and in base64', () => {
  const lines = [marked('a'), 'zq7\\marker', `Basic ${base64(`robot:${marked('b')}`)}`];
  expect(leaksIn([...lines, 'nothing'].join('\n'))).toEqual(lines);
});

needs('openssl')('a marker in a credential for downloads is found in no output and no file', () => {
  test.each([400, 401])("a Helm repository's password, repeated in a %i", async (status) => {
    const { url, caFile } = await echoing(status);
    const repositories = [{ name: 'private', url, username: 'robot', password: marked('helm'), caFile }];
    const env = { HELM_REPOSITORY_CONFIG: fileOf(dump({ repositories })) };
    expect(await plan(dependingOn(url), env)).toMatch('echo Basic ***');
  });

  test("the login and the query in a dependency's URL", async () => {
    const { host, caFile } = await echoing(400);
    const cwd = dependingOn(`https://robot:${marked('p%40ss')}@${host}/charts?key=${marked('query')}`);
    expect(await plan(cwd, {}, '--registry-ca', caFile)).toMatch('echo Basic ***');
  });

  test.each([
    ['HELM_REGISTRY_CONFIG', (file) => file],
    ['DOCKER_CONFIG', (file) => join(file, '..')],
  ])('a registry login from %s', async (variable, placeOf) => {
    const { host, caFile } = await echoing(401);
    const file = fileOf(JSON.stringify({ auths: { [host]: { auth: base64(`robot:${marked('login')}`) } } }));
    const printed = await plan(
      dependingOn(`oci://${host}/charts`),
      { [variable]: placeOf(file) },
      '--registry-ca',
      caFile,
    );
    expect(printed).toMatch('echo Basic ***');
  });

  test('files of logins that do not parse', async () => {
    const { host, url, caFile } = await echoing(401);
    const file = fileOf(`{"auths": "${marked('login')}\n  password: [${marked('more')}`);
    const env = { HELM_REPOSITORY_CONFIG: file, HELM_REGISTRY_CONFIG: file };
    expect(await plan(dependingOn(url), env)).toMatch('not valid YAML');
    expect(await plan(dependingOn(`oci://${host}/charts`), env, '--registry-ca', caFile)).toMatch('not a JSON object');
  });

  test("a proxy's login, which it repeats, and one in a URL that does not parse", async () => {
    // The proxy answers by itself, so the repository's host is never looked up.
    const { host } = await echoing(407, false);
    const cwd = dependingOn('http://charts.invalid');
    expect(await plan(cwd, { HTTP_PROXY: `http://robot:${marked('proxy')}@${host}` })).toMatch('407');
    expect(await plan(cwd, { HTTP_PROXY: `http://robot:${marked('pro/xy')}@${host}` })).toMatch('not the URL');
  });

  test('a value or a URL in a spec that is wrong', async () => {
    const cwd = writeTree(tempDir('repo'), {
      'a.yaml': specText('a', { helmChart: `ftp://robot:${marked('url')}@charts.example.com/a.tgz` }),
      'b.yaml': specText('b', { helmChart: 'https://charts.example.com/b.tgz', values: { key: [marked('list')] } }),
      'c.yaml': `${specText('c', { values: { first: 'x' } })}    key: "${marked('unclosed')}\n`,
      'd.yaml': `${specText('d', { values: { first: 'x' } })}    key: *${marked('alias')}\n`,
      'e.yaml': `${specText('e', { values: { first: 'x' } })}    key: !${marked('tag')}\n`,
    });
    expect(await plan(cwd)).toMatch(/a\.yaml.*b\.yaml.*c\.yaml.*d\.yaml/s);
  });

  test.each(['--epinio-url', '--registry'])('a login that was typed into %s', async (flag) => {
    const { host } = await echoing(400);
    const args = flag === '--registry' ? ['--target-dir', tempDir()] : [];
    const url = `${flag === '--registry' ? 'oci' : 'https'}://robot:${marked('typed')}@${host}`;
    const cwd = writeTree(tempDir('repo'), smallChart('web'));
    expect(await runWithoutLeaks(['plan', ...args, flag, url], { cwd })).toMatch(`error: ${flag}`);
  });
});
