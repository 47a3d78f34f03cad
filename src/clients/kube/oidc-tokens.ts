// Many issuers replace a refresh token when it is used. Losing the new one would log the user out, of kubectl too.
import { readFileSync } from 'node:fs';
import { updateFile } from '../../lib/write-files.ts';
import { decodeText } from '../../lib/yaml/parse.ts';
import { messageOf } from '../../model/problem.ts';
import type { Log } from '../../model/runtime.ts';
import type { KubeContext } from './kubeconfig.ts';

export type OidcTokens = Record<'id-token' | 'refresh-token', string>;

/** By the refresh token that was read. `watch` reads the kubeconfig in each cycle, and often cannot write it. */
const refreshed = new Map<string, { tokens: OidcTokens; inFile: OidcTokens }>();

export function newestTokens(stored: OidcTokens): OidcTokens {
  return refreshed.get(stored['refresh-token'])?.tokens ?? stored;
}

/** Changes that one value, so that comments and layout stay. A JSON string is also a YAML one. */
function replaceValue(text: string, key: string, old: string, fresh: string): string {
  const field = new RegExp(`(${key}["']?\\s*:\\s*)(?:[>|][-+]?\\s+)?(["']?)([^\\s"',}]+)\\2`, 'g');
  return text.replace(field, (whole, start, _, value) => (value === old ? start + JSON.stringify(fresh) : whole));
}

function rewrite(file: string, old: OidcTokens, fresh: OidcTokens): Promise<void> {
  return updateFile(file, () => {
    const before = decodeText(readFileSync(file));
    const text = replaceValue(before, 'refresh-token', old['refresh-token'], fresh['refresh-token']);
    if (!text.includes(JSON.stringify(fresh['refresh-token']))) throw new Error('it no longer holds the old one');
    return replaceValue(text, 'id-token', old['id-token'], fresh['id-token'] || old['id-token']);
  });
}

/** Remembers the new tokens. If the old refresh token was replaced, it also saves them in the kubeconfig, as kubectl does. */
export async function keepTokens(log: Log, { userFile = '' }: KubeContext, stored: OidcTokens, fresh: OidcTokens) {
  const key = stored['refresh-token'];
  const entry = { tokens: fresh, inFile: refreshed.get(key)?.inFile ?? stored };
  refreshed.set(key, entry);
  if (fresh['refresh-token'] === entry.inFile['refresh-token']) return;
  const fact = 'The OIDC issuer replaced the refresh token';
  try {
    await rewrite(userFile, entry.inFile, fresh);
    entry.inFile = fresh;
    log.info(`${fact}. The new one is saved in ${userFile}; copies of that file may stop working.`);
  } catch (thrown) {
    log.warn(
      `${fact}, and ${userFile} cannot take the new one (${messageOf(thrown)}); log in again before the next run`,
    );
  }
}
