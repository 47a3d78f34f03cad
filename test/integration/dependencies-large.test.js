// The bundle, with a small heap. Buffers lie outside the heap, so the peak of the whole process is checked too.
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { expect, it } from 'vitest';
import { manyEntries, startHelmRepository } from '../support/helm-repository.js';
import { chartsync, serve, tempDir, writeTree } from '../support/index.js';
import { forTest } from '../support/network.js';

const MIB = 2 ** 20;
const REPORT_PEAK = "process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS));";

async function packageWith(repository) {
  const dependencies = [{ name: 'cache', version: '1.0.0', repository }];
  const cwd = writeTree(tempDir('repo'), {
    'web/Chart.yaml': dump({ apiVersion: 'v2', name: 'web', version: '1.0.0', dependencies }),
    'peak.cjs': REPORT_PEAK,
  });
  const env = { NODE_OPTIONS: `--max-old-space-size=96 --require "${join(cwd, 'peak.cjs')}"` };
  const result = await chartsync(['package', 'web', '--output', 'web.tgz'], { cwd, env });
  return { ...result, peakMib: Number(/peak (\d+)/.exec(result.stderr)?.[1]) / 1024 };
}

const startWeb = () => forTest(startHelmRepository({ tls: false }));

it('reads a 30 MB index.yaml in under 200 MiB', async () => {
  const web = await startWeb();
  await web.publish('cache', '1.0.0');
  const entry = '  cache:\n  - version: 1.0.0\n    urls:\n    - cache-1.0.0.tgz\n';
  web.files.set('/charts/index.yaml', `apiVersion: v1\nentries:\n${manyEntries(30e6)}${entry}`);
  const { status, stderr, peakMib } = await packageWith(web.repository);
  expect(status, stderr).toBe(0);
  expect(peakMib).toBeLessThan(200);
});

function endless(response) {
  const chunk = Buffer.alloc(MIB, '#');
  response.on('drain', () => response.write(chunk)).write(chunk);
}

function bomb(response) {
  const member = gzipSync(Buffer.alloc(16 * MIB));
  response.writeHead(200, { 'content-encoding': 'gzip' }).end(Buffer.concat(Array(256).fill(member)));
}

it.each([
  ['an endless index', 'index.yaml', endless, /larger than the limit of 128 MiB/],
  ['an index that unpacks to 4 GiB', 'index.yaml', bomb, /cannot unpack.*over 128 MiB/],
  [
    'a huge text that is no index',
    'index.yaml',
    (response) => response.end('- a\n'.repeat(13 * MIB)),
    /larger than 48 MiB/,
  ],
  ['an endless archive', 'cache.tgz', endless, /larger than the limit of 100 MiB/],
])('refuses %s in under 300 MiB', async (_, file, answer, message) => {
  const index = dump({ apiVersion: 'v1', entries: { cache: [{ version: '1.0.0', urls: ['cache.tgz'] }] } });
  const web = await forTest(
    serve(({ url }, response) => (url === `/${file}` ? answer(response) : response.end(index))),
  );
  const { status, stderr, peakMib } = await packageWith(web.url);
  expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(peakMib).toBeLessThan(300);
});
