// Sizes, hashes, and bytes as text.

import { createHash } from 'node:crypto';
export const MIB = 1024 * 1024;

/** In hexadecimal digits. */
export function sha256(data: Uint8Array | string): string {
  return createHash('sha256').update(data).digest('hex');
}

/** UTF-8, without a byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

export function fromBase64(text: string): string {
  return Buffer.from(text, 'base64').toString();
}
