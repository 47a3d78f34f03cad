// Changes where a guess about an operator, a default or an earlier deploy would block what is safe, or hide a break.
import {
  all,
  container,
  containers,
  controller,
  drop,
  env,
  helper,
  INGRESS,
  jobSpec,
  mounted,
  NAME,
  object,
  pod,
  podAnnotation,
  ports,
  replace,
  SERVICE,
  service,
  under,
  WORKLOAD,
} from '../edits/text.js';
import { kind } from './kind.js';

const CLAIM = 'templates/claim.yaml';
const RBAC = 'rbac.authorization.k8s.io';
const note = podAnnotation('example.com/note: hello');
const fromSecret = (name) => container(`envFrom: [{secretRef: {name: ${name} } }]`);
const fromKey = (name, key) => env(`- {name: DB, valueFrom: {secretKeyRef: {name: ${name}, key: ${key} } } }`);
const monitor = object('ServiceMonitor monitoring.coreos.com/v1', 'monitor', `spec: {jobLabel: ${NAME} }`, {
  name: NAME,
});
const external = (spec) => object('ExternalSecret external-secrets.io/v1', 'vault', `spec: {${spec} }`);
const certificate = object(
  'Certificate cert-manager.io/v1',
  'client',
  `spec: {secretName: ${NAME}-client-tls, issuerRef: {name: company} }`,
);
const database = object('Cluster postgresql.cnpg.io/v1', 'db', 'spec: {instances: 1}');
const claim = (spec) =>
  object(
    'PersistentVolumeClaim',
    'files',
    `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} }, ${spec} }`,
  );
const FILES = `volumes: [{name: files, persistentVolumeClaim: {claimName: ${NAME}-files} }]`;
const mountClaim = mounted('files', `persistentVolumeClaim: {claimName: ${NAME}-files}`);
const lateClaim = claim('storageClassName: late');
const job = (options, more, itsContainer) => object('Job batch/v1', 'task', jobSpec(itsContainer, more), options);
const hookJob = (policy) =>
  job({ hook: 'pre-install,pre-upgrade', annotations: `helm.sh/hook-delete-policy: "${policy}"` });
const httpRoute = (backend, port = 80) =>
  object(
    'HTTPRoute gateway.networking.k8s.io/v1',
    'route',
    `spec: {hostnames: [{{ range .Values.epinio.routes }}{{ .domain }}, {{ end }}], rules: [{backendRefs: [{name: "${backend}", port: ${port} }] }] }`,
  );
const OWN_SERVICE = '{{ include `name` . }}';
const quota = (hard, change, more) => ({
  objects: `{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {${hard}}}}`,
  newApp: 'elsewhere',
  chart: 'scaled',
  change,
  ...more,
});
const limits = (item, change) => ({
  objects: `{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{${item}}]}}`,
  change,
});
const resources = (text) => container(`resources: {${text} }`);
const inBaseline = (change) => ({ namespace: 'baseline', change });
const inRestricted = (change) => ({ namespace: 'restricted', change });
const confinedBut = (from, to) => replace('templates/_helpers.tpl', from, to);
const withoutClass = { chart: 'worker', deployed: replace(CLAIM, '  storageClassName: standard\n', '') };
const queueOfApp = env('- {name: QUEUE, value: "{{ .Values.epinio.appName }}"}');
const secret = object('Secret', 'keys', 'stringData: {a: b}');
const secondWorkload = (type, more) =>
  object(
    `${type} apps/v1`,
    'second',
    `spec: {selector: {matchLabels: {second: ${NAME} } }, template: {metadata: {labels: {second: ${NAME} } }, spec: {containers: [${helper('second')}]} }, ${more} }`,
  );

