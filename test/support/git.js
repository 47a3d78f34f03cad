import { tempDir, writeTree } from './files.js';
import { output } from './process.js';

/** A git repository on `main` with `files` committed. `origin: null` leaves the remote out; it is never contacted. */
export async function gitRepo(files = {}, { origin = 'https://git.example.com/acme/charts.git' } = {}) {
  const dir = tempDir('repo');
  const env = { HOME: tempDir('home'), GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  const git = async (...args) => (await output('git', [...identity, ...args], { cwd: dir, env })).trimEnd();
  const write = (changes) => writeTree(dir, changes);

  /** Writes `changes` as `writeTree` does, commits everything, and gives the commit's id. */
  async function commit(changes = {}, message = 'Change') {
    write(changes);
    await git('add', '--all');
    await git('commit', '--quiet', '--allow-empty', '--message', message);
    return git('rev-parse', 'HEAD');
  }

  await git('init', '--quiet', '--initial-branch', 'main');
  if (origin) await git('remote', 'add', 'origin', origin);
  await commit(files, 'Start');
  return { dir, git, write, commit };
}
