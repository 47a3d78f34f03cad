import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { expect, test } from 'vitest';
import { ROOT } from '../support/tools.js';

const DOCS = readdirSync(join(ROOT, 'docs'), { recursive: true })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name.replaceAll(sep, '/')}`);

const pages = new Map();

function matchesIn(path, pattern) {
  if (!pages.has(path))
    pages.set(path, micromark(readFileSync(path), { extensions: [gfm()], htmlExtensions: [gfmHtml()] }));
  return [...pages.get(path).matchAll(pattern)].map(([, match]) => match);
}

const linksIn = (path) => matchesIn(path, /<(?:a href|img src)="(?!\w+:)([^"]*)"/g);

/** As GitHub makes them from headings. */
const anchorsIn = (path) =>
  matchesIn(path, /<h\d>(.*?)<\/h\d>/g).map((heading) =>
    heading
      .toLowerCase()
      .replace(/<.*?>|&\w+;|[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', 'SECURITY.md', ...DOCS])(
  'each link of %s leads to a file, and to a heading that it has',
  (page) => {
    const from = join(ROOT, page);
    const broken = linksIn(from).filter((link) => {
      const [file, anchor] = link.split('#');
      const to = file ? join(dirname(from), file) : from;
      return !existsSync(to) || (anchor && !anchorsIn(to).includes(anchor));
    });
    expect(broken).toEqual([]);
  },
);

test('the README leads to every page', () => {
  expect(linksIn(join(ROOT, 'README.md'))).toEqual(expect.arrayContaining(DOCS));
});

test('each message that the troubleshooting page quotes is in the source', () => {
  const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((name) => name.endsWith('.ts'));
  const source = files.map((name) => readFileSync(join(ROOT, 'src', name), 'utf8')).join('\n');
  const quoted = [...readFileSync(join(ROOT, 'docs/troubleshooting.md'), 'utf8').matchAll(/^\| `([^`]+)`/gm)];
  expect(quoted.length).toBeGreaterThan(20);
  expect(quoted.map(([, words]) => words).filter((words) => !source.includes(words))).toEqual([]);
});

test('each source file that the architecture page names exists', () => {
  const named = [...readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8').matchAll(/`(\w+\/[\w/-]+\.ts)`/g)];
  expect(named.length).toBeGreaterThan(20);
  expect(named.map(([, path]) => path).filter((path) => !existsSync(join(ROOT, 'src', path)))).toEqual([]);
});
