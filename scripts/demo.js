// npm start: the tutorial up to its blocked change, in a temporary folder. It needs only Node and dist/.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const TARGET = ['--target-dir', '../trial'];
const BLOCKED = 1;

const SHOP = `apiVersion: application.epinio.io/v1
kind: App
metadata: { name: shop, namespace: workspace }
spec:
  chartname: web
  settings: { appListeningPort: "80" }
`;

const folder = mkdtempSync(join(tmpdir(), 'chartsync-demo-'));
const repository = join(folder, 'my-charts');

// The user's own options are for a real target.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(CHARTSYNC_|KUBECONFIG$)/.test(name)));

function chartsync(args, { expected = 0, stdout = 'pipe' } = {}) {
  console.log(`$ chartsync ${args.join(' ')}`);
  const stdio = ['ignore', stdout, 'pipe'];
  const result = spawnSync(process.execPath, [CLI, ...args], { cwd: repository, env, stdio, encoding: 'utf8' });
  if (result.status !== expected)
    throw new Error(`chartsync ${args[0]} ended with ${result.status}\n${result.stdout ?? ''}${result.stderr}`);
}

try {
  mkdirSync(repository);
  console.log('1. You start a chart, and publish it to a folder that stands in for the cluster.');
  chartsync(['init', 'web']);
  chartsync(['apply', ...TARGET, '--yes']);

  console.log('\n2. A developer pushes the app "shop" with that chart. It listens on port 80.');
  mkdirSync(join(folder, 'trial/apps'));
  writeFileSync(join(folder, 'trial/apps/shop.yaml'), SHOP);

  console.log('\n3. You change the AppChart to forbid ports below 1024.');
  const spec = join(repository, 'charts/web/appchart.yaml');
  writeFileSync(spec, readFileSync(spec, 'utf8').replace('minimum: "1"', 'minimum: "1024"'));
  chartsync(['plan', ...TARGET], { expected: BLOCKED, stdout: 'inherit' });

  console.log('\nchartsync stopped the change before it broke the app. docs/tutorial.md shows the way out.');
} finally {
  rmSync(folder, { recursive: true, force: true });
}
