import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir, writeTree } from './files.js';
import { output } from './process.js';

/** A git repository on `main` with `files` committed. `origin: null` leaves the remote out; it is never contacted. */
export async function gitRepo(files = {}, { origin = 'https://git.example.com/acme/charts.git' } = {}) {
  const dir = tempDir('repo');
  const env = { HOME: tempDir('home'), GIT_CONFIG_NOSYSTEM: '1' };
  const settings = ['user.name=Test', 'user.email=test@example.com', 'maintenance.auto=false'].flatMap((setting) => [
    '-c',
    setting,
  ]);
  const git = async (...args) => (await output('git', [...settings, ...args], { cwd: dir, env })).trimEnd();
  const write = (changes) => writeTree(dir, changes);

  async function record(changes, message) {
    write(changes);
    await git('add', '--all');
    await git('commit', '--quiet', '--allow-empty', '--message', message);
  }

  /** Writes `changes` as `writeTree` does, commits everything, and gives the commit's id. */
  async function commit(changes = {}, message = 'Change') {
    await record(changes, message);
    return git('rev-parse', 'HEAD');
  }

  /** Commits with a date that is `days` from now, as a wrong clock gives. */
  async function commitAt(days, changes = {}) {
    env.GIT_COMMITTER_DATE = `${Math.round(Date.now() / 1000 + days * 86_400)} +0000`;
    return commit(changes, 'Dated').finally(() => delete env.GIT_COMMITTER_DATE);
  }

  await git('init', '--quiet', '--initial-branch', 'main');
  const configure = (text) => appendFileSync(join(dir, '.git/config'), text);
  if (origin)
    configure(`[remote "origin"]\nurl = ${JSON.stringify(origin)}\nfetch = +refs/heads/*:refs/remotes/origin/*\n`);
  // A prune may ask the remote for its history.
  configure(`[url "${dir}/no-remote/"]\ninsteadOf = https://git.example.com/\n`);
  await record(files, 'Start');
  return { dir, git, write, commit, commitAt };
}
