// Prints a release's part of the changelog, and fails unless the tag, the package and the changelog name one version.
// Usage: node scripts/release-notes.js TAG [DIR]
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const [tag, root = '.'] = process.argv.slice(2);
const read = (file) => readFileSync(join(root, file), 'utf8');

function refuse(message) {
  console.error(message);
  process.exit(1);
}

const { version } = JSON.parse(read('package.json'));
if (tag !== `v${version}`) refuse(`The tag is ${tag}, but package.json has the version ${version}.`);

const [, newest = ''] = read('CHANGELOG.md').split(/^## /m);
const [heading, ...lines] = newest.split(/\r?\n/);
const notes = lines.join('\n').trim();
if (heading !== version || !notes) refuse(`CHANGELOG.md does not start with notes under "## ${version}".`);
console.log(notes);
