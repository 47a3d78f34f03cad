import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { onPath, PROGRAMS, TOOLS_DIR, tools } from './tools.js';

function mustRun(program, args, cwd) {
  const { status, error, stderr } = spawnSync(program, args, { cwd, encoding: 'utf8', maxBuffer: 2 ** 26 });
  if (error) throw new Error(`${program} could not be run (${error.code})`);
  if (status !== 0) throw new Error(`${program} failed: ${stderr.trim().split('\n').slice(-3).join(' ')}`);
}

function fromCondaForge(spec, folder) {
  const [conda] = ['micromamba', 'mamba', 'conda'].flatMap((program) => onPath(program));
  if (!conda) throw new Error('none of micromamba, mamba and conda is on PATH');
  mustRun(conda, ['create', '--yes', '--quiet', '--prefix', folder, '-c', 'conda-forge', '--override-channels', spec]);
}

/** With package lists of its own, apt needs neither root nor an earlier `apt-get update`. */
function fromDebian(name, folder) {
  const scratch = `${folder}.apt`;
  const ownState = ['-o', `Dir::State::Lists=${join(scratch, 'lists')}`, '-o', `Dir::Cache=${join(scratch, 'cache')}`];
  try {
    for (const path of ['lists/partial', 'cache/archives/partial']) mkdirSync(join(scratch, path), { recursive: true });
    mustRun('apt-get', [...ownState, 'update']);
    mustRun('apt-get', [...ownState, 'download', name], scratch);
    mustRun('dpkg', ['-x', readdirSync(scratch).find((file) => file.endsWith('.deb')), folder], scratch);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Fetches those of the named programs that are missing. Returns, by name, why any could not be had. */
export function installTools(names = Object.keys(PROGRAMS)) {
  const failures = {};
  for (const name of names) {
    if (tools[name]) continue;
    const { conda, debian, folder } = PROGRAMS[name];
    const destination = join(TOOLS_DIR, folder);
    console.error(`Fetching ${conda ?? debian} from ${conda ? 'conda-forge' : 'Debian'} into .cache/tools`);
    try {
      mkdirSync(TOOLS_DIR, { recursive: true });
      rmSync(destination, { recursive: true, force: true });
      if (conda) fromCondaForge(conda, destination);
      else fromDebian(debian, destination);
      if (!tools[name]) throw new Error('the package does not hold it');
    } catch (error) {
      rmSync(destination, { recursive: true, force: true });
      failures[name] = error.message;
    }
  }
  return failures;
}
