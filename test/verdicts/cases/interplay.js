// Changes whose effect shows in no single object: it comes from their order, their number, or what else is there.
import {
  add,
  all,
  container,
  controller,
  helper,
  jobSpec,
  mounted,
  NAME,
  object,
  pod,
  podAnnotation,
  replace,
  selector,
  under,
  WORKLOAD,
  write,
} from '../edits/text.js';
import { kind } from './kind.js';

const OWN = '{{ .Release.Namespace }}-{{ .Values.epinio.appName }}';
const OWN_PODS = '{matchLabels: {{ include "selector" . | fromYaml | toJson }} }';
const NEEDS_KEYS = `envFrom: [{secretRef: {name: ${NAME}-keys} }]`;
const keys = (options) => object('Secret', 'keys', 'stringData: {a: b}', options);
const task = (options) => object('Job batch/v1', 'task', jobSpec(helper('task', NEEDS_KEYS)), options);
const early = (weight) => ({ hook: 'pre-install,pre-upgrade', annotations: `helm.sh/hook-weight: "${weight}"` });
const apart = pod(
  `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: ${OWN_PODS} }] } }`,
);
const claim = (spec) =>
  object('PersistentVolumeClaim', 'files', `spec: {resources: {requests: {storage: 1Gi} }, ${spec} }`);
const mountClaim = mounted('files', `persistentVolumeClaim: {claimName: ${NAME}-files}`);
const second = (type, suffix, itsContainer, more = '') =>
  object(
    `${type} apps/v1`,
    suffix,
    `spec: {selector: {matchLabels: {second: ${NAME} } }, template: {metadata: {labels: {second: ${NAME} } }, spec: {containers: [${itsContainer}]} }, ${more} }`,
  );
const claimTemplate = (storageClass) =>
  `volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: ${storageClass}, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } } }]`;
const inOther = (namespace) =>
  add('other', `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "${OWN}", namespace: "${namespace}"}\n`);
const clusterRole = (name) =>
  object('ClusterRole rbac.authorization.k8s.io/v1', 'reader', 'rules: []', { name: `"${name}"` });
