// Messages quote paths, names and URLs. A credential that was given as one of those must not be quoted with it.
import { unescape as percentDecode } from 'node:querystring';
import type { ProcessEnv, Secrets } from '../model/runtime.ts';
import { OPTION_LIST, type Options } from './table.ts';

/** After a scheme, or before a host. In `host:5000/chart@sha256:…` there is no login. */
const PASSWORD = /(?::\/\/[^\s/:@]*:(?!\d+\/)(\S+)@|^[^\s/:@]+:(?!\d+\/|\/\/)(\S+)@[\w-]+[.:])/;
/** Shorter ones are user names, such as `git`. */
const TOKEN_AS_USER = /:\/\/([^\s/:@]{16,})[:@]/;
/** A JWT, GitLab's and Rancher's tokens. */
const KNOWN_TOKEN = /^(Bearer )?(eyJ[\w-]{8,}\.|glpat-|(kubeconfig|token)-[\w-]+:\w{32})/;

export function looksLikeToken(text: string): boolean {
  const runs = /^[\w.+=-]+$/.test(text) ? (text.match(/[a-z\d]{20,}/gi) ?? []) : [];
  return KNOWN_TOKEN.test(text) || runs.some((run) => /[a-z]/.test(run) && /[A-Z]/.test(run) && /\d/.test(run));
}

function loginsIn(text: string): string[] {
  if (!text.includes('@')) return [];
  const found = [PASSWORD, TOKEN_AS_USER].flatMap((pattern) => pattern.exec(text)?.slice(1) ?? []).filter(Boolean);
  return found.flatMap((secret) => [secret, percentDecode(secret)]);
}

/** Makes secrets of the logins and tokens among a run's arguments and options, whichever option holds them. */
export function hideMisplaced(
  { secrets, env }: { secrets: Secrets; env: ProcessEnv },
  args: readonly string[],
  options: Partial<Options>,
): void {
  const textsOf = (isPolicy: boolean) =>
    OPTION_LIST.filter(({ credential, policy = false }) => !credential && policy === isPolicy)
      .flatMap(({ key }) => options[key])
      .filter((value) => typeof value === 'string');
  const texts = [...args, ...textsOf(false), env.KUBECONFIG ?? '', env.EPINIO_SETTINGS ?? ''];
  // A saved plan holds the policy, so a long name there has to stay as it is.
  for (const secret of [...texts.filter(looksLikeToken), ...[...texts, ...textsOf(true)].flatMap(loginsIn)]) {
    secrets.add(secret);
  }
}
