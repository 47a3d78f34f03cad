import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix, resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { gitIn } from '../../clients/git/git.ts';
import { basicAuth } from '../../clients/http/request.ts';
import { isInside } from '../../lib/paths.ts';
import { messageOf, UserError, withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { deriveOwner } from '../../scan/origin.ts';

const LOGIN_VARIABLES = 'CHARTSYNC_GIT_USERNAME and CHARTSYNC_GIT_PASSWORD';

interface GitRemote {
  /** Without credentials, so that it may go on a command line and into a log. */
  url: string;
  /** Git settings that carry the credentials. */
  config: [key: string, value: string][];
}

type GitLogin = Partial<Pick<Options, 'gitUsername' | 'gitPassword'>>;

/** No refusal repeats the URL, which may hold a password. */
function parseHttpUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // A "/", "?" or "#" in a password ends the host early, and leaves the rest of the password behind it.
  if (url && !url.search && !url.hash && !url.pathname.includes('@')) return url;
  throw new UserError(
    'the git URL is not valid, or has "@", "?" or "#" after its host',
    `write https://HOST/PATH, and put credentials in ${LOGIN_VARIABLES}`,
  );
}

function httpRemote(url: URL, login: GitLogin, { secrets, log }: Runtime): GitRemote {
  // A Secret that was made with echo ends in a line break.
  const username = percentDecode(url.username) || login.gitUsername?.trim();
  const password = percentDecode(url.password) || login.gitPassword?.replace(/[\r\n]+$/, '');
  // GitHub also takes a token in the place of the user.
  if (!password) secrets.add(username);
  url.username = '';
  url.password = '';
  if (!username && !password) return { url: url.href, config: [] };
  if (url.protocol === 'http:')
    log.warn(withWayOut('the credentials for git travel unencrypted', 'use an https:// URL'));
  const header = `Authorization: ${basicAuth(secrets, username || 'x-access-token', password ?? '')}`;
  return {
    url: url.href,
    config: [
      [`http.${url.origin}/.extraHeader`, header],
      // Git would repeat the header to the host that a redirect names.
      ['http.followRedirects', 'false'],
    ],
  };
}

/** Takes the credentials out of the URL, or from the environment. */
export function gitRemote(given: string, login: GitLogin, runtime: Runtime): GitRemote {
  const text = given.trim().replace(/^git\+(?=[a-z]+:\/\/)/i, '');
  if (/^https?:/i.test(text)) return httpRemote(parseHttpUrl(text), login, runtime);
  if (text === '') throw new UserError('the git URL is empty', 'give a URL, or the path of a repository');
  if (!/^[^/\\]{2,}:/.test(text)) return { url: resolve(runtime.cwd, text), config: [] };
  // What is left is SCHEME://… or USER@HOST:PATH.
  if (/^[^/@]*:.*@/.test(text.replace(/^[a-z+]+:\/\//i, ''))) {
    throw new UserError('only an https:// git URL takes a password', 'use one, or an SSH key');
  }
  return { url: text, config: [] };
}

/** Starting afresh now and then keeps the objects of old commits from filling the disk. */
const COMMITS_PER_CLONE = 50;

export interface Clone {
  folder: string;
  login: GitRemote['config'];
  /** Brings the work tree to what the ref names now, and gives that commit. */
  update(): Promise<string>;
  /** Whether the ref has moved on since `update`. */
  isBehind(): Promise<boolean>;
  /** The folder at `path` in the work tree. */
  locate(path: string): string;
  remove(): void;
}

/** What a ref names on the remote: a commit, or an annotated tag. */
interface RemoteRef {
  id: string;
  name: string;
}

function describeFetchFailure(url: string, failure: string): string {
  if (/could not read (Username|Password)|Authentication failed|error: 40[13]/.test(failure)) {
    return withWayOut(`${url} refuses access`, `set ${LOGIN_VARIABLES} to a login that can read it`);
  }
  if (/error: 30\d/.test(failure)) {
    return withWayOut(
      `${url} redirects, and credentials do not follow a redirect`,
      'give the final URL, which often ends in .git',
    );
  }
  return withWayOut(`cannot read ${url}: ${failure}`, 'check the URL and the network');
}

/** A shallow clone in a temporary folder. It follows the ref wherever it goes, so a force-push is nothing special. */
export function openClone(runtime: Runtime, remote: GitRemote, ref: string, timeoutMs: number): Clone {
  const parent = realpathSync.native(mkdtempSync(join(tmpdir(), 'chartsync-watch-')));
  // A chart that fills the repository is named after this folder.
  const folder = join(parent, posix.basename(deriveOwner(remote.url)).replace(/^\.*$/, 'repository'));
  // Nothing that git does here is worth finishing after a stop.
  const run = gitIn({ env: runtime.env, signal: runtime.stopping }, folder);
  // Were .git lost, git would look for another repository further up.
  const env = { GIT_DIR: join(folder, '.git') };
  const git = (...args: string[]) => run(args, { env, config: [['core.autocrlf', 'false']] });
  let held: { tip: string; commit: string } | undefined;
  let commits = 0;

  async function ask(...args: string[]): Promise<string> {
    try {
      return await run(args, { env, config: remote.config, timeoutMs });
    } catch (thrown) {
      runtime.stopping.throwIfAborted();
      throw new UserError(describeFetchFailure(remote.url, messageOf(thrown)));
    }
  }

  async function remoteTip(): Promise<RemoteRef> {
    const names = [ref, `refs/heads/${ref}`, `refs/tags/${ref}`];
    const listed = (await ask('ls-remote', '--', remote.url, ...names)).split('\n').map((line) => line.split('\t'));
    const [id, name] = names.flatMap((wanted) => listed.filter((entry) => entry[1] === wanted))[0] ?? [];
    if (!id || !name) throw new UserError(`${remote.url} has no branch or tag ${ref}`, 'name one with --ref');
    return { id, name };
  }

  async function startAfresh({ id }: RemoteRef): Promise<void> {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    await git('init', '--quiet', `--object-format=${id.length === 64 ? 'sha256' : 'sha1'}`);
    await git('remote', 'add', '--', 'origin', remote.url);
    commits = 0;
  }

  async function fetch({ name }: RemoteRef): Promise<{ tip: string; commit: string }> {
    await ask('fetch', '--progress', '--no-auto-gc', '--no-tags', '--depth=1', '--', 'origin', name);
    const [tip = '', commit = ''] = (await git('rev-parse', 'FETCH_HEAD', 'FETCH_HEAD^{commit}')).split('\n');
    commits++;
    return { tip, commit };
  }

  return {
    folder,
    login: remote.config,
    async update() {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      const tip = await remoteTip();
      const before = commits < COMMITS_PER_CLONE ? held : undefined;
      // After a failure below, the next update trusts nothing of the folder.
      held = undefined;
      if (!before) await startAfresh(tip);
      const now = before?.tip === tip.id ? before : await fetch(tip);
      // Also for the same commit: a file that a cleaner of old temporary files took would count as deleted.
      await git('checkout', '--force', '--detach', now.commit);
      held = now;
      return now.commit;
    },
    isBehind: async () => (await remoteTip()).id !== held?.tip,
    locate(path) {
      const found = join(folder, path);
      if (!existsSync(found) || !statSync(found).isDirectory()) {
        throw new UserError(`this commit has no folder ${path}`, 'check --path');
      }
      if (!isInside(folder, realpathSync.native(found))) {
        throw new UserError(`${path} is a link that leaves the repository`, 'make it a folder, or change --path');
      }
      return found;
    },
    remove: () => rmSync(parent, { recursive: true, force: true, maxRetries: 3 }),
  };
}
