// Changes that the API server judges by the object alone, or by the object that it replaces.
import {
  all,
  container,
  containers,
  controller,
  drop,
  env,
  helper,
  jobSpec,
  mounted,
  mounts,
  NAME,
  object,
  pod,
  podAnnotation,
  podLabel,
  ports,
  replace,
  SERVICE,
  selector,
  service,
  servicePorts,
  under,
  volumes,
  WORKLOAD,
} from '../edits/text.js';
import { REUSING } from '../harness/scene.js';
import { kind } from './kind.js';

const CLAIM = 'templates/claim.yaml';
const QUEUE = 'templates/queue.yaml';
const readiness = (yaml) => under(WORKLOAD, '          readinessProbe:', yaml);
const liveness = (yaml) => under(WORKLOAD, '          livenessProbe:', yaml);
const worker = (change) => ({ chart: 'worker', change });
const stateful = (change) => ({ chart: 'stateful', change });
const seedJob = (more, itsContainer) => object('Job batch/v1', 'seed', jobSpec(itsContainer, more));
const sizeInKi = (expression) => ({
  deployed: replace('values.yaml', 'storage: 1Gi', 'storage: 1Gi\ncacheKi: 2000000'),
  change: mounted('cache', `emptyDir: {sizeLimit: "{{ ${expression} }}Ki"}`),
});

