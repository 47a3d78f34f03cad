// Changes that pass when each object is tried alone, or fail only because it is tried alone.
import {
  add,
  all,
  container,
  containers,
  drop,
  helper,
  INGRESS,
  mounted,
  NAME,
  object,
  pod,
  replace,
  SERVICE,
  service,
  under,
} from '../edits/text.js';
import { kind } from './kind.js';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const OWN_PODS = '{matchLabels: {{ include "selector" . | fromYaml | toJson }} }';
const beside = (labelSelector) =>
  pod(
    `affinity: {podAffinity: {${REQUIRED}: [{topologyKey: kubernetes.io/hostname, labelSelector: ${labelSelector} }] } }`,
  );
const withQuota = (hard, change, more) => ({
  objects: `{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {${hard}}}}`,
  newApp: 'elsewhere',
  change,
  ...more,
});
const TWO_APPS = { apps: [{}, { name: 'blog' }] };
const budget = (suffix) =>
  object('PodDisruptionBudget policy/v1', suffix, `spec: {maxUnavailable: 1, selector: ${OWN_PODS} }`);
const claim = (suffix, size) =>
  object(
    'PersistentVolumeClaim',
    suffix,
    `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: ${size}} } }`,
  );
const scratch = (storageClass) =>
  mounted(
    'cache',
    `ephemeral: {volumeClaimTemplate: {spec: {storageClassName: ${storageClass}, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } } } }`,
  );
const RBAC = 'rbac.authorization.k8s.io';
const binding = (role) =>
  object(
    `RoleBinding ${RBAC}/v1`,
    'binding',
    `roleRef: {apiGroup: ${RBAC}, kind: Role, name: ${role} }\nsubjects: [{kind: ServiceAccount, name: default}]`,
  );
const barePod = (more) => object('Pod', 'helper', `spec: {containers: [${helper('helper')}], ${more} }`);
const inList = (data) =>
  add(
    'list',
    `apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: ${NAME}-listed}, data: ${data} }]\n`,
  );
const sizerOn = (hook) => object('VerticalPodAutoscaler autoscaling.k8s.io/v1', 'sizer', 'spec: {}', { hook });
const nodePort = (port) =>
  all(
    service('type: NodePort'),
    under(
      SERVICE,
      '    - name: http',
      `nodePort: {{ if eq .Values.epinio.appName "shop" }}${port}{{ else }}0{{ end }}`,
    ),
  );
const secondService = (suffix, port) =>
  object(
    'Service',
    suffix,
    `spec: {type: NodePort, selector: {a: b}, ports: [{port: 80, nodePort: {{ if eq .Values.epinio.appName "shop" }}${port}{{ else }}0{{ end }} }] }`,
  );
/** The harness also installs the deployed chart in a second namespace. */
const PORT_OF_NAMESPACE = '{{ add 30100 (mod (adler32sum .Release.Namespace) 2000) }}';
const SLEEP = 'command: [sleep, infinity]';

export const TOGETHER_CASES = [
  ...kind('Quotas that several new objects share', {
    breaking: {
      'two new objects, with room for one': withQuota(
        'count/poddisruptionbudgets.policy: "1"',
        all(budget('a'), budget('b')),
      ),
      'two apps get a new object, with room for one': withQuota(
        'count/poddisruptionbudgets.policy: "1"',
        budget('a'),
        TWO_APPS,
      ),
      'two new claims, with room for either': withQuota(
        'requests.storage: 3Gi',
        all(claim('a', '2Gi'), claim('b', '2Gi')),
      ),
      'two apps ask for more, with room for one': withQuota(
        'requests.cpu: "1"',
        container('resources: {requests: {cpu: 600m, memory: 64Mi} }'),
        TWO_APPS,
      ),
    },
    safe: {
      'two new objects, with room for both': withQuota(
        'count/poddisruptionbudgets.policy: "2"',
        all(budget('a'), budget('b')),
      ),
      'two apps get a new claim, with room for both': withQuota('requests.storage: 4Gi', claim('a', '2Gi'), TWO_APPS),
      'two apps ask for more, with room for both': withQuota(
        'requests.cpu: "1"',
        container('resources: {requests: {cpu: 400m, memory: 64Mi} }'),
        TWO_APPS,
      ),
    },
  }),
  ...kind('Pods that wait for something', {
    breaking: {
      'a scheduling gate': {
        risk: /opens the schedulingGates/,
        change: pod('schedulingGates: [{name: example.com/approval}]'),
      },
      'a scheduler that does not run': { risk: /scheduler/, change: pod('schedulerName: batch') },
      'Pods must run beside Pods that do not exist': beside('{matchLabels: {app: cache} }'),
      'an ephemeral volume of a missing storage class': scratch('fast'),
      'a new Pod needs a missing ServiceAccount': barePod('serviceAccountName: runner'),
    },
    safe: {
      'Pods must run beside each other': beside(OWN_PODS),
      'an ephemeral volume of a storage class that exists': scratch('standard'),
      'the default scheduler is spelled out': pod('schedulerName: default-scheduler'),
      'a new Pod needs a ServiceAccount of the chart': all(
        object('ServiceAccount', 'runner', ''),
        barePod(`serviceAccountName: ${NAME}-runner`),
      ),
      'a sidecar that is an init container': pod(
        `initContainers: [${helper('proxy', `restartPolicy: Always, ${SLEEP}`)}]`,
      ),
    },
  }),
  ...kind('Objects that depend on each other', {
    breaking: {
      'an invalid object in a List': inList('{port: 80}'),
      'a renamed Service keeps its node port': {
        deployed: secondService('outer', PORT_OF_NAMESPACE),
        change: replace('templates/outer.yaml', '-outer', '-public'),
      },
      'two new Services take one node port': all(nodePort(30022), secondService('outer', 30022)),
      'a ServiceAccount goes, and a custom resource has its name': {
        chart: 'worker',
        change: drop('templates/access.yaml'),
      },
      'two containers take one name': containers(`- ${helper('app')}`),
    },
    damaging: {
      'the Ingress goes': { chart: 'scaled', change: drop(INGRESS) },
    },
    safe: {
      'a valid object in a List': inList('{port: "80"}'),
      'a RoleBinding to a Role of the chart': all(
        object(`Role ${RBAC}/v1`, 'reader', 'rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]'),
        binding(`${NAME}-reader`),
      ),
      'a RoleBinding to a Role that does not exist': binding('reader'),
      'a kind that is not served, in a test': sizerOn('test'),
      'a kind that is not served, in a hook of the uninstall': sizerOn('pre-delete'),
    },
  }),
];
