/** Control characters, line separators, and the marks that reorder text on screen. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  if (character === '\r') return '\\r';
  const code = character.charCodeAt(0);
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
}

/** Keeps text from driving a terminal, or from running a GitHub workflow command in either form. */
export function plain(text: string): string {
  return text
    .replace(UNPRINTABLE, escaped)
    .replace(/^([^\S\n]*):(?=:)/gm, '$1:\\')
    .replaceAll('##[', '##\\[');
}

/** As `plain`, for text that must not pass for a line of its own. */
export function plainLine(text: string): string {
  return plain(text.replaceAll('\n', '\\n'));
}
