// Kubernetes' Pod Security Standards. Where versions differ in what they allow, the most lenient one counts.

import { at, type Data, listAt, listScalars, mapAt, textAt } from '../lib/data.ts';
import { listContainers } from './workload.ts';

const BASELINE_CAPABILITIES =
  /^(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT)$/;
const SAFE_SYSCTLS =
  /^(kernel\.shm_rmid_forced|net\.ipv4\.(ip_local_port_range|ip_unprivileged_port_start|ip_local_reserved_ports|ping_group_range|tcp_(syncookies|keepalive_(time|intvl|probes)|fin_timeout|[rw]mem)))$/;
/** A field that the server does not know is dropped, so this lists what is forbidden. */
const RESTRICTED_VOLUMES = /^(nfs|iscsi|cephfs|rbd|fc|gitRepo|glusterfs|cinder|.*(Disk|File|Volume|Store))$/;
/** The restricted standard gained its last controls in this version. */
const COMPLETE_SINCE = 23;

/** What the Pod has that `standard` forbids, such as `a hostPath volume`. `version` is like `v1.30` or `latest`. */
export function podSecurityViolations(pod: Data, standard = '', version = ''): string[] {
  if (standard !== 'baseline' && standard !== 'restricted') return [];
  const spec = mapAt(pod, 'spec');
  const containers = listContainers(pod);
  const shared = mapAt(spec, 'securityContext');
  const contexts = containers.map((container) => mapAt(container, 'securityContext'));
  const anywhere = (...path: string[]) => [shared, ...contexts].map((context) => at(context, ...path));
  const added = contexts.flatMap((context) => listScalars(at(context, 'capabilities', 'add')));
  const volumes = listAt(spec, 'volumes').flatMap((volume) =>
    Object.keys(mapAt(volume)).filter((key) => at(volume, key)),
  );
  const hasOwnUsers = spec.hostUsers === false;

  const baseline = {
    "the host's network, processes or IPC": [spec.hostNetwork, spec.hostPID, spec.hostIPC].includes(true),
    'a privileged container': contexts.some(({ privileged }) => privileged === true),
    'an added capability': added.some((name) => !BASELINE_CAPABILITIES.test(name)),
    'a hostPath volume': volumes.includes('hostPath'),
    'a host port': containers.flatMap((each) => listAt(each, 'ports')).some((port) => Number(at(port, 'hostPort')) > 0),
    'an unconfined profile': [...anywhere('seccompProfile', 'type'), ...anywhere('appArmorProfile', 'type')].includes(
      'Unconfined',
    ),
    'an SELinux user or role': [...anywhere('seLinuxOptions', 'user'), ...anywhere('seLinuxOptions', 'role')].some(
      Boolean,
    ),
    'an unmasked /proc': !hasOwnUsers && anywhere('procMount').includes('Unmasked'),
    'an unsafe sysctl': listAt(shared, 'sysctls').some((each) => !SAFE_SYSCTLS.test(textAt(each, 'name'))),
  };
  const isLinux = at(spec, 'os', 'name') !== 'windows';
  const restricted = {
    'this type of volume': volumes.some((key) => RESTRICTED_VOLUMES.test(key)),
    'a container without allowPrivilegeEscalation: false':
      isLinux && contexts.some((each) => each.allowPrivilegeEscalation !== false),
    'a container without runAsNonRoot: true':
      !hasOwnUsers &&
      (shared.runAsNonRoot === false || contexts.some((each) => (each.runAsNonRoot ?? shared.runAsNonRoot) !== true)),
    'runAsUser: 0': !hasOwnUsers && anywhere('runAsUser').includes(0),
    'a container without a seccompProfile':
      isLinux && contexts.some((each) => !(each.seccompProfile ?? shared.seccompProfile)),
    'a container that does not drop ALL capabilities':
      isLinux && contexts.some((each) => !listAt(each, 'capabilities', 'drop').includes('ALL')),
    'an added capability': isLinux && added.some((name) => name !== 'NET_BIND_SERVICE'),
  };
  const isRestricted = standard === 'restricted' && !(Number(/^v1\.(\d+)$/.exec(version)?.[1]) < COMPLETE_SINCE);
  const controls = [baseline, ...(isRestricted ? [restricted] : [])].flatMap(Object.entries);
  return controls.filter(([, isViolated]) => isViolated).map(([name]) => name);
}
