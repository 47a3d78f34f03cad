import { expect, onTestFinished, test } from 'vitest';
import { GITHUB_TOKENS, startGitHub } from '../support/github.js';
import { gitRepo, serve, tempDir } from '../support/index.js';
import { rendered } from '../support/rendered-markdown.js';
import { chartFiles, onEachNode } from '../support/runner.js';

const many = (length, item) => Array.from({ length }, (_, index) => item(index));

onEachNode("the pull request's comment", (runAction) => {
  async function setUp(files = chartFiles('web')) {
    const [repo, github] = await Promise.all([gitRepo(files), startGitHub()]);
    onTestFinished(github.stop);
    const defaults = { 'target-dir': tempDir('target'), 'github-token': GITHUB_TOKENS.job.token };
    const job = { workspace: repo.dir, event: { pull_request: { number: 7 } }, env: github.env };
    const step = (inputs, options) => runAction({ ...defaults, ...inputs }, { ...job, ...options });
    return { repo, github, step, bodies: () => github.comments.map(({ body }) => body) };
  }

  test("is created at Enterprise Server's URLs, and then updated, also by an error in the repository", async () => {
    const { repo, github, step, bodies } = await setUp();
    const { summary, warnings } = await step();
    expect(warnings).toEqual([]);
    expect(bodies().map((body) => body.replace(/^<!-- chartsync:.* -->\n/, ''))).toEqual([summary]);
    expect(github.requests).toEqual([
      'GET /api/v3/repos/acme/charts/issues/7/comments?per_page=100&page=1',
      'POST /api/v3/repos/acme/charts/issues/7/comments',
    ]);

    repo.write(chartFiles('api'));
    await step();
    expect(bodies()).toEqual([expect.stringContaining('2 to create')]);

    repo.write({ 'chartsync.yaml': 'prune: [' });
    await step();
    expect(bodies()).toEqual([expect.stringContaining('No plan')]);
  });

  test('is one for each target, owner and path, and one for check', async () => {
    const { github, step } = await setUp();
    const check = { command: 'check', 'target-dir': '' };
    const jobs = [
      {},
      { 'target-dir': tempDir() },
      { owner: 'other' },
      { path: 'charts' },
      { base: 'HEAD', 'target-dir': '' },
      check,
    ];
    for (const inputs of [...jobs, {}, check]) await step(inputs);
    expect(github.comments).toHaveLength(jobs.length);
  });

  test("is found on the second page, behind others' copies of it, which stay as they are", async () => {
    const { repo, github, step, bodies } = await setUp();
    await step();
    const [{ body }] = github.comments.splice(0);
    for (const login of ['someone', 'github-actions', 'other[bot]', null]) github.add(login, body);
    many(120, () => github.add('github-actions[bot]', `> ${body}`));
    const others = bodies();
    github.add('github-actions[bot]', body);

    repo.write(chartFiles('api'));
    await step();
    expect(bodies()).toEqual([...others, expect.stringContaining('2 to create')]);
  });

  test("is a token's own, be it the job's, an app's or a user's", async () => {
    const { github, step } = await setUp();
    const callers = [GITHUB_TOKENS.job, GITHUB_TOKENS.app, GITHUB_TOKENS.user];
    for (const { token } of [...callers, ...callers]) await step({ 'github-token': token });
    expect(github.comments.map(({ user }) => user.login)).toEqual(callers.map(({ login }) => login));
    const edits = github.requests.filter((request) => request.startsWith('PATCH'));
    expect(edits.map((request) => Number(request.split('/').at(-1)))).toEqual(github.comments.map(({ id }) => id));
  });

  test('is written anew when someone deletes it meanwhile', async () => {
    const { github, step } = await setUp();
    await step();
    github.intercept = ({ method }) => {
      if (method === 'PATCH') github.comments.pop();
    };
    expect([(await step()).warnings, github.comments.length]).toEqual([[], 1]);
  });

  test.each([
    ['403', 'POST', [403, { message: 'Resource not accessible by integration' }], 'pull-requests: write'],
    ['a failed listing', 'GET', [401, { message: 'Bad credentials' }], 'Bad credentials'],
    ['502, which may have written it', 'POST', [502, {}], '502'],
    ['an answer of another server', 'GET', [200, 'Sign in'], "does not answer as GitHub's API does"],
  ])('is only a warning after %s', async (_, method, answer, cause) => {
    const { github, step } = await setUp();
    github.intercept = (request) => (request.method === method ? answer : undefined);
    const { status, warnings, summary } = await step();
    expect([status, warnings, github.comments]).toEqual([0, [expect.stringContaining(cause)], []]);
    expect(github.requests.filter((request) => request.startsWith(method))).toHaveLength(1);
    expect(summary).toContain('1 to create');
  });

  test('is left out with comment: false, and outside a pull request', async () => {
    const { github, step } = await setUp();
    const runs = [await step({ comment: 'false' }), await step({}, { event: {} })];
    expect([runs.map(({ status }) => status), github.requests]).toEqual([[0, 0], []]);
  });

  test('holds no credential that a server repeats, since masks do not reach it', async () => {
    const { step, bodies } = await setUp();
    const server = await serve(({ headers }, response) => response.writeHead(400).end(`got ${headers.authorization}`));
    await step({ 'target-dir': '', 'epinio-url': server.url, 'epinio-token': 'marker_<token>' }).finally(server.stop);
    expect(rendered(bodies()[0]).texts('li')).toEqual([expect.stringContaining('got Bearer ***')]);
  });

  test("is cut below GitHub's limit, as the summary is, with the blocker first and the whole plan in a file", async () => {
    const chartsAt = (version) => {
      const text = many(300, (line) => `größe ${version} ${line} ${'x'.repeat(60)}\n`).join('');
      const files = Object.fromEntries(many(8, (index) => [`files/${index}.txt`, text]));
      return Object.assign({}, ...many(5, (index) => chartFiles(`chart-${index}`, version, files)));
    };
    const { repo, step, bodies } = await setUp({ ...chartsAt('1.0.0'), ...chartFiles('zulu') });
    repo.write({ ...chartsAt('2.0.0'), 'charts/zulu/values.yaml': 'a: 1\n' });
    const { summary, warnings, plan } = await step({ base: 'HEAD', 'target-dir': '' });
    expect(warnings).toEqual([]);
    expect(JSON.stringify(plan).length).toBeGreaterThan(2 ** 20);
    for (const [markdown, limit] of [
      [bodies()[0], 65_536],
      [summary, 2 ** 20],
    ]) {
      expect(Buffer.byteLength(markdown)).toSatisfy((size) => size > limit / 2 && size <= limit);
      expect(markdown).toMatch(/`zulu` is blocked.*\| AppChart \|.*<\/details>.*cut to fit.*`plan-file`/s);
    }
    expect(bodies()[0]).toContain('/acme/charts/actions/runs/42)');
  });
});
