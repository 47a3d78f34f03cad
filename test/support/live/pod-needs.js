// What a kubelet finds out before it starts a Pod's containers, with its reasons.

const PATH_PART = '[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*';
const IMAGE = new RegExp(
  `^(?:[\\w.-]+(?::\\d+)?/)?${PATH_PART}(?:/${PATH_PART})*(?::\\w[\\w.-]{0,127})?(?:@\\w+:[0-9a-f]{32,})?$`,
);

const EPINIO_WAIT_SECONDS = 180;

const containersOf = ({ spec }) => [...(spec.initContainers ?? []), ...spec.containers];

function* volumeNeeds(pod) {
  // A kubelet skips a volume that no container uses.
  const mounts = containersOf(pod).flatMap((each) => [...(each.volumeMounts ?? []), ...(each.volumeDevices ?? [])]);
  const used = (pod.spec.volumes ?? []).filter(({ name }) => mounts.some((mount) => mount.name === name));
  for (const source of used.flatMap((volume) => volume.projected?.sources ?? volume)) {
    for (const [resource, ref] of Object.entries({ secrets: source.secret, configmaps: source.configMap })) {
      if (!ref || ref.optional) continue;
      const keys = (ref.items ?? []).map(({ key }) => key);
      yield { resource, name: ref.secretName ?? ref.name, keys, reason: 'ContainerCreating' };
    }
    const claim = source.persistentVolumeClaim?.claimName;
    if (claim) yield { resource: 'persistentvolumeclaims', name: claim, keys: [], reason: 'ContainerCreating' };
  }
}

function* variableNeeds(pod) {
  const sources = containersOf(pod).flatMap(({ env = [], envFrom = [] }) => [
    ...env.map(({ valueFrom }) => ({ secrets: valueFrom?.secretKeyRef, configmaps: valueFrom?.configMapKeyRef })),
    ...envFrom.map(({ secretRef, configMapRef }) => ({ secrets: secretRef, configmaps: configMapRef })),
  ]);
  for (const [resource, ref] of sources.flatMap(Object.entries)) {
    if (!ref || ref.optional) continue;
    yield { resource, name: ref.name, keys: ref.key ? [ref.key] : [], reason: 'CreateContainerConfigError' };
  }
}

function refusalOf(pod, { image, securityContext }) {
  if (!IMAGE.test(image)) return { reason: 'InvalidImageName', message: `couldn't parse image name "${image}"` };
  const { runAsNonRoot, runAsUser } = { ...pod.spec.securityContext, ...securityContext };
  if (!runAsNonRoot || runAsUser !== 0) return undefined;
  return { reason: 'CreateContainerConfigError', message: "container's runAsUser breaks non-root policy" };
}

/** `{ reason, message }` if the containers cannot start. `read(resource, name)` gives an object, or undefined. */
export async function whyNotStarted(pod, read) {
  for (const { resource, name, keys, reason } of [...volumeNeeds(pod), ...variableNeeds(pod)]) {
    const object = name && (await read(resource, name));
    if (!object) return { reason, message: `${resource} "${name}" not found` };
    const missing = keys.find((key) => !(key in { ...object.data, ...object.binaryData }));
    if (missing) return { reason, message: `couldn't find key ${missing} in ${resource} "${name}"` };
  }
  return containersOf(pod)
    .map((container) => refusalOf(pod, container))
    .find(Boolean);
}

/** Why running containers would never make the Pod ready, if that shows in the Pod itself. */
export function whyNotReady({ spec }) {
  for (const { ports = [], readinessProbe, startupProbe } of spec.containers) {
    for (const probe of [readinessProbe, startupProbe]) {
      if (probe?.initialDelaySeconds > EPINIO_WAIT_SECONDS) return 'the first probe comes after Epinio has given up';
      const port = (probe?.httpGet ?? probe?.tcpSocket)?.port;
      if (typeof port === 'string' && !ports.some(({ name }) => name === port)) return `port "${port}" not found`;
    }
  }
  return spec.readinessGates?.length ? `nothing sets the gate ${spec.readinessGates[0].conditionType}` : undefined;
}
