import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'glob';
import { expect } from 'vitest';
import { chartsync } from '../chartsync.js';
import { tempDir } from '../files.js';

const MARKER = 'zq7marker';

/** A credential that can be found again, even in part. */
export const marked = (name) => `${MARKER}-${name}`;

export const base64 = (text) => Buffer.from(text).toString('base64');

const decoded = (text) =>
  (text.match(/[\w+/]{12,}/g) ?? []).map((run) => Buffer.from(run, 'base64').toString('latin1'));

/** The lines that hold a marker or one of `others`, as it is or in base64. */
export function leaksIn(text, others = []) {
  const holdsOne = (form) => [MARKER, ...others].some((secret) => form.includes(secret));
  return text.split('\n').filter((line) => [line, line.replaceAll('\\', ''), ...decoded(line)].some(holdsOne));
}

/** A refusal that repeats the secrets of a request. They come first, since long messages are cut. */
export function echo({ headers, path, body }, status = 400) {
  const logins = [headers.authorization, headers['proxy-authorization']].filter(Boolean);
  const basics = logins.filter((login) => login.startsWith('Basic ')).flatMap(decoded);
  const fields = `${path}"${body}`.split(/[",]/).filter((field) => field.includes(MARKER));
  const message = ['echo', ...logins, ...basics, ...fields].join(' ');
  return { status, body: { kind: 'Status', reason: 'BadRequest', message } };
}

const FORMATS = ['text', 'markdown', 'json'];

/**
 * Runs the bundle with --verbose in each format, and expects no secret in what it prints or in any file that it leaves.
 * `others()` gives the secrets that cannot carry the marker. Gives all that it printed.
 */
export async function runWithoutLeaks([command, ...args], { env, others = () => [], ...options } = {}) {
  const HOME = tempDir('home');
  const runs = FORMATS.map((format) => {
    const out = command === 'plan' ? ['--out', join(HOME, `${format}.json`)] : [];
    const all = [command, ...args, ...out, '--verbose', '--format', format];
    return chartsync(all, { ...options, env: { HOME, TMPDIR: HOME, ...env } });
  });
  const printed = (await Promise.all(runs)).map(({ stdout, stderr }) => stdout + stderr).join('\n');
  const files = globSync('**', { cwd: HOME, dot: true, nodir: true, absolute: true });
  expect(leaksIn([printed, ...files.map((file) => readFileSync(file, 'latin1'))].join('\n'), others())).toEqual([]);
  expect(printed).not.toMatch('bug in chartsync');
  return printed;
}
