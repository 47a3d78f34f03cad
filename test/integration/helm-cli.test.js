// Packaging as a user meets it, through the real program.
import { createCipheriv } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chartsync } from '../support/chartsync.js';
import { tempDir, writeTree } from '../support/files.js';
import { chartFiles, chartFolder, local, MIB, repositoryOf, under } from '../support/helm-charts.js';

async function applied(root) {
  const options = ['--target-dir', tempDir('target'), '--no-render', '--format', 'json'];
  expect((await chartsync(['apply', '--yes', ...options], { cwd: root })).status).toBe(0);
  return async (files) => {
    const { stdout } = await chartsync(['plan', ...options], { cwd: writeTree(root, files) });
    return JSON.parse(stdout).changes.map(({ name, action, reasons }) => `${action} ${name}: ${reasons.join('; ')}`);
  };
}

test('a change of a library alone blocks each of its users, and names the library', async () => {
  const user = (name) => chartFolder(name, { dependencies: [local('common')] });
  const planAfter = await applied(repositoryOf(user('api'), user('web'), chartFolder('common', { type: 'library' })));
  expect(await planAfter({ 'common/templates/_new.tpl': '' })).toEqual([
    expect.stringMatching(/^blocked api: .*the dependency common.*\nraise the version in api\/Chart.yaml/),
    expect.stringMatching(/^blocked web: .*the dependency common.*\nraise the version in web\/Chart.yaml/),
  ]);
});

test('a checkout with CRLF is told that only line ends differ', async () => {
  const files = chartFiles('web', {}, { '.helmignore': '*.bak\n', 'values.yaml': 'a: 1\n' });
  const planAfter = await applied(repositoryOf(under('web', files)));
  const crlf = Object.fromEntries(Object.entries(files).map(([path, text]) => [path, text.replaceAll('\n', '\r\n')]));
  expect(await planAfter(under('web', crlf))).toEqual([expect.stringMatching(/^blocked web: .*only line ends differ/)]);
});

test("Epinio's 32 MiB count after compression", async () => {
  const noise = createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16));
  const blobs = Array.from({ length: 7 }, (_, index) => [index, noise.update(Buffer.alloc(4.5 * MIB))]);
  const root = repositoryOf(
    chartFolder('web', { version: '1.2.3+up4' }, { ...Object.fromEntries(blobs), zeros: Buffer.alloc(5 * MIB) }),
  );
  const cwd = tempDir('cwd');
  expect((await chartsync(['package', join(root, 'web')], { cwd })).status).toBe(0);
  expect(statSync(join(cwd, 'web-1.2.3+up4.tgz')).size).toBeGreaterThan(31 * MIB);

  writeTree(root, { 'web/more': noise.update(Buffer.alloc(MIB)) });
  const { status, stdout, stderr } = await chartsync(['package', join(root, 'web'), '--output', 'over.tgz'], { cwd });
  expect(stdout + stderr).toContain('the archive is 32.5 MiB, and Epinio takes 32 MiB at most');
  expect([status, existsSync(join(cwd, 'over.tgz'))]).toEqual([1, false]);
});