export const OBJECT_CASES = [
  ...kind('An object that the API server refuses', {
    breaking: {
      'periodSeconds is a string': readiness('periodSeconds: "10"'),
      'automountServiceAccountToken is a string': pod('automountServiceAccountToken: "true"'),
      'a liveness successThreshold of 2': liveness('successThreshold: 2'),
      'Recreate beside rollingUpdate': replace(WORKLOAD, 'type: RollingUpdate', 'type: Recreate'),
      '2000000 is printed as 2e+06Ki': sizeInKi('.Values.cacheKi'),
      'a request above its limit': container('resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi} }'),
      'a port name of 16 characters': ports('- name: prometheus-stats\n  containerPort: 9090'),
      'a probe with two handlers': readiness('exec: {command: ["true"]}'),
      'a CronJob with a bad schedule': object(
        'CronJob batch/v1',
        'tidy',
        `spec: {schedule: "0 25 * * *", jobTemplate: {${jobSpec()} } }`,
      ),
      'a Secret whose data is not base64': object('Secret', 'token', 'data: {token: not base64!}'),
    },
    safe: {
      'a readiness successThreshold of 2': readiness('successThreshold: 2'),
      'Recreate in place of rollingUpdate': controller('strategy:\n  type: Recreate'),
      '2000000 is printed as an integer': sizeInKi('int .Values.cacheKi'),
      'another probe handler': container('readinessProbe:\n  tcpSocket:\n    port: http'),
      'an unknown field': container('imagePullPolcy: Always'),
      'a quantity as a bare number': container('resources: {requests: {cpu: 0.1, memory: 134217728} }'),
      'fields that are null': all(pod('nodeSelector:\ntolerations:'), container('args:')),
    },
  }),
  ...kind('A field that cannot change', {
    breaking: {
      'a selector': selector('app.kubernetes.io/managed-by: epinio'),
      'the pod management policy of a StatefulSet': stateful(controller('podManagementPolicy: Parallel')),
      'a Service becomes headless': service('clusterIP: None'),
      "a Secret's type": worker(replace(QUEUE, 'type: Opaque', 'type: example.com/address')),
      'the role of a RoleBinding': worker(
        replace('templates/access.yaml', `  kind: Role\n  name: ${NAME}`, '  kind: ClusterRole\n  name: view'),
      ),
      'a claim shrinks': worker(replace(CLAIM, '2Gi', '1Gi')),
      "a Job's image": { deployed: seedJob(), change: seedJob('', helper('other')) },
    },
    damaging: {
      'a selector, with a new name for the Deployment': all(
        selector('app.kubernetes.io/managed-by: epinio'),
        replace(WORKLOAD, `name: ${NAME}`, `name: ${NAME}-v2`),
      ),
      'a claim is renamed': worker(all(replace(CLAIM, '-data', '-files'), replace(WORKLOAD, '-data', '-files'))),
    },
    safe: {
      "a default is spelled out in a Job's template": {
        deployed: seedJob(),
        change: seedJob('dnsPolicy: ClusterFirst'),
      },
      'a default is spelled out in a claim template': stateful(
        replace(
          WORKLOAD,
          'accessModes: [ReadWriteOnce]',
          'accessModes: [ReadWriteOnce]\n        volumeMode: Filesystem',
        ),
      ),
      'the default pod management policy is spelled out': stateful(controller('podManagementPolicy: OrderedReady')),
      'a size is written in another unit': worker(replace(CLAIM, '2Gi', '2048Mi')),
      "a hook's image": { chart: 'scaled', change: replace('templates/migrate.yaml', 'migrate:4', 'migrate:5') },
    },
  }),
  ...kind('An upgrade passes, and a new app cannot install', {
    breaking: {
      'one mount path twice': mounts('- name: scratch\n  mountPath: /scratch'),
      'one Service port twice': servicePorts('- name: web\n  port: 80\n  targetPort: http'),
      'one volume name twice': volumes('- name: scratch\n  emptyDir:\n    sizeLimit: 100Mi'),
      'a default is removed, and only reused values have it': {
        epinio: REUSING,
        change: replace('values.yaml', 'port: 8080\n', ''),
      },
      'an install hook needs a ServiceAccount that comes after it': worker(
        object('Job batch/v1', 'setup', jobSpec(undefined, `serviceAccountName: ${NAME}`), {
          hook: 'pre-install,pre-upgrade',
        }),
      ),
      'an install hook is refused': object('ConfigMap', 'first', 'data: {count: 1}', { hook: 'post-install' }),
    },
    safe: {
      'one volume at two paths': mounts('- name: scratch\n  mountPath: /var/scratch'),
      'a second Service port': servicePorts('- name: metrics\n  port: 9090'),
      'a late hook needs a ServiceAccount of the chart': worker(
        object('Job batch/v1', 'setup', jobSpec(undefined, `serviceAccountName: ${NAME}`), {
          hook: 'post-install,post-upgrade',
        }),
      ),
    },
  }),
  ...kind("Helm's merge with the live object", {
    breaking: {
      'Recreate, where the server filled in rollingUpdate and it is spelled empty': {
        chart: 'scaled',
        change: controller('strategy:\n  type: Recreate\n  rollingUpdate: {}'),
      },
      'a Service of two ports loses a name': all(servicePorts('- port: 9090')),
    },
    safe: {
      'Recreate, where the server filled in rollingUpdate': {
        chart: 'scaled',
        change: controller('strategy:\n  type: Recreate'),
      },
      'a variable goes from value to valueFrom': replace(
        WORKLOAD,
        'value: {{ .Values.chartConfig.region | quote }}',
        'valueFrom: {fieldRef: {fieldPath: metadata.namespace} }',
      ),
      'a volume gets another source': replace(
        WORKLOAD,
        'emptyDir:\n            sizeLimit: 100Mi',
        `configMap:\n            name: ${NAME}-config`,
      ),
      'a NodePort Service becomes a ClusterIP': {
        deployed: service('type: NodePort'),
        change: service('type: ClusterIP'),
      },
      'a port gets another number': replace(SERVICE, 'port: 80', 'port: 8080'),
      "a UDP port is added on a TCP port's number": {
        risk: /Helm 3 merges the two/,
        change: servicePorts('- name: quic\n  port: 80\n  protocol: UDP'),
      },
      'one of two variables of one name is removed': {
        risk: /Helm 3 removes both/,
        deployed: env('- name: MODE\n  value: a\n- name: MODE\n  value: b'),
        change: replace(WORKLOAD, '            - name: MODE\n              value: a\n', ''),
      },
      'a sidecar is added': containers(`- ${helper('proxy')}`),
      'an object is removed': { chart: 'scaled', change: drop('templates/autoscaler.yaml') },
      'labels and annotations are added': all(podLabel('team: shop'), podAnnotation('prometheus.io/port: "9090"')),
    },
  }),
];
