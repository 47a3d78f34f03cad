import { cpSync } from 'node:fs';
import { chartsync } from '../chartsync.js';
import { tempDir } from '../files.js';
import { fixtureRepo, WRITER } from '../format-fixtures.js';
import { tools } from '../tools.js';

/** A new version of the chart that an app uses, which renders differently, and one AppChart less. */
export const NEXT = {
  'charts/web/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 0.2.0\n',
  'charts/web/templates/extra.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-extra\n',
  'vendor.yaml': null,
};

/** Copies of the repository and the directory target in the fixtures `folder`, with `changes` committed. */
export async function openScene(folder, changes) {
  const repo = await fixtureRepo(folder);
  if (changes) await repo.commit(changes);
  const cwd = tempDir('scene');
  cpSync(folder, cwd, { recursive: true });
  const run = (args, options) => chartsync(args, { cwd, helm: tools.helm4, env: WRITER, ...options });

  /** The exit status and the JSON of a command, without what differs from run to run. */
  async function report(command, args) {
    const { status, stdout } = await run([command, repo.dir, ...args]);
    return { status, json: steady(JSON.parse(stdout)) };
  }

  return { repo, cwd, run, report };
}

/** Replaces the values that hold a commit, a port or a temporary folder by their type. */
function steady(json) {
  const { commit, target, seal, checksum } = json;
  return {
    ...json,
    commit: commit && typeof commit,
    target: target && { ...target, name: typeof target.name },
    seal: seal && { options: typeof seal.options, salt: typeof seal.salt },
    checksum: checksum && typeof checksum,
  };
}

export const TARGET = ['--target-dir', 'target'];