export const GUESS_CASES = [
  ...kind('What an operator makes, and what none does', {
    breaking: {
      'a missing ServiceAccount, beside a ServiceMonitor of its name': all(monitor, pod(`serviceAccountName: ${NAME}`)),
      'a missing Secret, beside a ServiceMonitor of its name': all(monitor, fromSecret(NAME)),
      'a missing claim, beside a ServiceMonitor of its name': all(
        monitor,
        mounted('files', `persistentVolumeClaim: {claimName: ${NAME} }`),
      ),
      "an ExternalSecret's name in place of its target": all(
        external(`target: {name: ${NAME}-keys}`),
        fromSecret(`${NAME}-vault`),
      ),
      "a Certificate's name in place of its secretName": all(certificate, fromSecret(`${NAME}-client`)),
      "a Certificate's Secret is taken for a ConfigMap": all(
        certificate,
        mounted('tls', `configMap: {name: ${NAME}-client-tls}`),
      ),
      'a Secret that the operator of a deployed database has not made': {
        deployed: database,
        risk: /operator/,
        change: fromKey(`${NAME}-db-admin`, 'password'),
      },
      'the ExternalSecret goes, and the Pods still need its target': {
        deployed: all(external(''), fromSecret(`${NAME}-vault`)),
        change: drop('templates/vault.yaml'),
      },
      'a key is renamed in a Secret that has an annotation of some controller': {
        deployed: all(
          object('Secret', 'keys', 'stringData: {old: b}', { annotations: 'reloader.stakater.com/match: "true"' }),
          fromKey(`${NAME}-keys`, 'old'),
        ),
        change: replace('templates/keys.yaml', 'old: b', 'new: b'),
      },
    },
    safe: {
      "an ExternalSecret's target": {
        risk: /operator/,
        change: all(external(`target: {name: ${NAME}-keys}`), fromSecret(`${NAME}-keys`)),
      },
      'an ExternalSecret that names no target': all(external(''), fromSecret(`${NAME}-vault`)),
      "a Certificate's secretName": all(certificate, mounted('tls', `secret: {secretName: ${NAME}-client-tls}`)),
      'a Secret that a database operator makes later': {
        risk: /operator/,
        change: all(database, fromKey(`${NAME}-db-app`, 'uri')),
      },
      'a Secret that the operator of a deployed database has made': {
        deployed: database,
        change: fromKey(`${NAME}-db-app`, 'uri'),
      },
      'a Secret that a reflector fills': {
        risk: /controller/,
        change: all(
          object('Secret', 'copy', '', { annotations: 'reflector.v1.k8s.emberstack.com/reflects: shared/database' }),
          fromKey(`${NAME}-copy`, 'password'),
        ),
      },
      "an ExternalSecret takes the place of the chart's Secret": {
        deployed: all(secret, fromSecret(`${NAME}-keys`)),
        change: all(
          drop('templates/keys.yaml'),
          external(`target: {name: ${NAME}-pulled}`),
          fromSecret(`${NAME}-pulled`),
        ),
      },
    },
  }),
  ...kind('What a dry run cannot store, or must not share', {
    breaking: {
      "a policy refuses one app's variable, where the Pods look alike": {
        namespace: 'owned',
        apps: [{ name: 'blog' }, {}, { name: 'wiki' }],
        change: queueOfApp,
      },
      'a bare Pod, where a policy wants a controller': {
        namespace: 'owned',
        change: object('Pod', 'helper', `spec: {containers: [${helper('helper')}]}`),
      },
    },
    safe: {
      "a Deployment's Pods, where a policy wants a controller": { namespace: 'owned', change: queueOfApp },
      "a new StatefulSet's Pods and a hook's, where a policy wants a controller": {
        namespace: 'owned',
        change: all(secondWorkload('StatefulSet', ''), hookJob('before-hook-creation')),
      },
      'a ClusterRole and its ClusterRoleBinding': all(
        object(`ClusterRole ${RBAC}/v1`, 'role', 'rules: []', { name: `{{ .Release.Namespace }}-${NAME}` }),
        object(
          `ClusterRoleBinding ${RBAC}/v1`,
          'binding',
          `roleRef: {apiGroup: ${RBAC}, kind: ClusterRole, name: {{ .Release.Namespace }}-${NAME} }`,
          { name: `{{ .Release.Namespace }}-${NAME}` },
        ),
      ),
    },
  }),
  ...kind('What the server has filled in is written out', {
    breaking: {
      'a claim names another class than the default that it got': {
        ...withoutClass,
        change: under(CLAIM, 'spec:', 'storageClassName: expandable'),
      },
      "a claim's default class is written out as null": {
        ...withoutClass,
        change: under(CLAIM, 'spec:', 'storageClassName:'),
      },
      'a claim stops naming its class': { chart: 'worker', change: withoutClass.deployed },
      'a Service stops being headless': {
        chart: 'stateful',
        change: replace('templates/peers.yaml', 'clusterIP: None', 'type: NodePort'),
      },
    },
    safe: {
      "a claim's default class": { ...withoutClass, change: under(CLAIM, 'spec:', 'storageClassName: standard') },
      "a claim's default class, in place of null": {
        chart: 'worker',
        deployed: replace(CLAIM, 'storageClassName: standard', 'storageClassName:'),
        change: replace(CLAIM, 'storageClassName:', 'storageClassName: standard'),
      },
      "the defaults of a Job's container": {
        deployed: job({}, '', helper('task', 'ports: [{containerPort: 80}], resources: {limits: {cpu: "0.5"} }')),
        change: job(
          {},
          'terminationGracePeriodSeconds: 30',
          helper(
            'task',
            'imagePullPolicy: IfNotPresent, ports: [{containerPort: 80, protocol: TCP}], resources: {limits: {cpu: 500m} }',
          ),
        ),
      },
      "a Service's address family": service('ipFamilies: [IPv4]\nipFamilyPolicy: SingleStack'),
      "a StatefulSet's revisionHistoryLimit, on a cluster that lets it change": {
        chart: 'stateful',
        change: controller('revisionHistoryLimit: 3'),
      },
    },
  }),
  ...kind('Who binds a claim', {
    breaking: {
      'only a CronJob mounts a claim that waits for its first Pod': all(
        lateClaim,
        object(
          'CronJob batch/v1',
          'tidy',
          `spec: {schedule: "@yearly", jobTemplate: {${jobSpec(undefined, FILES)} } }`,
        ),
      ),
      'only a late hook mounts a claim that waits for its first Pod': all(
        lateClaim,
        job({ hook: 'post-install,post-upgrade' }, FILES),
      ),
      'a claim that waits for its first Pod, and the app is stopped': {
        apps: [{ instances: 0 }],
        change: all(lateClaim, mountClaim),
      },
    },
    safe: {
      'a Job mounts a claim that waits for its first Pod': all(lateClaim, job({}, FILES)),
      'a claim names a class that only prepared volumes have': {
        objects: ['a', 'b']
          .map(
            (name) =>
              `{apiVersion: v1, kind: PersistentVolume, metadata: {name: prepared-${name}}, spec: {storageClassName: prepared, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /${name}}}}`,
          )
          .join('\n---\n'),
        change: all(claim('storageClassName: prepared'), mountClaim),
      },
    },
  }),
  ...kind('What an earlier deploy has left', {
    breaking: {
      'a hook is deleted only after it has succeeded, and its last Job stayed': {
        deployed: hookJob('before-hook-creation'),
        change: hookJob('hook-succeeded'),
      },
      'a Job becomes a hook that is not deleted first': { deployed: job(), change: hookJob('hook-succeeded') },
      "the chart adds the namespace's own ServiceAccount": {
        newApp: 'elsewhere',
        change: object('ServiceAccount', 'account', '', { name: '{{ .Release.Namespace }}' }),
      },
      'the chart adds a Service whose name is taken': {
        objects: '{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {ports: [{port: 80}]}}',
        change: object('Service', 'short', 'spec: {ports: [{port: 80}]}', { name: '{{ .Values.epinio.appName }}' }),
      },
      'another Service has the node port': {
        objects:
          '{apiVersion: v1, kind: Service, metadata: {name: other}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30031}]}}',
        change: all(
          service('type: NodePort'),
          under(SERVICE, '    - name: http', 'nodePort: {{ eq .Values.epinio.appName "shop" | ternary 30031 0 }}'),
        ),
      },
    },
    safe: {
      'a hook that was deleted after it had succeeded is now deleted first': {
        deployed: hookJob('hook-succeeded'),
        change: hookJob('before-hook-creation'),
      },
      'a hook that is deleted after it has succeeded runs again': { deployed: hookJob('hook-succeeded'), change: note },
      'a new hook is never deleted': { risk: /second/, change: hookJob('hook-failed') },
    },
  }),
  ...kind('Routes', {
    damaging: {
      'an HTTPRoute names a Service that is not there': httpRoute('frontend'),
      'an HTTPRoute names a port that its Service lacks': httpRoute(OWN_SERVICE, 8080),
      'an HTTPRoute keeps the old name of the Service': {
        chart: 'scaled',
        deployed: all(drop(INGRESS), httpRoute(OWN_SERVICE)),
        change: replace(SERVICE, `name: ${NAME}`, `name: ${NAME}-http`),
      },
      'the Service loses its selector': replace(SERVICE, /"selector" \. \| nindent 4/, '"selector" . | nindent 2'),
      'the Ingress goes, and a variable still holds the domain': {
        deployed: env('- {name: HOSTS, value: "{{ range .Values.epinio.routes }}{{ .domain }} {{ end }}"}'),
        change: drop(INGRESS),
      },
    },
    safe: {
      'an HTTPRoute takes the place of the Ingress': all(drop(INGRESS), httpRoute(OWN_SERVICE)),
      'an HTTPRoute names a shared Service': {
        objects: `{apiVersion: v1, kind: Service, metadata: {name: frontend}, spec: {selector: {app.kubernetes.io/component: application}, ports: [{port: 80}]}}`,
        change: httpRoute('frontend'),
      },
      'an Ingress gets another name': replace(INGRESS, 'sha1sum .id | trunc 6', 'sha1sum .id | trunc 8'),
    },
  }),
  ...kind('Pod Security', {
    breaking: {
      'a host port under baseline': inBaseline(ports('- {name: direct, containerPort: 81, hostPort: 18081}')),
      'NET_ADMIN under baseline': inBaseline(container('securityContext: {capabilities: {add: [NET_ADMIN]} }')),
      'an unsafe sysctl under baseline': inBaseline(
        pod('securityContext: {sysctls: [{name: net.core.somaxconn, value: "1024"}]}'),
      ),
      'a sidecar with no security context under restricted': inRestricted(
        containers('- {name: proxy, image: images.example.com/proxy:1}'),
      ),
      'no seccomp profile under restricted': inRestricted(confinedBut('seccompProfile:\n  type: RuntimeDefault\n', '')),
      'an NFS volume under restricted': inRestricted(mounted('share', 'nfs: {server: files.example.com, path: /}')),
    },
    safe: {
      'root under baseline': inBaseline(container('securityContext: {runAsUser: 0}')),
      'CHOWN under baseline': inBaseline(container('securityContext: {capabilities: {add: [CHOWN]} }')),
      'the seccomp profile moves to the Pod under restricted': inRestricted(
        all(
          confinedBut('seccompProfile:\n  type: RuntimeDefault\n', ''),
          pod('securityContext: {seccompProfile: {type: RuntimeDefault} }'),
        ),
      ),
      'NET_BIND_SERVICE under restricted': inRestricted(
        confinedBut('drop: [ALL]', 'drop: [ALL]\n  add: [NET_BIND_SERVICE]'),
      ),
    },
  }),
  ...kind('Quotas and limit ranges', {
    breaking: {
      // The app has three Secrets of Epinio's, a configuration and a release.
      "a new Secret, with room only for Helm's next release": quota('secrets: "6"', secret),
      'a NodePort Service, with no node port in the quota': quota('services.nodeports: "0"', service('type: NodePort')),
      "a claim above its class's quota": quota(
        'standard.storageclass.storage.k8s.io/requests.storage: 500Mi',
        claim(''),
      ),
      'a sidecar with no request, where the quota wants one': quota(
        'requests.memory: 8Gi',
        containers(`- ${helper('proxy')}`),
      ),
      'a request below the LimitRange': limits('type: Container, min: {cpu: 20m}', resources('requests: {cpu: 10m}')),
      "a request above the LimitRange's default limit": limits(
        'type: Container, default: {cpu: 200m}',
        resources('requests: {cpu: 500m}'),
      ),
      'a claim above the LimitRange': limits('type: PersistentVolumeClaim, max: {storage: 500Mi}', claim('')),
    },
    safe: {
      "a new Secret, with room for it and Helm's next release": quota('secrets: "7"', secret),
      'four instances replace each other on a full quota': quota('pods: "4"', resources('requests: {cpu: 60m}'), {
        chart: 'web',
        deployed: controller('strategy: {type: RollingUpdate}'),
        apps: [{ instances: 4 }],
      }),
      'a sidecar gets the request that the quota wants from the LimitRange': {
        namespace: 'limited',
        change: containers(`- ${helper('proxy')}`),
      },
      'a limit within the LimitRange': limits(
        'type: Container, max: {memory: 1Gi}',
        resources('limits: {memory: 1Gi}'),
      ),
    },
  }),
  ...kind('Nodes', {
    breaking: {
      'a spread needs more zones than there are': {
        apps: [{ instances: 3 }],
        change: pod(
          'topologySpreadConstraints: [{maxSkew: 1, minDomains: 3, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [pod-template-hash], labelSelector: {matchLabels: {{ include "selector" . | fromYaml | toJson }} } }]',
        ),
      },
    },
    safe: {
      'a paused Deployment': { risk: /paused/, change: all(note, under(WORKLOAD, 'spec:', 'paused: true')) },
    },
  }),
];
