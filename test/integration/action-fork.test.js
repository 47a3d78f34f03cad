import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { serveRepository } from '../support/git-server.js';
import { GITHUB_TOKENS, startGitHub } from '../support/github.js';
import { basic, gitRepo, tempDir, writeTree } from '../support/index.js';
import { chartFiles, onEachNode } from '../support/runner.js';

const { token } = GITHUB_TOKENS.fork;
const HEADER = `authorization: ${basic('x-access-token', token)}`;

/** A pull request that updates web, merged into a main that has gained a chart since the event was written. */
async function pullRequest({ cloneFlags = [], branch = 'merge' } = {}) {
  const origin = await gitRepo(chartFiles('web'));
  const base = await origin.git('rev-parse', 'HEAD');
  await origin.git('switch', '--quiet', '--create', 'topic');
  const head = await origin.commit(chartFiles('web', '1.1.0'));
  await origin.git('switch', '--quiet', 'main');
  await origin.commit(chartFiles('theirs'));
  await origin.git('switch', '--quiet', '--create', 'merge');
  await origin.git('merge', '--quiet', '--no-edit', 'topic');

  const [server, github] = await Promise.all([serveRepository(origin.dir, token), startGitHub()]);
  onTestFinished(() => Promise.all([server.stop(), github.stop()]));
  const workspace = tempDir('workspace');
  const flags = ['--quiet', '--depth=1', '--branch', branch, ...cloneFlags];
  await origin.git('-c', `http.extraheader=${HEADER}`, 'clone', ...flags, `${server.url}/acme/charts`, workspace);
  const git = (...args) => origin.git('-C', workspace, ...args);
  const env = {
    ...github.env,
    GITHUB_SERVER_URL: server.url,
    GITHUB_REF: 'refs/pull/7/merge',
    GITHUB_SHA: await origin.git('rev-parse', 'merge'),
  };
  const event = { pull_request: { number: 7, base: { sha: base }, head: { sha: head } } };
  return { git, github, server, head, job: { workspace, event, env } };
}

onEachNode('a run without credentials', (runAction) => {
  const NO_SECRETS = { kubeconfig: '', 'github-token': token };
  const ONLY_WEB = { created: '[]', updated: '["web"]' };

  test("on a fork's pull request plans against the base, fetched into the shallow checkout", async () => {
    const { git, github, head, job } = await pullRequest();
    const state = () => Promise.all([git('status', '--short'), git('show-ref', '--head'), git('config', '--list')]);
    const before = await state();
    const { status, outputs, summary, warnings, masks, temp } = await runAction(NO_SECRETS, job);
    expect({ status, outputs }).toMatchObject({ status: 0, outputs: ONLY_WEB });
    expect(summary).toMatch(/cluster was not consulted/i);
    expect(summary).toContain(head.slice(0, 7));
    expect(warnings).toEqual([expect.stringMatching(/comment was not written.*403.*\n.*pull-requests: write/)]);
    expect(github.comments).toEqual([]);
    expect(masks).toEqual([token, btoa(`x-access-token:${token}`)]);
    expect(await state()).toEqual(before);
    expect(readdirSync(temp, { recursive: true })).toHaveLength(2);
  });

  test('does so beside the header that actions/checkout persists', async () => {
    const { git, server, job } = await pullRequest();
    await git('config', `http.${server.url}/.extraheader`, HEADER);
    expect((await runAction(NO_SECRETS, job)).outputs).toMatchObject(ONLY_WEB);
  });

  test('does so in a partial clone', async () => {
    const { job } = await pullRequest({ cloneFlags: ['--filter=blob:none'] });
    const { errors, outputs } = await runAction(NO_SECRETS, job);
    expect({ errors, outputs }).toMatchObject({ errors: [], outputs: ONLY_WEB });
  });

  test("takes the event's base when the pull request's head is checked out", async () => {
    const { job } = await pullRequest({ branch: 'topic' });
    expect((await runAction(NO_SECRETS, job)).outputs).toMatchObject(ONLY_WEB);
  });

  test('is one with epinio-url and no password, or with a blank kubeconfig file', async () => {
    const { job } = await pullRequest();
    const blank = join(writeTree(tempDir(), { config: '\n' }), 'config');
    for (const inputs of [{ 'epinio-url': 'https://127.0.0.1:1', 'epinio-user': 'admin' }, { kubeconfig: blank }]) {
      expect((await runAction({ ...NO_SECRETS, ...inputs }, job)).plan.target.kind).toBe('revision');
    }
  });

  test('says what to do when the base cannot be fetched', async () => {
    const { job } = await pullRequest();
    const { status, errors } = await runAction({ 'github-token': 'expired-token' }, job);
    expect([status, errors]).toEqual([1, [expect.stringMatching(/^cannot fetch the base.*\n.*fetch-depth: 0$/)]]);
  });

  test("under pull_request_target warns that the plan is not the pull request's", async () => {
    const { git, job } = await pullRequest({ branch: 'main' });
    const env = { GITHUB_EVENT_NAME: 'pull_request_target', GITHUB_SHA: await git('rev-parse', 'HEAD') };
    const { summary } = await runAction(NO_SECRETS, { ...job, env: { ...job.env, ...env } });
    expect(summary).toContain("this is not the pull request's plan");
  });

  test.each([
    ['apply', 'a pull request', { pull_request: { number: 7 } }],
    ['apply', 'a push', {}],
    ['plan', 'a push', {}],
  ])('is an error for %s on %s', async (command, _, event) => {
    const { dir } = await gitRepo(chartFiles('web'));
    const { status, errors, outputs } = await runAction({ command, kubeconfig: '' }, { workspace: dir, event });
    expect([status, outputs.created]).toEqual([1, '[]']);
    expect(errors).toEqual([expect.stringContaining(`${command} has no credentials\nset kubeconfig`)]);
  });
});
