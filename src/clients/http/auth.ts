import { unescape as percentDecode } from 'node:querystring';
import type { Secrets } from '../../model/runtime.ts';

/** The value of an `authorization` header. The password and its encoded form become secrets. */
export function basicAuth(secrets: Secrets, username: string, password: string): string {
  const encoded = Buffer.from(`${username}:${password}`).toString('base64');
  secrets.add(password);
  secrets.add(encoded);
  return `Basic ${encoded}`;
}

/** The `user:password@` of a URL as a header value. */
export function urlAuth(secrets: Secrets, url: URL): string | undefined {
  if (!url.username && !url.password) return undefined;
  // A token is often written in the user's place.
  secrets.add(url.password || url.username);
  return basicAuth(secrets, percentDecode(url.username), percentDecode(url.password));
}
