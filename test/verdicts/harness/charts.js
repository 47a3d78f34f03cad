import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'glob';
import { all, container, controller, env, mounted, mounts, NAME, pod, replace, WORKLOAD } from '../edits/text.js';

function readFolder(dir) {
  const paths = globSync('**', { cwd: dir, nodir: true, posix: true }).sort();
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(dir, path), 'utf8')]));
}

/** The files that all good charts share, then those of each of `layers` and of `name`, after `edits`. */
export function chart(name, layers, ...edits) {
  const folders = ['common', ...layers, name].map((layer) => readFolder(join(import.meta.dirname, '../charts', layer)));
  return all(...edits)(Object.assign({ 'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n` }, ...folders));
}

const CLAIM_TEMPLATES = `serviceName: ${NAME}-peers
volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: {{ .Values.storage }}`;

const fromKey = (name, kind, object, key) =>
  env(`- name: ${name}\n  valueFrom:\n    ${kind}:\n      name: ${NAME}-${object}\n      key: ${key}`);

/** The good charts that changes start from, each as `{ path: text }`. */
export const CHARTS = {
  web: chart(
    'web',
    ['routed'],
    controller('strategy:\n  type: RollingUpdate\n  rollingUpdate:\n    maxSurge: 1\n    maxUnavailable: 0'),
    fromKey('CHART_LEVEL', 'configMapKeyRef', 'config', 'level'),
  ),
  stateful: chart(
    'stateful',
    ['routed'],
    replace(WORKLOAD, 'kind: Deployment', 'kind: StatefulSet'),
    controller(CLAIM_TEMPLATES),
    mounts('- name: data\n  mountPath: /data'),
  ),
  worker: chart(
    'worker',
    [],
    controller('strategy:\n  type: Recreate'),
    pod(`serviceAccountName: ${NAME}`),
    fromKey('CHART_QUEUE', 'secretKeyRef', 'queue', 'address'),
    mounted('data', `persistentVolumeClaim:\n    claimName: ${NAME}-data`),
  ),
  scaled: chart('scaled', ['routed'], container('lifecycle:\n  preStop:\n    exec:\n      command: [sleep, "5"]')),
};
