import { isMap } from '../../yaml/parse.ts';

// Kubernetes leaves empty fields out, so an absent field reads as an empty one.

function at(value: unknown, path: string[]): unknown {
  return path.reduce((parent, key) => (isMap(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined), value);
}

export function textAt(value: unknown, ...path: string[]): string {
  const found = at(value, path);
  return typeof found === 'string' || typeof found === 'number' ? String(found) : '';
}

export function mapAt(value: unknown, ...path: string[]): Record<string, unknown> {
  const found = at(value, path);
  return isMap(found) ? found : {};
}

export function listAt(value: unknown, ...path: string[]): unknown[] {
  const found = at(value, path);
  return Array.isArray(found) ? found : [];
}

/** Undefined for anything but a JSON object. The parser's message is dropped, since it quotes the text. */
export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isMap(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export function fromBase64(text: string): string {
  return Buffer.from(text, 'base64').toString();
}
