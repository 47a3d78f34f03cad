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
