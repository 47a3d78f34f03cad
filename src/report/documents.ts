// YAML for other programs to read.
import { dump } from 'js-yaml';
import { unicodeEscape } from '../model/wording.ts';
import { plain, plainLine, type Redacted } from './redact.ts';

export interface Document {
  /** The template that it came from. */
  source?: string;
  body: object;
}

/** Where `plain` would have to alter the data, JSON says the same in escapes that a parser undoes. */
function toYaml(body: object): string {
  const yaml = dump(body, { lineWidth: -1, noRefs: true });
  if (plain(yaml) === yaml) return yaml;
  // YAML has no escapes for the halves of a surrogate pair, so those stay as they are.
  return `${JSON.stringify(body, undefined, 2).replace(/[^\n -~\ud800-\udfff]|#(?=\[)/g, unicodeEscape)}\n`;
}

export function renderDocuments(documents: Redacted<Document[]>): string {
  return documents
    .map(({ source, body }) => `${source ? `---\n# Source: ${plainLine(source)}\n` : ''}${toYaml(body)}`)
    .join('');
}
