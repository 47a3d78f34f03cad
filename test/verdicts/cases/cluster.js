// Changes whose effect depends on what this cluster serves, admits and holds.
import {
  all,
  append,
  container,
  containers,
  controller,
  drop,
  env,
  helper,
  jobSpec,
  mounted,
  NAME,
  object,
  pod,
  replace,
  SERVICE,
  service,
  under,
  WORKLOAD,
} from '../edits/text.js';
import { kind } from './kind.js';

const CLAIM = 'templates/claim.yaml';
const QUEUE = 'templates/queue.yaml';
const worker = (change) => ({ chart: 'worker', change });
const inNamespace = (namespace, change) => ({ namespace, change });
const sizer = object('VerticalPodAutoscaler autoscaling.k8s.io/v1', 'sizer', 'spec: {}');
const route = object('IngressRoute traefik.io/v1alpha1', 'route', 'spec: {}');
const guarded = (condition, name, edit) =>
  all(edit, (files) => ({
    ...files,
    [`templates/${name}.yaml`]: `{{- if ${condition} }}\n${files[`templates/${name}.yaml`]}{{- end }}\n`,
  }));
const quota = (hard) => `{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {${hard}}}}`;
const tight = (hard, more) => ({ objects: quota(hard), newApp: 'elsewhere', ...more });
const cpu = (amount) => container(`resources: {requests: {cpu: ${amount}, memory: 64Mi} }`);
const asRoot = container('securityContext: {runAsUser: 0}');
const SHARED = '{apiVersion: v1, kind: Secret, metadata: {name: shared}, stringData: {token: x}}';
const fromShared = (key, more = '') =>
  env(`- name: SHARED\n  valueFrom:\n    secretKeyRef: {name: shared, key: ${key}${more} }`);
const nodePort = (port) => all(service('type: NodePort'), under(SERVICE, '    - name: http', `nodePort: ${port}`));
const LOOKUP = 'lookup "v1" "Secret" .Release.Namespace "shared"';
const fromLookup = (expression) =>
  object('Secret', 'copy', `{{- with ${LOOKUP} }}\ndata: {token: {{ ${expression} }} }\n{{- end }}`);
const requiredLookup = object(
  'Secret',
  'copy',
  `data: {token: {{ required "no shared Secret" ((${LOOKUP}).data).token }} }`,
);
const claim = (more) =>
  object(
    'PersistentVolumeClaim',
    'files',
    `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} }, ${more} }`,
  );

