// Where in its template a field of a rendered object is written. Helm does not say, so the template's own indentation
// is followed as far as it leaves no doubt. A field that a helper writes is placed at the nearest key above it.

import type { FieldPath, KubeObject } from '../../kube/objects.ts';
import { at, textAt } from '../../lib/data.ts';

interface TemplateEntry {
  line: number;
  indent: number;
  /** `-` for a list item. */
  key: string;
  value: string;
  children: TemplateEntry[];
}

const KEY = /^( *)(- +)?(?:["']?([\w./-]+)["']? *:(?: +(.*))?$)?/;
const CALL = /^\{\{-?\s*(include|template|tpl)\b/;

/** The template's documents. A list item counts as indented a little more than its dash. */
function outline(text: string): TemplateEntry[] {
  const documents: TemplateEntry[] = [];
  let open: TemplateEntry[] = [];
  function add(line: number, indent: number, key: string, value = ''): void {
    if (open.length === 0) {
      open = [{ line, indent: -1, key: '', value: '', children: [] }];
      documents.push(...open);
    }
    open = open.filter((entry) => entry.indent < indent);
    const entry = { line, indent, key, value: value.trim().replace(/^(["'])(.*)\1$/, '$2'), children: [] };
    open.at(-1)?.children.push(entry);
    open.push(entry);
  }
  for (const [index, line] of text.split(/\r?\n/).entries()) {
    const [, spaces = '', dash = '', key, value] = KEY.exec(line) ?? [];
    if (line.startsWith('---')) open = [];
    if (dash) add(index + 1, spaces.length + 0.5, '-');
    if (key) add(index + 1, spaces.length + dash.length, key, value);
  }
  return documents;
}

const findChildren = (entry: TemplateEntry | undefined, key: string) =>
  entry?.children.filter((each) => each.key === key) ?? [];
const written = (entry: TemplateEntry | undefined, key: string) => findChildren(entry, key)[0]?.value ?? '';

/** The one that can have given `name`, if there is just one. */
function byName(
  entries: readonly TemplateEntry[],
  name: string,
  nameOf: (entry: TemplateEntry) => string,
): TemplateEntry | undefined {
  const literal = entries.filter((entry) => nameOf(entry) === name);
  const fitting = literal.length > 0 ? literal : entries.filter((entry) => nameOf(entry).includes('{{'));
  return fitting.length === 1 ? fitting[0] : undefined;
}

function findItem(list: TemplateEntry, rendered: readonly unknown[], index: number): TemplateEntry | undefined {
  const items = findChildren(list, '-');
  const name = textAt(rendered[index], 'name');
  const named = name ? byName(items, name, (item) => written(item, 'name')) : undefined;
  if (named) return named;
  if (items.length === rendered.length) return items[index];
  return items.length === 1 && !name ? items[0] : undefined;
}

function findDocument(text: string, { kind, name }: KubeObject): TemplateEntry | undefined {
  const documents = outline(text);
  const sure = documents.filter((document) => written(document, 'kind') === kind);
  const fitting = sure.length > 0 ? sure : documents.filter((document) => written(document, 'kind').includes('{{'));
  return fitting.length === 1
    ? fitting[0]
    : byName(fitting, name, (each) => written(findChildren(each, 'metadata')[0], 'name'));
}

/** For a template that leaves the whole object to one helper. */
function lineOfOnlyCall(text: string): number | undefined {
  const calls = text.split('\n').flatMap((line, index) => (CALL.test(line) ? [index + 1] : []));
  return calls.length === 1 ? calls[0] : undefined;
}

export function findLine(template: string, object: KubeObject, path: FieldPath): number | undefined {
  let entry = findDocument(template, object);
  if (!entry) return lineOfOnlyCall(template);
  let line = findChildren(entry, 'kind')[0]?.line ?? entry.line;
  let value: unknown = object.body;
  for (const step of path) {
    const list = Array.isArray(value) ? value : [];
    const found: (TemplateEntry | undefined)[] =
      typeof step === 'number' ? [findItem(entry, list, step)] : findChildren(entry, step);
    // A key that is written twice stands in the branches of an `if`.
    if (!found[0] || found.length > 1) break;
    [entry, line] = [found[0], found[0].line];
    value = typeof step === 'number' ? list[step] : at(value, step);
  }
  return line;
}
