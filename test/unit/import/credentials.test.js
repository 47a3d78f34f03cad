import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { apply } from '../../../src/commands/apply.ts';
import { isCredential } from '../../../src/commands/import/credentials.ts';
import { expectOnlyAdoption, importFrom, request } from '../../support/importing.js';
import { chartsync, gitRepo, tempDir, writeTree } from '../../support/index.js';
import { smallChart, specText, syncedRepo } from '../../support/repository.js';
import { directorySite } from '../../support/sites.js';

const base64 = (text) => Buffer.from(text).toString('base64');
// Put together here, so that no scanner takes this file for a leak.
const token = (prefix, length = 24) => prefix + 'x'.repeat(length);

test.each(
  `dbPassword DB_PASSWORD PGPASSWORD db.passwd smtp-pass dbPwd apiKey APIKey apikey API_TOKEN clientSecret jwtSigningKey
  secretKeyBase awsSecretAccessKey sentryDsn credentials basicAuth connectionString passwordSalt token2`.split(/\s+/),
)('the key %s shows a credential', (key) => expect(isCredential(key, 'plain')).toBe(true));

test.each([
  'postgres://app:hunter2@db:5432/app',
  'redis://:hunter2@cache',
  'app:hunter2@tcp(db:3306)/app',
  'https://0123456789abcdef0123@errors.example.com/4',
  'Server=db;User Id=app;Password=hunter2;',
  'jdbc:mysql://db/app?user=app&password=hunter2',
  '{"user":"app","apiKey":"hunter2"}',
  'smtp:\n  user: app\n  password: hunter2\n',
  '-Dspring.datasource.password=hunter2',
  `-----BEGIN RSA ${'PRIVATE'} KEY-----\nabc`,
  base64('{"auths":{"r.example.com":{"auth":"YTpi"}}}'),
  token('Bearer '),
  `${token('eyJ')}.e30.x`,
  token('ghp_'),
  token('sk_live_'),
  token('AKIA', 16).toUpperCase(),
  'https://hooks.slack.com/services/T0/B0/x',
  'q8Zr2LmV0xTb7KpW4sNd9YhC',
  'q8Zr2LmV0x/Tb7KpW4s/Nd9YhC+A==',
  '0f'.repeat(16),
])('the form of %j shows a credential', (value) => expect(isCredential('extra', value)).toBe(true));

test.each(
  Object.entries({
    tlsSecretName: 'web-tls',
    imagePullSecret: 'registry',
    existingSecret: 'db',
    automountServiceAccountToken: 'false',
    dbPassword: '',
    topologyKey: 'kubernetes.io/hostname',
    passthrough: 'on',
    author: 'Platform team',
    image: `registry.example.com:5000/web:1.2@sha256:${'0f'.repeat(32)}`,
    commit: '0f'.repeat(20),
    repository: 'ssh://git@git.example.com/acme/web.git',
    mountPath: '/var/lib/MyApplication2/SomeLongFolderName',
    tolerations: '[{"key":"dedicated","value":"apps"}]',
    memory: '512Mi',
  }),
)('%s: %j is none', (key, value) => expect(isCredential(key, value)).toBe(false));

const VALUES = { dbPassword: 'marker-one', queue: 'amqp://app:marker-two@queue', tier: 'gold' };
const PLACEHOLDER = '<set on the target>';

async function installation() {
  const site = await directorySite();
  const files = smallChart('web', '1.0.0', { 'appchart.yaml': specText('web', { values: VALUES }) });
  await apply(request(writeTree(tempDir(), files), site.options));
  return site;
}

async function specAfter(site, args, name) {
  const cwd = tempDir();
  const { status, stdout, stderr } = await chartsync([...args, '--target-dir', site.dir], { cwd });
  expect(status).toBe(0);
  return { cwd, said: stdout + stderr, ...load(readFileSync(join(cwd, `charts/${name}/appchart.yaml`), 'utf8')) };
}

const COMMANDS = [
  [['import', '.'], 'web'],
  [['init', 'shop', '--from', 'web'], 'shop'],
];

test.each(COMMANDS)('%j writes placeholders and names their keys, unless --show-values', async (args, name) => {
  const site = await installation();
  const { said, metadata, spec } = await specAfter(site, args, name);
  expect(spec.values).toEqual({ dbPassword: PLACEHOLDER, queue: PLACEHOLDER, tier: 'gold' });
  expect(metadata.annotations).toEqual({ 'chartsync/ignore-values': 'dbPassword, queue' });
  expect(said).toContain('dbPassword, queue');
  expect(said).not.toContain('marker');
  const shown = await specAfter(site, [...args, '--show-values'], name);
  expect([shown.spec.values, shown.metadata.annotations]).toEqual([VALUES, undefined]);
});

test('the plan after an import changes no value', async () => {
  const site = await installation();
  await expectOnlyAdoption((await importFrom(site.options)).dir, site.options, ['web']);
  expect((await site.appChart('web')).spec.values).toEqual(VALUES);
});

const BLOCKED = { action: 'blocked', reasonCodes: ['placeholder'], reasons: [expect.stringContaining('dbPassword')] };

test.each(COMMANDS)('a placeholder of %j creates no AppChart, until it is replaced', async (args, name) => {
  const { cwd } = await specAfter(await installation(), args, name);
  const other = await directorySite();
  expect((await apply(request(cwd, other.options))).changes).toMatchObject([BLOCKED]);
  expect(await other.appCharts()).toEqual([]);
  const file = `charts/${name}/appchart.yaml`;
  writeTree(cwd, { [file]: readFileSync(join(cwd, file), 'utf8').replaceAll(PLACEHOLDER, '""') });
  expect((await apply(request(cwd, other.options))).changes).toMatchObject([{ action: 'create', outcome: 'done' }]);
});

test('a placeholder does not replace the real value when its key is no longer ignored', async () => {
  const site = await installation();
  const { dir, read } = await importFrom(site.options);
  const file = 'charts/web/appchart.yaml';
  writeTree(dir, { [file]: read(file).replace('dbPassword, queue', 'queue') });
  expect((await apply(request(dir, { ...site.options, adopt: true }))).changes).toMatchObject([BLOCKED]);
  expect((await site.appChart('web')).spec.values).toEqual(VALUES);
});

test('the pull request that adds an import is not blocked against its base', async () => {
  const repo = await syncedRepo({});
  await importFrom((await installation()).options, repo.dir);
  await repo.commit();
  expect((await repo.plan({ base: 'HEAD~' })).changes).toMatchObject([{ action: 'create' }]);
});

test('a location with a login is written only with --show-values', async () => {
  const site = await directorySite();
  await site.createAppChart('vendor', { helmChart: 'https://ci:marker@charts.example.com/a.tgz' });
  const { dir } = await gitRepo();
  const refused = await importFrom(site.options, dir);
  expect(refused.results.vendor).toMatchObject({ outcome: 'failed', detail: expect.stringContaining('--show-values') });
  expect((await importFrom({ ...site.options, showValues: true }, dir)).read('appcharts/vendor.yaml')).toContain(
    'marker',
  );
});
