import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../tools.js';

export const RELEASES = ['0.1.0', '0.2.0', '0.3.0'];

/** What a release stored, and what it made of that. When a test of it fails, fix the product and leave the fixtures. */
export const folderOf = (version) => join(ROOT, 'test/fixtures/releases', version);

export const recorded = (version, name) => JSON.parse(readFileSync(join(folderOf(version), `${name}.json`), 'utf8'));

/** Sentences for people. They may be reworded, so only their presence and type are promised. */
const PROSE = new Set(['message', 'reasons', 'notes', 'note', 'detail', 'breaking', 'notCompared', 'diff']);
/** Lists that may get more entries, as when a new rule warns. In any other list, one more entry is a change. */
const OPEN_LISTS = new Set(['problems', 'written']);

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const isText = (value) => typeof value === 'string';

function keepsProse(released, today) {
  if (isText(released)) return isText(today) && (today !== '' || released === '');
  return Array.isArray(today) && today.every(isText) && (today.length > 0 || released.length === 0);
}

/** A line for each thing in `released` that `today` lacks or has changed. What `today` adds is no break. */
export function breaksOf(released, today, path = []) {
  const broken = (was = released) => [`${path.join('.')}: was ${JSON.stringify(was)}, is ${JSON.stringify(today)}`];
  const inside = () => Object.entries(released).flatMap(([key, value]) => breaksOf(value, today[key], [...path, key]));
  if (isObject(released)) return isObject(today) ? inside() : broken();
  if (PROSE.has(path.at(-1))) return keepsProse(released, today) ? [] : broken();
  if (!Array.isArray(released)) return released === today ? [] : broken();
  if (!Array.isArray(today)) return broken();
  if (!OPEN_LISTS.has(path.at(-1))) return released.length === today.length ? inside() : broken();
  return released.filter((entry) => today.every((one) => breaksOf(entry, one).length > 0)).flatMap(broken);
}
