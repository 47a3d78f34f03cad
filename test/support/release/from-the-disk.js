import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir, writeTree } from '../files.js';
import { gitRepo } from '../git.js';
import { smallChart } from '../repository.js';

/**
 * The checkout from which release 0.2.0 wrote test/fixtures/releases/0.2.0/from-the-disk, with
 * `apply --no-render --owner acme --target-dir`. It has CRLF, a link as text, and a file that git ignores.
 */
export async function checkoutOfRelease() {
  const repo = await gitRepo({
    ...smallChart('crlf'),
    ...smallChart('ignored'),
    ...smallChart('link'),
    '.gitignore': '.env\n',
  });
  symlinkSync('Chart.yaml', join(repo.dir, 'charts/link/copy.txt'));
  await repo.commit({ '.gitattributes': 'charts/ignored/** -text\ncharts/link/** -text\n' });
  const dir = tempDir('clone');
  await repo.git('clone', '--quiet', '-c', 'core.autocrlf=true', '-c', 'core.symlinks=false', repo.dir, dir);
  return writeTree(dir, { 'charts/ignored/.env': 'TOKEN=MARKER\n' });
}