const WIDGETS = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.charts.example.com}
spec:
  group: charts.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`;
const AUTOSCALER_V1 = `apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: ${NAME} }
spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ${NAME} } }
`;
const subchart = (template) =>
  all(
    (files) => ({ ...files, 'Chart.yaml': `${files['Chart.yaml']}dependencies: [{name: cache, version: 1.0.0}]\n` }),
    write('charts/cache/Chart.yaml', 'apiVersion: v2\nname: cache\nversion: 1.0.0\n'),
    write(
      'charts/cache/templates/note.yaml',
      `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "{{ .Release.Name }}"}\ndata: {app: ${template} }\n`,
    ),
  );
const sizer = object('VerticalPodAutoscaler autoscaling.k8s.io/v1', 'sizer', 'spec: {}');

export const INTERPLAY_CASES = [
  ...kind('The order in which Helm works', {
    breaking: {
      'an early hook needs a Secret of the release': all(keys(), task(early(0))),
      'an early hook needs a Secret of a later hook': all(keys(early(5)), task(early(0))),
      'the Pods need a Secret of a late hook': all(keys({ hook: 'post-install,post-upgrade' }), container(NEEDS_KEYS)),
      'the Pods need a Secret of a hook that is deleted on success': all(
        keys({ hook: 'pre-install,pre-upgrade', annotations: 'helm.sh/hook-delete-policy: hook-succeeded' }),
        container(NEEDS_KEYS),
      ),
      'the Pods need a Secret that only an install makes': all(keys({ hook: 'pre-install' }), container(NEEDS_KEYS)),
      'a CRD in crds/ is not installed by an upgrade': all(
        write('crds/widgets.yaml', WIDGETS),
        object('Widget charts.example.com/v1', 'widget', ''),
      ),
      'one object twice': all(keys(), (files) => ({ ...files, 'templates/again.yaml': files['templates/keys.yaml'] })),
    },
    damaging: {
      'a Deployment becomes a StatefulSet': {
        chart: 'scaled',
        change: replace(WORKLOAD, 'kind: Deployment', 'kind: StatefulSet'),
      },
    },
    safe: {
      'an early hook needs a Secret of an earlier hook': all(keys(early(-5)), task(early(0))),
      'a priority class that comes with the chart': all(
        object('PriorityClass scheduling.k8s.io/v1', 'priority', 'value: 5', { name: `"${OWN}"` }),
        pod(`priorityClassName: "${OWN}"`),
      ),
      'a namespace that comes with the chart': all(
        object('Namespace', 'space', '', { name: `"${OWN}"` }),
        inOther(OWN),
      ),
      'a hook with a generated name': add(
        'task',
        `apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: task-, annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed} }\n${jobSpec()}\n`,
      ),
      'an autoscaler moves to a newer API version': {
        deployed: add('autoscaler', AUTOSCALER_V1),
        change: replace('templates/autoscaler.yaml', 'autoscaling/v1', 'autoscaling/v2'),
      },
    },
  }),
  ...kind('What Helm waits for', {
    breaking: {
      'a second Deployment lacks a Secret': second('Deployment', 'second', helper('second', NEEDS_KEYS)),
      'a DaemonSet lacks a Secret': second('DaemonSet', 'agent', helper('agent', NEEDS_KEYS)),
      "a StatefulSet's name leaves no room for its revision": second(
        'StatefulSet',
        'session-store-with-a-write-ahead-journal',
        helper('store'),
      ),
      "a new StatefulSet's claims name a missing storage class": second(
        'StatefulSet',
        'store',
        helper('store'),
        claimTemplate('fast'),
      ),
      'a claim that waits for a Pod which never mounts it': claim(
        'accessModes: [ReadWriteOnce], storageClassName: late',
      ),
      'a first probe after ten minutes': under(WORKLOAD, '          readinessProbe:', 'initialDelaySeconds: 600'),
    },
    safe: {
      "a new StatefulSet's claims name a storage class that exists": second(
        'StatefulSet',
        'store',
        helper('store'),
        claimTemplate('standard'),
      ),
      'a claim that waits for the Pod which mounts it': all(
        claim('accessModes: [ReadWriteMany], storageClassName: late'),
        mountClaim,
      ),
      'an ordinary Job lacks a Secret': task(),
      'a CronJob lacks a Secret': object(
        'CronJob batch/v1',
        'tidy',
        `spec: {schedule: "@daily", jobTemplate: {${jobSpec(helper('task', NEEDS_KEYS))} } }`,
      ),
      'a second Deployment with no replicas lacks a Secret': second(
        'Deployment',
        'second',
        helper('second', NEEDS_KEYS),
        'replicas: 0',
      ),
    },
  }),
  ...kind('Pods that keep each other out', {
    breaking: {
      'four instances must be apart on three Nodes': { apps: [{ instances: 4 }], risk: /at most 3/, change: apart },
      'three instances must be apart, and the rollout starts a fourth': { apps: [{ instances: 3 }], change: apart },
      'four instances take one host port on three Nodes': {
        apps: [{ instances: 4 }],
        change: under(WORKLOAD, '            - name: http', 'hostPort: 18080'),
      },
      'two instances share a claim for one Pod': {
        apps: [{ instances: 2 }],
        risk: /several instances/,
        change: all(claim('accessModes: [ReadWriteOncePod]'), mountClaim),
      },
      'a device that no Node has': container('resources: {limits: {example.com/gpu: 1} }'),
    },
    safe: {
      'two instances must be apart on three Nodes': { apps: [{ instances: 2 }], change: apart },
      'three instances must be apart, and the rollout stops one first': {
        apps: [{ instances: 3 }],
        change: all(apart, controller('strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1} }')),
      },
    },
  }),
  ...kind('Beyond the namespace, and beyond the apps that run', {
    breaking: {
      'an object in a namespace that does not exist': inOther('monitoring'),
      'a ClusterRole with one name for all apps': clusterRole('app-reader'),
      'a subchart reads a value of its parent': subchart('{{ .Values.epinio.appName }}'),
      'the quota wants a limit that the chart drops': {
        objects: '{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {limits.memory: 8Gi}}}',
        change: container('resources: {requests: {memory: 64Mi} }'),
      },
      'a missing Secret, where the only app is stopped': { apps: [{ instances: 0 }], change: container(NEEDS_KEYS) },
      'a CRD that is not installed, where no app uses the chart': { apps: [], change: sizer },
      'a refused probe, where no app uses the chart': {
        apps: [],
        change: under(WORKLOAD, '          livenessProbe:', 'successThreshold: 2'),
      },
      'a missing ServiceAccount, where no app uses the chart': { apps: [], change: pod('serviceAccountName: runner') },
    },
    safe: {
      'an object in a namespace that exists': inOther('default'),
      'a ClusterRole with a name for each app': clusterRole(OWN),
      'a subchart that needs nothing of its parent': subchart('cache'),
      'a selector, where no app uses the chart': {
        apps: [],
        change: all(selector('app.kubernetes.io/managed-by: epinio'), podAnnotation('a: b')),
      },
    },
  }),
];
