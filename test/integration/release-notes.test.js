import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chartsync, ROOT, run, tempDir, writeTree } from '../support/index.js';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const notesFor = (tag, dir) => run(process.execPath, [join(ROOT, 'scripts/release-notes.js'), tag, dir]);
const project = (changelog) =>
  writeTree(tempDir(), { 'package.json': '{ "version": "1.2.0" }', 'CHANGELOG.md': changelog });

test('the package, the changelog, the program and the runner name one version', async () => {
  const { version } = JSON.parse(read('package.json'));
  expect(await notesFor(`v${version}`, ROOT)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('What you get'),
  });
  expect((await chartsync(['--version'])).stdout).toBe(`${version}\n`);
  expect(read('examples/runner/runner.yaml')).toContain(`/chartsync:${version}\n`);
});

test('the notes are those of the newest version alone', async () => {
  const dir = project('# Changelog\n\n## 1.2.0\n\n### New\n\n- One\n\n## 1.1.0\n\n- Two\n');
  expect(await notesFor('v1.2.0', dir)).toMatchObject({ status: 0, stdout: '### New\n\n- One\n' });
});

test.each([
  ['v1.3.0', '## 1.3.0\n\n- One\n', 'package.json has the version 1.2.0'],
  ['v1.2.0', '## 1.1.0\n\n- One\n', 'does not start with notes under "## 1.2.0"'],
  ['v1.2.0', '## 1.2.0\n\n## 1.1.0\n\n- One\n', 'does not start with notes under "## 1.2.0"'],
])('the tag %s is refused with the changelog %j', async (tag, changelog, message) => {
  expect(await notesFor(tag, project(changelog))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
});
