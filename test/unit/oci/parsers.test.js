import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { chartArtifact, parseManifest, sha256Digest } from '../../../src/clients/oci/manifest.ts';
import { parseRegistryUrl, repositoryFault, storageFault } from '../../../src/clients/oci/reference.ts';
import { parseChallenges } from '../../../src/clients/oci/session.ts';

const SEEDED = { seed: 20_261_225, numRuns: 500 };
const plain = (header) => parseChallenges(header).map(({ scheme, parameters }) => [scheme, [...parameters]]);

describe('challenges', () => {
  it('keeps commas inside quotes, and takes several schemes and bare values', () => {
    expect(
      plain('Basic realm="a, b", BEARER Realm=https://example.com/t?x=1 , scope = "repository:r:pull,push"'),
    ).toEqual([
      ['basic', [['realm', 'a, b']]],
      [
        'bearer',
        [
          ['realm', 'https://example.com/t?x=1'],
          ['scope', 'repository:r:pull,push'],
        ],
      ],
    ]);
  });

  it('reads back whatever is written by the grammar', () => {
    const word = fc.oneof(fc.stringMatching(/^[a-z][a-z_-]{0,8}$/), fc.constant('__proto__'));
    const value = fc.string({ unit: fc.constantFrom(...'a,="\\ :/é') });
    const challenge = fc.tuple(word, fc.uniqueArray(fc.tuple(word, value), { selector: ([name]) => name }));
    const property = fc.property(fc.array(challenge), fc.constantFrom(',', ', ', ' ,\t'), (challenges, comma) => {
      const written = challenges.map(([scheme, parameters]) => {
        const pairs = parameters.map(([name, text]) => `${name}="${text.replace(/["\\]/g, '\\$&')}"`);
        return `${scheme} ${pairs.join(comma)}`;
      });
      expect(plain(written.join(comma))).toEqual(challenges);
    });
    fc.assert(property, SEEDED);
  });
});

describe('references', () => {
  const segment = fc.stringMatching(/^[a-z0-9]{1,5}((\.|_|__|-{1,3})[a-z0-9]{1,5}){0,2}$/);

  it('splits every well-formed address into its parts', () => {
    const host = fc.constantFrom('example.com', 'Registry.example.com:443', '[::1]:5000', '127.0.0.1:30500');
    const property = fc.property(host, fc.array(segment, { maxLength: 4 }), fc.boolean(), (name, path, slash) => {
      const url = `oci://${[name, ...path].join('/')}${slash ? '/' : ''}`;
      expect(parseRegistryUrl(url)).toEqual({ host: name, path: path.join('/') });
      if (path.length) expect(repositoryFault(path.join('/'))).toBeUndefined();
    });
    fc.assert(property, SEEDED);
  });

  it('accepts nothing that a URL would read differently', () => {
    const text = fc.string({ unit: fc.constantFrom(...'aaaabb1//..-_:@?#%\\ A\n'), maxLength: 8 });
    const property = fc.property(text, text, (host, path) => {
      const parsed = parseRegistryUrl(`oci://r${host}/${path}`);
      if (!parsed || repositoryFault(parsed.path)) return;
      const url = new URL(`https://${parsed.host}/v2/${parsed.path}/tags/list`);
      expect([url.username, url.search, url.pathname]).toEqual(['', '', `/v2/${parsed.path}/tags/list`]);
    });
    fc.assert(property, { ...SEEDED, numRuns: 5000 });
  });

  it.each(['https://example.com', 'oci://', 'oci://me:pw@example.com/a', 'oci://example.com:99999'])(
    'refuses %s',
    (url) => {
      expect(parseRegistryUrl(url)).toBeUndefined();
    },
  );

  it.each([
    ['example.com', 'Team/web', '1.0.0', /capital letter/],
    ['example.com', 'team//web', '1.0.0', /"" cannot be part/],
    ['registry.hub.docker.com', 'me/team/web', '1.0.0', /Docker Hub/],
    ['docker.io', 'web', '1.0.0', /Docker Hub/],
    ['example.com', `${'a'.repeat(252)}/web`, '1.0.0', /256 characters/],
    ['example.com', `apps/epinio_appchart_${'a'.repeat(220)}`, '1.0.0', /Helm 3.*\n.*by 1$/],
    ['example.com', 'web', `1.0.0-${'a'.repeat(123)}`, /cannot be a tag/],
  ])('cannot store at %s/%s', (host, path, tag, reason) => {
    expect(storageFault(host, path, tag)).toMatch(reason);
  });
});

describe('manifests', () => {
  const archive = Buffer.from('archive');

  it("has Helm's annotations, without a time", () => {
    const { manifest } = chartArtifact(archive, {
      name: 'web',
      version: '1.0.0+a',
      maintainers: [{ name: 'a', email: 'a@example.com' }, { name: 'b' }],
      annotations: { team: 'x', 'org.opencontainers.image.title': 'other' },
    });
    expect(JSON.parse(manifest.bytes).annotations).toEqual({
      'org.opencontainers.image.authors': 'a (a@example.com), b',
      'org.opencontainers.image.title': 'web',
      'org.opencontainers.image.version': '1.0.0+a',
      team: 'x',
    });
    expect(parseManifest(manifest.bytes).layerDigest).toBe(sha256Digest(archive));
  });

  it('finds no chart in an image, in other text, or behind a digest that is a path', () => {
    const chart = String(chartArtifact(archive, { name: 'web', version: '1.0.0' }).manifest.bytes);
    const image = chart.replace('cncf.helm.config', 'oci.image.config');
    for (const text of [image, 'null', '<html>', chart.replace(sha256Digest(archive), '../x')]) {
      expect(parseManifest(Buffer.from(text))).toEqual({});
    }
  });
});
