import { plain } from '../report/redact.ts';

const QUOTING = /^(error: unknown (?:option|command) )'(.*)'(\n\(Did you mean [^\n]*\))?\n$/s;

/** Commander quotes the whole word that it does not know, such as `--password=…`. Only a name is left of it. */
export function usageError(text: string): string {
  const [, start, word = '', suggestion = ''] = QUOTING.exec(text) ?? [];
  if (!start) return plain(text);
  const name = /^(-[a-z]|--[a-z][\w-]{0,30}(?==|$)|[a-z][a-z-]{0,15}$)/i.exec(word)?.[0];
  return `${start}${name ? `'${name}'` : '(not shown, since it may be a secret)'}${suggestion}\n`;
}
