// The objects without which a Pod does not start.

import type { Workload } from '../../kube/workload.ts';
import { at, listAt, textAt } from '../../lib/data.ts';

export interface Reference {
  kind:
    | 'Secret'
    | 'ConfigMap'
    | 'Service'
    | 'ServiceAccount'
    | 'PersistentVolumeClaim'
    | 'PriorityClass'
    | 'RuntimeClass'
    | 'StorageClass';
  name: string;
  /** The entries that it must have. */
  keys: string[];
}

function required(kind: Reference['kind'], source: unknown, nameField = 'name'): Reference[] {
  const name = textAt(source, nameField);
  const keys = [source, ...listAt(source, 'items')].map((item) => textAt(item, 'key')).filter(Boolean);
  return name && at(source, 'optional') !== true ? [{ kind, name, keys }] : [];
}

function ofContainer(container: unknown): Reference[] {
  return [
    ...listAt(container, 'env').flatMap((entry) => [
      ...required('Secret', at(entry, 'valueFrom', 'secretKeyRef')),
      ...required('ConfigMap', at(entry, 'valueFrom', 'configMapKeyRef')),
    ]),
    ...listAt(container, 'envFrom').flatMap((entry) => [
      ...required('Secret', at(entry, 'secretRef')),
      ...required('ConfigMap', at(entry, 'configMapRef')),
    ]),
  ];
}

function ofVolume(volume: unknown): Reference[] {
  return [
    ...required('Secret', at(volume, 'secret'), 'secretName'),
    ...required('ConfigMap', at(volume, 'configMap')),
    ...listAt(volume, 'projected', 'sources').flatMap((source) => [
      ...required('Secret', at(source, 'secret')),
      ...required('ConfigMap', at(source, 'configMap')),
    ]),
  ];
}

/** A claim that names its volume needs no class to exist. */
export function classOfClaim(claim: unknown): Reference[] {
  return at(claim, 'spec', 'volumeName') ? [] : required('StorageClass', at(claim, 'spec'), 'storageClassName');
}

export function referencesOf({ object, pod, containers }: Workload): Reference[] {
  const spec = at(pod, 'spec');
  const volumes = listAt(spec, 'volumes');
  const mounts = containers
    .flatMap((container) => listAt(container, 'volumeMounts'))
    .map((mount) => textAt(mount, 'name'));
  const account = required(
    'ServiceAccount',
    spec,
    at(spec, 'serviceAccountName') ? 'serviceAccountName' : 'serviceAccount',
  );
  return [
    ...account.filter(({ name }) => name !== 'default'),
    ...required('PriorityClass', spec, 'priorityClassName'),
    ...required('RuntimeClass', spec, 'runtimeClassName'),
    ...containers.flatMap(ofContainer),
    // The kubelet leaves a volume alone that no container mounts. The scheduler still waits for its claim.
    ...volumes.filter((volume) => mounts.includes(textAt(volume, 'name'))).flatMap(ofVolume),
    ...volumes.flatMap((volume) => required('PersistentVolumeClaim', at(volume, 'persistentVolumeClaim'), 'claimName')),
    ...volumes.flatMap((volume) => classOfClaim(at(volume, 'ephemeral', 'volumeClaimTemplate'))),
    ...listAt(object.body, 'spec', 'volumeClaimTemplates').flatMap(classOfClaim),
  ];
}
