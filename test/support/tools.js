import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const TOOLS_DIR = join(ROOT, '.cache', 'tools');

const kubernetes = (program) => ({
  program,
  folder: 'kubernetes',
  conda: 'kubernetes-server=1.34',
  version: [['--version'], /v1\.3\d\./],
});

/** `folder` is where a fetched one goes; `version` tells whether the one on PATH is suitable. */
export const PROGRAMS = {
  etcd: { program: 'etcd', folder: 'etcd', conda: 'etcd', version: [['--version'], /Version: 3\.(4\.\d\d|[5-9])/] },
  kubeApiserver: kubernetes('kube-apiserver'),
  kubeScheduler: kubernetes('kube-scheduler'),
  kubeControllerManager: kubernetes('kube-controller-manager'),
  kubectl: {
    program: 'kubectl',
    folder: 'kubectl',
    conda: 'kubernetes-client=1.34',
    version: [['version', '--client'], /Client Version: v1\.3\d\.\d+\s/],
  },
  oras: { program: 'oras', folder: 'oras', conda: 'oras' },
  act: { program: 'act', folder: 'act', conda: 'act' },
  actionlint: { program: 'actionlint', folder: 'actionlint', conda: 'actionlint' },
  helm3: {
    program: 'helm',
    folder: 'helm3',
    conda: 'kubernetes-helm=3',
    version: [['version', '--short'], /^v3\.(1[89]|[2-9]\d)/],
  },
  helm4: { program: 'helm', folder: 'helm4', conda: 'kubernetes-helm=4', version: [['version', '--short'], /^v4\./] },
  node24: { program: 'node', folder: 'node24', conda: 'nodejs=24', version: [['--version'], /^v24\./] },
  openssl: { program: 'openssl', folder: 'openssl', conda: 'openssl=3', version: [['version'], /^OpenSSL [3-9]/] },
  registry: { program: 'docker-registry', folder: 'registry', debian: 'docker-registry' },
};

export function onPath(program, searchPath = process.env.PATH) {
  const folders = (searchPath ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, program)).filter((path) => existsSync(path));
}

function locate({ program, folder, debian, version: [args, wanted] = [] }) {
  const suitable = (path) => !wanted || wanted.test(spawnSync(path, args, { encoding: 'utf8' }).stdout ?? '');
  const fetched = join(TOOLS_DIR, folder, debian ? 'usr/bin' : 'bin', program);
  return existsSync(fetched) ? fetched : onPath(program, process.env.TEST_MACHINE_PATH).find(suitable);
}

/** The path of each of PROGRAMS, or undefined. A program is looked for when it is first asked for. */
export const tools = {};
for (const [name, definition] of Object.entries(PROGRAMS)) {
  let path;
  Object.defineProperty(tools, name, { enumerable: true, get: () => (path ??= locate(definition)) });
}
