// Builds the self-contained bundle. Usage: node scripts/bundle.js [DIR]
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const outdir = resolve(process.argv[2] ?? join(root, 'dist'));

function licenceOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
  const files = readdirSync(join(root, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = files.sort().map((file) =>
    readFileSync(join(root, folder, file), 'utf8')
      .replaceAll('\r', '')
      .trim(),
  );
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

function bundledPackages(metafile) {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  return [...new Set(folders)].sort();
}

// The Kubernetes client does not say that its modules have no side effects. Without this, the model of every kind would
// be bundled, and loaded at each start.
const onlyWhatIsUsed = {
  name: 'only-what-is-used',
  setup({ onResolve }) {
    onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) =>
      /@kubernetes[\\/]client-node/.test(resolveDir) ? { path: join(resolveDir, path), sideEffects: false } : undefined,
    );
  },
};

const COMMON = {
  absWorkingDir: root,
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  legalComments: 'none',
  plugins: [onlyWhatIsUsed],
  // The Kubernetes client brings a polyfill of URL. It is large, and makes Node 24 print a deprecation warning.
  alias: { 'whatwg-url': 'node:url' },
  // The files that `init` writes. Their imports end in `?raw` for vitest; esbuild passes over that.
  loader: { '.tpl': 'text', '.yaml': 'text', '.yml': 'text' },
  logLevel: 'warning',
  // CommonJS dependencies require Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
};

// A Pod logs in with a token, and reaches the registry with no tunnel. Of undici it needs one class, in a file of its own.
const forPod = {
  name: 'for-pod',
  setup({ onResolve }) {
    onResolve({ filter: /\/(oidc|port-forward)\.ts$/ }, ({ path }) => ({
      path,
      external: true,
      sideEffects: false,
    }));
    // The parser comes twice, with and without SIMD.
    onResolve({ filter: /llhttp_simd-wasm/ }, ({ resolveDir }) => ({
      path: join(resolveDir, '../llhttp/llhttp-wasm.js'),
    }));
    onResolve({ filter: /^undici$/ }, () => ({ path: './undici.js', external: true }));
  },
};

/** `setup` puts each file of the server into a ConfigMap, and `kubectl apply` takes none of over 256 KiB as JSON. */
const MAX_SERVER_FILE_BYTES = 240_000;

const UNDICI_POOL = `
import request from 'undici/lib/api/api-request.js';
import Pool from 'undici/lib/dispatcher/pool.js';
Pool.prototype.request = request;
export default { Pool };`;

for (const folder of ['chunks', 'server']) rmSync(join(outdir, folder), { recursive: true, force: true });
const [{ metafile }] = await Promise.all([
  build({
    ...COMMON,
    entryPoints: { cli: 'src/cli/main.ts', action: 'src/action/main.ts' },
    outdir,
    // Each command loads only the chunks that it needs, which keeps start-up short.
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    metafile: true,
  }),
  build({
    ...COMMON,
    entryPoints: ['src/cli/server.ts'],
    outfile: join(outdir, 'server/server.js'),
    minifyIdentifiers: true,
    plugins: [forPod],
  }),
  build({
    ...COMMON,
    stdin: { contents: UNDICI_POOL, resolveDir: root },
    outfile: join(outdir, 'server/undici.js'),
    minifyIdentifiers: true,
    plugins: [forPod],
  }),
]);
for (const file of readdirSync(join(outdir, 'server'))) {
  const { size } = statSync(join(outdir, 'server', file));
  if (size > MAX_SERVER_FILE_BYTES) throw new Error(`server/${file} has ${size} bytes; see what the server imports`);
}
writeFileSync(join(outdir, 'package.json'), '{ "type": "module" }\n');
writeFileSync(
  join(outdir, 'licenses.txt'),
  `${bundledPackages(metafile)
    .map(licenceOf)
    .join(`\n\n${'-'.repeat(80)}\n\n`)}\n`,
);
