import { sha256Digest } from '../../src/clients/oci/manifest.ts';
import { smallChart } from './network.js';
import { startProxy } from './proxy.js';

/**
 * A Helm repository below `/charts`. `publish` adds a chart, with `entry` laid over its entry in the index.
 * `files` holds the archives by path, and an `/charts/index.yaml` there replaces the generated one.
 */
export async function startHelmRepository({ tls = true, authorization } = {}) {
  const entries = [];
  const files = new Map();

  function index() {
    const charts = [...new Set(entries.map(({ name }) => name))].map((name) => {
      const versions = entries.filter((entry) => entry.name === name);
      return `  ${name}:\n${versions.map((entry) => `  - ${JSON.stringify(entry)}\n`).join('')}`;
    });
    return `apiVersion: v1\nentries:\n${charts.join('')}`;
  }

  function intercept({ path, headers }) {
    if (authorization && headers.authorization !== authorization) return { status: 401 };
    const body = files.get(path) ?? (path === '/charts/index.yaml' ? index() : undefined);
    return body ? { body } : { status: 404 };
  }

  const server = await startProxy({ tls, intercept });
  return Object.assign(server, {
    repository: `${server.url}/charts`,
    files,
    paths: () => server.requests.map(({ path }) => path),
    async publish(name, version, entry = {}) {
      const { archive, metadata } = await smallChart(name, version);
      const file = `${name}-${version}.tgz`;
      files.set(`/charts/${file}`, archive);
      entries.push({ ...metadata, urls: [file], digest: sha256Digest(archive).slice('sha256:'.length), ...entry });
      return archive;
    },
  });
}

/** The entry of one version, as long as those of a large public repository. */
function longEntry(name, version) {
  const images = [1, 2, 3].map((number) => `        - image: images.example.com/${name}-${number}:${version}\n`);
  return `  - annotations:
      category: Infrastructure
      images: |
${images.join('')}      licenses: Apache-2.0
    apiVersion: v2
    appVersion: ${version}
    created: "2026-01-02T03:04:05.678901234Z"
    dependencies:
    - name: common
      repository: oci://images.example.com/charts
      tags:
      - common
      version: 2.x.x
    description: A chart whose description is long enough for Helm to fold it, as it
      does with most of those in a public repository.
    digest: ${'0123456789abcdef'.repeat(4)}
    home: https://www.example.com
    keywords:
    - database
    - cache
    maintainers:
    - name: Example
      url: https://www.example.com/charts
    name: ${name}
    urls:
    - https://charts.example.com/${name}-${version}.tgz
    version: ${version}
`;
}

/** The `entries` of an index of at least `bytes`: `chart-0`, `chart-1` and so on, with 300 versions each. */
export function manyEntries(bytes) {
  let text = '';
  for (let chart = 0; text.length < bytes; chart++) {
    text += `  chart-${chart}:\n`;
    for (let patch = 299; patch >= 0; patch--) text += longEntry(`chart-${chart}`, `1.0.${patch}`);
  }
  return text;
}
