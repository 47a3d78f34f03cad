import { inform } from './informer.js';

const DRIVER = 'disks.example.com';
const RETRY_MS = 2000;

const storageClass = (name, more, annotations) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name, annotations },
  provisioner: DRIVER,
  ...more,
});

/**
 * A stand-in for a storage driver: it makes a volume for each claim that the real binder hands to it.
 * The default class `standard` cannot expand a volume, and `expandable` can.
 */
export async function startStorage(cluster) {
  await cluster.apply([
    storageClass('standard', {}, { 'storageclass.kubernetes.io/is-default-class': 'true' }),
    storageClass('expandable', { allowVolumeExpansion: true }),
  ]);

  function provision({ metadata, spec }, type) {
    const isOurs = metadata.annotations?.['volume.kubernetes.io/storage-provisioner'] === DRIVER;
    if (type === 'DELETED' || !isOurs || spec.volumeName) return;
    const { namespace, name, uid } = metadata;
    const { accessModes, storageClassName, volumeMode, resources } = spec;
    const volume = {
      metadata: { name: `pvc-${uid}` },
      spec: {
        accessModes,
        storageClassName,
        volumeMode,
        capacity: { storage: resources.requests.storage },
        claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name, uid },
        csi: { driver: DRIVER, volumeHandle: uid },
      },
    };
    cluster.tryApi('POST', '/api/v1/persistentvolumes', volume).catch(() => {});
  }

  const claims = inform(cluster, '/api/v1/persistentvolumeclaims', provision);
  const retries = setInterval(() => {
    for (const claim of claims.objects.values()) provision(claim);
  }, RETRY_MS).unref();
  return {
    stop() {
      clearInterval(retries);
      claims.stop();
    },
  };
}
