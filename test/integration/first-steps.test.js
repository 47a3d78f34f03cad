// The README's way from a live installation to a first reviewed plan, with its commands as they are written.
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { routeService, startServerProcess } from '../support/chart-server.js';
import { forThisTest } from '../support/cluster-target.js';
import { LABELLED } from '../support/deployed-apps.js';
import { startChartHost } from '../support/epinio/chart-host.js';
import {
  bundleDir,
  gitRepo,
  needs,
  pathWith,
  ROOT,
  run,
  startEpinioStack,
  tempDir,
  tools,
  waitFor,
  writeTree,
} from '../support/index.js';
import { asShown } from '../support/shown.js';

const blocksIn = (page, language) =>
  [...readFileSync(join(ROOT, page), 'utf8').matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(
    ([, text]) => text,
  );

needs(
  'stack',
  'act',
  'node24',
  'helm3',
)("the README's first steps", () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  test('are five commands, and end in a plan under act with the identity of pull requests', async () => {
    const commands = blocksIn('README.md', 'sh')
      .find((block) => block.startsWith('chartsync setup'))
      .trim()
      .split('\n');
    expect(commands).toHaveLength(5);
    const epinio = await stack.newInstallation({ namespace: 'epinio', version: 'v1.14.2' });
    const host = forThisTest(await startChartHost());
    await epinio.createAppChart('good', { helmChart: await host.publish(LABELLED) });
    await epinio.createApp({ name: 'shop', chart: 'good', routes: ['shop.example.com'] });

    // The user's copy of the Action, which act takes from a folder in place of GitHub.
    const action = tempDir('action');
    cpSync(join(ROOT, 'action.yml'), join(action, 'action.yml'));
    cpSync(await bundleDir(), join(action, 'dist'), { recursive: true });
    const actrc = [
      ...[
        '--platform ubuntu-latest=-self-hosted',
        '--action-offline-mode',
        '--no-cache-server',
        '--container-daemon-socket -',
      ],
      ...[
        '--artifact-server-addr 127.0.0.1',
        '--cache-server-addr 127.0.0.1',
        '--secret GITHUB_TOKEN=',
        '--env CHARTSYNC_COMMENT=false',
      ],
      `--local-repository your-org/chartsync@v0=${action}`,
    ];
    const HOME = writeTree(tempDir('home'), {
      '.actrc': actrc.join('\n'),
      '.gitconfig': '[user]\nname = Reader\nemail = reader@example.com\n',
    });
    mkdirSync(join(HOME, '.kube'));
    symlinkSync(epinio.kubeconfig, join(HOME, '.kube/config'));
    const programs = pathWith({
      node: tools.node24,
      helm: tools.helm3,
      act: tools.act,
      chartsync: join(action, 'dist/cli.js'),
    });
    const env = {
      HOME,
      PATH: [programs, process.env.PATH].join(delimiter),
      ACT_DISABLE_VERSION_CHECK: '1',
      DOCKER_HOST: `unix://${join(tempDir(), 'no-docker.sock')}`,
    };
    const repo = await gitRepo();
    async function type(command) {
      const { status, stdout, stderr } = await run('/bin/sh', ['-c', command], { cwd: repo.dir, env });
      expect(status, stdout + stderr).toBe(0);
      return stdout;
    }

    /** A Pod is there as soon as its Deployment is, and its process a moment later. */
    async function actAsKubelet() {
      const path = '/apis/apps/v1/namespaces/epinio/deployments/chartsync-server';
      const { template } = await waitFor(
        async () => (await stack.cluster.tryApi('GET', path)).body.spec,
        'the Deployment',
      );
      const pod = { ...template, metadata: { ...template.metadata, name: 'server' } };
      await stack.cluster.api('POST', '/api/v1/namespaces/epinio/pods', pod);
      await routeService(epinio, forThisTest(await startServerProcess(epinio)).port);
    }

    const [setup, importing, commit, apply, review] = commands;
    const [report] = await Promise.all([type(setup), actAsKubelet()]);
    expect(report).toMatch(
      asShown(blocksIn('docs/guides/set-up.md', 'text')[0].replace('https://cluster.example.com.', '…')),
    );
    const imported = await type(importing);
    expect(imported).toMatch(/--adopt --in-use update\n$/);
    expect(imported).not.toContain('warning');
    await type(commit);
    expect(await type(apply)).toMatch(/replace good .*: done\n(.*\n)* +effect on workspace\/shop: none/);
    expect(await type(review)).toMatch(/1 unchanged/);

    await type(
      "sed -i 's/^spec:.*/spec:\\n  shortDescription: Reviewed/' charts/good/appchart.yaml && git commit --all --message Edit",
    );
    const reviewed = await type(review);
    expect(reviewed).toMatch(/update good/);
    expect(reviewed).not.toMatch(/warning|may not/i);
  });
});
