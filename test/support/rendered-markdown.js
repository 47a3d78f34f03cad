import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { parseFragment } from 'parse5';

const descendants = (node) => (node.childNodes ?? []).flatMap((child) => [child, ...descendants(child)]);
const textOf = (node) => (node.tagName === 'br' ? '\n' : node.value) ?? (node.childNodes ?? []).map(textOf).join('');

/** What a browser makes of GitHub-flavoured Markdown, with raw HTML let through. */
export function rendered(markdown) {
  const html = micromark(markdown, { allowDangerousHtml: true, extensions: [gfm()], htmlExtensions: [gfmHtml()] });
  const nodes = descendants(parseFragment(html));
  const elements = (tag) => nodes.filter(({ tagName }) => tagName === tag);
  return {
    /** Every element but inline code, in order, and every HTML comment. */
    outline: nodes.map(({ nodeName }) => nodeName).filter((name) => !['#text', 'code'].includes(name)),
    texts: (tag) => elements(tag).map(textOf),
    rows: elements('tr').map((row) => row.childNodes.filter(({ tagName }) => tagName).map(textOf)),
    /** The text in which GitHub looks for mentions, references, emoji and formulas. */
    activeText: nodes
      .filter(({ nodeName, parentNode }) => nodeName === '#text' && parentNode.tagName !== 'code')
      .map(textOf)
      .join('\n'),
  };
}
