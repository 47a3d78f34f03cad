import { cpSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { bundleDir, NODE_FLAGS, needs, pathWith, ROOT, run, tempDir, tools } from '../support/index.js';
import { asShown } from '../support/shown.js';

const read = (page) => readFileSync(join(ROOT, page), 'utf8');

const blocksIn = (page) =>
  [...read(page).matchAll(/^```(sh|text)\n(.*?)^```/gms)].map(([, language, text]) => ({ language, text }));

needs('helm3')('the tutorial', () => {
  test('prints what it shows, and only its breaking change fails', async () => {
    const blocks = blocksIn('docs/tutorial.md');
    const steps = blocks.flatMap(({ language, text }, index) => {
      const next = blocks[index + 1];
      return language === 'sh' ? [{ commands: text, shown: next?.language === 'text' ? next.text : undefined }] : [];
    });
    // One shell runs all steps, as the reader's does, and marks the end of each with its status.
    const script = [
      `chartsync() { "$NODE" ${NODE_FLAGS.join(' ')} "$CLI" "$@"; }`,
      'git config --global user.name Reader && git config --global user.email reader@example.com',
      ...steps.map(({ commands }) => `${commands}echo "=== $?"`),
    ].join('\n');
    const { stdout, stderr } = await run('/bin/sh', ['-c', script], {
      cwd: tempDir(),
      env: {
        NODE: process.execPath,
        CLI: join(await bundleDir(), 'cli.js'),
        PATH: [pathWith({ helm: tools.helm3 }), process.env.PATH].join(delimiter),
      },
    });

    const results = [...stdout.matchAll(/(.*?)^=== (\d+)\n/gms)];
    expect(
      results.map(([, , status]) => Number(status)),
      stdout + stderr,
    ).toEqual([0, 0, 0, 1, 0, 0]);
    for (const [index, { shown }] of steps.entries()) if (shown) expect(results[index][1]).toMatch(asShown(shown));
  });
});

test('npm start prints what the README shows, in a clone with no packages and no Helm', async () => {
  const clone = tempDir();
  for (const file of ['package.json', 'scripts/demo.js']) cpSync(join(ROOT, file), join(clone, file));
  cpSync(await bundleDir(), join(clone, 'dist'), { recursive: true });

  const { status, stdout, stderr } = await run('/bin/sh', ['-c', JSON.parse(read('package.json')).scripts.start], {
    cwd: clone,
    env: { PATH: pathWith({ node: process.execPath }), CHARTSYNC_ALLOW_BREAKING: 'true' },
  });

  expect([status, stderr]).toEqual([0, '']);
  expect(stdout).toMatch(asShown(blocksIn('README.md').find(({ language }) => language === 'text').text));
});
