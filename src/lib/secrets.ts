// Keeps credentials out of messages.

import { UserError } from '../model/problem.ts';
import type { Secrets } from '../model/runtime.ts';

/** Tokens are renewed for as long as `watch` runs; the ones that were not added again for longest go first. */
const MAX_REMEMBERED = 4096;

/** Hiding a shorter secret would garble ordinary words, and give the secret away by doing so. */
const MIN_LENGTH = 4;

export function createSecrets(onAdd: (secret: string) => void = () => {}): Secrets {
  const known = new Set<string>();
  return {
    add(secret) {
      if (!secret || secret.length < MIN_LENGTH) return;
      if (!known.delete(secret)) onAdd(secret);
      known.add(secret);
      for (const oldest of known) {
        if (known.size <= MAX_REMEMBERED) break;
        known.delete(oldest);
      }
    },
    redact(text) {
      return [...known]
        .filter((secret) => text.includes(secret))
        .sort((a, b) => b.length - a.length)
        .reduce((redacted, secret) => redacted.replaceAll(secret, '***'), text);
    },
  };
}

// A secret's content is easily given where its path, or some other word, belongs. No message may repeat it.

const BASE64 = /^[A-Za-z0-9+/ ]{40,}={0,2}$/;
const GZIP_IN_BASE64 = 'H4sI';
/** PEM, JSON, or YAML whose line ends were lost. */
const ON_ONE_LINE = /-----BEGIN |^\{.*["']\s*:|\b(apiVersion|clusters|users|token|password):\s/;

/** A name or a path can consist of base64's characters too, but does not decode to text. */
function isEncodedFile(text: string): boolean {
  if (!BASE64.test(text)) return false;
  // Without its byte order mark and its zeros, UTF-16 reads as UTF-8 does.
  const decoded = Buffer.from(text, 'base64').subarray(3, 33).toString('latin1').replaceAll('\0', '');
  return text.startsWith(GZIP_IN_BASE64) || /^[\t\n\r -~]{12,}$/.test(decoded);
}

function isFileContent(value: string): boolean {
  const text = value.trim();
  return /[\r\n]/.test(text) || ON_ONE_LINE.test(text) || isEncodedFile(text);
}

/** `origin` names where the value was given. */
export function refuseFileContent(value: string | undefined, origin: string, expected = "the file's path"): void {
  if (!value || !isFileContent(value)) return;
  throw new UserError(`${origin} seems to hold the content of a file, which is not shown here`, `give ${expected}`);
}