export const CLUSTER_CASES = [
  ...kind('What this cluster serves', {
    breaking: {
      'autoscaling/v2beta2': {
        chart: 'scaled',
        change: replace('templates/autoscaler.yaml', 'autoscaling/v2', 'autoscaling/v2beta2'),
      },
      'a CRD that is not installed': sizer,
      'a route of Traefik, with no Traefik': route,
      'a kubeVersion that is too new': append('Chart.yaml', 'kubeVersion: ">=1.99.0-0"'),
      'a kubeVersion that is too old': append('Chart.yaml', 'kubeVersion: "<1.30.0-0"'),
      "a custom resource's immutable field": worker(replace(QUEUE, 'classic', 'stream')),
      "a custom resource's number may only grow": worker(replace(QUEUE, 'partitions: 3', 'partitions: 2')),
      "a value outside a custom resource's enum": replace('templates/certificate.yaml', 'ECDSA', 'ecdsa'),
    },
    safe: {
      'a CRD that is not installed, behind a capability check': guarded(
        '.Capabilities.APIVersions.Has "autoscaling.k8s.io/v1"',
        'sizer',
        sizer,
      ),
      'a route of Traefik behind a capability check': guarded(
        '.Capabilities.APIVersions.Has "traefik.io/v1alpha1"',
        'route',
        route,
      ),
      'a kubeVersion that fits': append('Chart.yaml', 'kubeVersion: ">=1.28.0-0"'),
      "a custom resource's number grows": worker(replace(QUEUE, 'partitions: 3', 'partitions: 6')),
      'an unknown field in a custom resource': worker(under(QUEUE, 'spec:', 'durable: true')),
    },
  }),
  ...kind('What this cluster admits', {
    breaking: {
      'root under Pod Security restricted': inNamespace('restricted', asRoot),
      'a host path under Pod Security restricted': inNamespace(
        'restricted',
        mounted('logs', 'hostPath: {path: /var/log}'),
      ),
      'a hook under Pod Security restricted': inNamespace(
        'restricted',
        object('Job batch/v1', 'task', jobSpec('{name: task, image: images.example.com/task:1}'), {
          hook: 'pre-upgrade',
        }),
      ),
      'a request above the quota': inNamespace('limited', cpu(6)),
      'a limit above the LimitRange': inNamespace('limited', container('resources: {limits: {memory: 2Gi} }')),
      'one more ConfigMap than the quota allows': tight('count/configmaps: "2"', {
        change: object('ConfigMap', 'more', 'data: {a: b}'),
      }),
      'a rolling update with no room in the quota': tight('requests.cpu: 60m', {
        chart: 'worker',
        change: controller('strategy: {type: RollingUpdate}'),
      }),
      'three instances that fit the quota one at a time': tight('requests.cpu: "1"', {
        apps: [{ instances: 3 }],
        change: cpu('400m'),
      }),
      'an image that a policy refuses': inNamespace(
        'policed',
        containers(`- ${helper('proxy', '', 'other.example.com/proxy:1')}`),
      ),
      'a Service type that a policy refuses': inNamespace('policed', service('type: NodePort')),
      'a claim grows on a class that cannot expand': worker(replace(CLAIM, '2Gi', '5Gi')),
    },
    safe: {
      'root where nothing forbids it': asRoot,
      'a confined sidecar under Pod Security restricted': inNamespace('restricted', containers(`- ${helper('proxy')}`)),
      'a request within the quota': inNamespace('limited', cpu('200m')),
      'Recreate on a full quota': tight('requests.cpu: 60m', { chart: 'worker', change: cpu('60m') }),
      'a StatefulSet on a full quota': tight('pods: "1"', { chart: 'stateful', change: cpu('60m') }),
      'a ConfigMap is added within the quota': tight('count/configmaps: "3"', {
        change: object('ConfigMap', 'more', 'data: {a: b}'),
      }),
      'an image that the policy allows': inNamespace('policed', containers(`- ${helper('proxy')}`)),
      'a claim grows on a class that can expand': {
        chart: 'worker',
        deployed: replace(CLAIM, 'standard', 'expandable'),
        change: replace(CLAIM, '2Gi', '5Gi'),
      },
    },
  }),
  ...kind('What must exist, or must not', {
    breaking: {
      'a missing ServiceAccount': pod('serviceAccountName: runner'),
      'a missing Secret': fromShared('token'),
      'a missing key': { objects: SHARED, change: fromShared('password') },
      'a missing ConfigMap in a projected volume': mounted(
        'ca',
        'projected: {sources: [{configMap: {name: company-ca} }] }',
      ),
      'a missing claim': mounted('files', 'persistentVolumeClaim: {claimName: files}'),
      'a missing priority class': pod('priorityClassName: urgent'),
      'a missing storage class': claim('storageClassName: fast'),
      'the chart drops a ConfigMap that its Pods need': drop('templates/config.yaml'),
      'the chart renames a key that its Pods need': replace('templates/config.yaml', 'level:', 'log-level:'),
      "a new object's name is taken": {
        objects: SHARED,
        newApp: 'elsewhere',
        change: object('Secret', 'own', 'stringData: {a: b}', { name: 'shared' }),
      },
      'one fixed name for two apps': {
        apps: [{}, { name: 'blog' }],
        change: object('ConfigMap', 'own', 'data: {a: b}', { name: 'settings' }),
      },
      'one fixed name for an app and the next new one': object('ConfigMap', 'own', 'data: {a: b}', {
        name: 'settings',
      }),
      'one fixed nodePort for two apps': { apps: [{}, { name: 'blog' }], change: nodePort(30011) },
      'one fixed nodePort for an app and the next new one': nodePort(30012),
      'an error inside a lookup branch': { objects: SHARED, change: fromLookup('.data.token.value') },
      'a lookup that succeeds, and that the linter finds empty': {
        objects: SHARED,
        change: object('Secret', 'copy', `data: {token: {{ (${LOOKUP}).data.token }} }`),
      },
      'required on a lookup that finds nothing': requiredLookup,
    },
    safe: {
      'a ServiceAccount that comes with the chart': all(
        object('ServiceAccount', 'runner', ''),
        pod(`serviceAccountName: ${NAME}-runner`),
      ),
      'a Secret that exists': { objects: SHARED, change: fromShared('token') },
      'a missing Secret that is optional': fromShared('token', ', optional: true'),
      'a missing image pull Secret': pod('imagePullSecrets: [{name: puller}]'),
      'a Secret that a hook makes first': all(
        object('Secret', 'early', 'stringData: {a: b}', { hook: 'pre-install,pre-upgrade' }),
        container(`envFrom: [{secretRef: {name: ${NAME}-early} }]`),
      ),
      'a claim that comes with the chart': all(
        claim(''),
        mounted('files', `persistentVolumeClaim: {claimName: ${NAME}-files}`),
      ),
      'a priority class that exists': pod('priorityClassName: important'),
      'a NodePort that the cluster picks': service('type: NodePort'),
      'a lookup branch with no error': { objects: SHARED, change: fromLookup('.data.token') },
      'required on a lookup that succeeds': { objects: SHARED, change: requiredLookup },
    },
  }),
  ...kind('A Pod that is admitted and never ready', {
    breaking: {
      'a node selector that no Node has': pod('nodeSelector: {disk: ssd}'),
      'a required node affinity that no Node meets': pod(
        'affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [s390x]}] }] } } }',
      ),
      'a request that no Node has room for': cpu(500),
      'a probe names a port that does not exist': replace(
        WORKLOAD,
        'path: /ready\n              port: http',
        'path: /ready\n              port: health',
      ),
      'runAsNonRoot with user 0': container('securityContext: {runAsNonRoot: true, runAsUser: 0}'),
      'an image name that cannot be parsed': containers(
        `- ${helper('proxy', '', 'images.example.com/proxy:{{ .Values.proxyTag }}')}`,
      ),
    },
    safe: {
      'a node selector that the Nodes have': pod('nodeSelector: {kubernetes.io/os: linux}'),
      'a preferred node affinity that no Node meets': pod(
        'affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: disk, operator: Exists}] } }] } }',
      ),
    },
  }),
];
