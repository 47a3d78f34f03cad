import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gitRemote } from '../../src/commands/watch/clone.ts';
import { basic, gitRepo, tempDir, testRuntime } from '../support/index.js';
import { shareOf } from '../support/size.js';
import { chartAt, startWatch } from '../support/watch.js';
import { startRemote } from '../support/watch-remote.js';

const LOGIN = { username: 'reader', password: 'planted/marker@7f+3' };
const TOKEN = { username: 'planted-token', password: '' };
const ENVIRONMENT = { CHARTSYNC_GIT_USERNAME: 'reader\n', CHARTSYNC_GIT_PASSWORD: `${LOGIN.password}\n` };

const serving = async (login) => startRemote(await gitRepo(chartAt('web', '1.0.0')), { login, tls: true });

async function watching(server, { userInfo = '', env } = {}) {
  const target = tempDir('target');
  const url = server.gitUrl.replace('://', `://${userInfo}`);
  const options = { env: { GIT_SSL_CAINFO: server.caFile, ...env } };
  return Object.assign(await startWatch(url, ['--target-dir', target, '--verbose'], options), { target });
}

function textBelow(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((path) => join(folder, path));
  return paths.map((path) => (statSync(path).isFile() ? readFileSync(path, 'latin1') : path)).join('\n');
}

/** Of a process and its descendants. Only Linux shows them so. */
function argumentLists(pid) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  const all = [readFileSync(`/proc/${pid}/cmdline`, 'utf8'), ...children.flatMap(argumentLists)];
  // The shell that the tests start programs with.
  return all.filter((line) => !line.startsWith('/bin/sh\0-c\0(read'));
}

test.each(
  shareOf([
    ['the URL', LOGIN, { userInfo: `reader:${encodeURIComponent(LOGIN.password)}@` }],
    ["the URL's user", TOKEN, { userInfo: `${TOKEN.username}@` }],
    ['the environment', LOGIN, { env: ENVIRONMENT }],
  ]),
)('credentials in %s reach the remote and nothing else', async (_place, login, given) => {
  const server = await serving(login);
  const watch = await watching(server, given);
  await watch.line({ event: 'cycle', result: 'success' });

  // A server's words are the likeliest way into a log.
  const header = basic(login.username, login.password);
  server.before = () => ({ status: 500, headers: { 'content-type': 'text/plain' }, body: `\nerror: ${header}` });
  await watch.line({ event: 'cycle', result: 'failure' });
  // With git waiting for an answer, the processes and files stand still.
  await new Promise((waits) => {
    server.before = () => waits() ?? 'hang';
  });
  const programs = existsSync('/proc/self/cmdline') ? argumentLists(watch.child.pid).join('\n') : 'ls-remote';
  const files = [watch.tmp, watch.home, watch.target].map(textBelow).join('\n');
  expect(programs).toContain('ls-remote');
  expect(files).toContain(`url = ${server.gitUrl}`);
  expect(files).toContain('chartsync/owner: localhost/charts');
  const seen = [programs, files, (await watch.get('/metrics')).text, watch.stdout, watch.stderr].join('\n');
  const leaks = (line) => line.includes('planted') || line.includes(header.slice('Basic '.length));
  expect(seen.split('\n').filter(leaks)).toEqual([]);
});

test.each(
  shareOf([
    ['wrong', { userInfo: 'reader:planted-wrong@' }],
    ['missing', {}],
  ]),
)('%s credentials are named as the cause', async (_kind, given) => {
  const watch = await watching(await serving(LOGIN), given);
  expect((await watch.line({ event: 'problem' })).message).toContain('refuses access\nset CHARTSYNC_GIT_USERNAME');
  expect(watch.stderr).not.toContain('planted');
});

test('credentials do not follow a redirect', async () => {
  const [server, other] = [await serving(LOGIN), await serving()];
  server.before = ({ path }) => ({ status: 301, headers: { location: other.url + path } });
  const watch = await watching(server, { env: ENVIRONMENT });
  expect((await watch.line({ event: 'problem' })).message).toContain('redirects, and credentials do not follow');
  expect(other.requests).toEqual([]);
});

test.each([
  'https://reader:planted/x@git.example.com/charts',
  'https://reader:123/planted@git.example.com/charts',
  'https://reader:123#planted@git.example.com/charts',
  'https://git.example.com/charts?token=planted',
  'ssh://reader:planted@git.example.com/charts',
  'reader:planted@git.example.com/charts',
])('the URL %s is refused, and not repeated', (url) => {
  expect(() => gitRemote(url, {}, testRuntime())).toThrow(/^(?!.*planted).*git URL/);
});

test.each([
  [' git+https://planted@git.example.com/charts\n', 'https://git.example.com/charts'],
  ['git@git.example.com:acme/charts.git', 'git@git.example.com:acme/charts.git'],
  ['ssh://git@git.example.com:2222/charts', 'ssh://git@git.example.com:2222/charts'],
  ['../charts', '/srv/charts'],
])('the URL %j is read as %s', (given, url) => {
  expect(gitRemote(given, {}, testRuntime({ cwd: '/srv/here' })).url).toBe(url);
});
