import { plain } from './plain.ts';

// GitHub finds mentions, references, links, emoji and formulas after it has undone escapes, so only code is inert.
const ACTIVE_WORD = /[@#$*_~[\]\\]|:.|www\.|gh-\d|^--\w/i;
const WORD = /[^\s("'](?:\S*[^\s.,;:)"'])?/g;

/** GitHub's parser counts a fence's backticks only up to 255, so a longer run could close any fence. */
const LONG_BACKTICK_RUN = /`{16}(?=`)/g;

function oneLine(text: string): string {
  return plain(text).replace(/\s+/g, ' ').trim();
}

function entities(text: string): string {
  return text.replace(/[&<>|`]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Inline code. Parsers disagree on backticks and pipes in a table's code, so those stand between the spans. */
export function code(text: string): string {
  return oneLine(text).replace(/([`|]+)|[^`|]+/g, (part, between) => (between ? entities(part) : `\`${part}\``));
}

/** A sentence on one line, with each word that GitHub would act on set as code. */
export function prose(text: string): string {
  return oneLine(text)
    .replace(WORD, (word) => (ACTIVE_WORD.test(word) ? code(word) : entities(word)))
    .replace(/^(\d*)([-+=.)])/, '$1\\$2');
}

/** Inline code for a line of HTML, where Markdown is not read. */
export function htmlCode(text: string): string {
  return `<code>${entities(oneLine(text))}</code>`;
}

export function diffBlock(diff: string): string {
  const body = plain(diff).replace(LONG_BACKTICK_RUN, '$&\u200b');
  const longestRun = (body.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}diff\n${body}\n${fence}`;
}

export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}
