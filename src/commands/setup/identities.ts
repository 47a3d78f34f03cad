// The identities that chartsync runs as. `setup` installs them, and scripts/generate.js writes examples/rbac from them.
import type { IDENTITY_NAMES } from '../../options/definition.ts';
import { binding, type Manifest, manifest, RBAC_GROUP, type RbacRule, role } from './manifest.ts';

export type IdentityName = (typeof IDENTITY_NAMES)[number];

/** `why` becomes a comment in examples/rbac. */
interface ExplainedRule extends RbacRule {
  why: string;
}

interface Rights {
  /** In Epinio's namespace. */
  local: ExplainedRule[];
  clusterWide: ExplainedRule[];
}

export interface IdentitySettings {
  namespace: string;
  /** The Secret with the certificate that Epinio trusts for its registry. */
  certificateSecret?: string;
}

function right(
  why: string,
  verbs: string,
  apiGroups: string[],
  resources: string,
  resourceNames?: string[],
): ExplainedRule {
  return {
    why,
    apiGroups,
    resources: resources.split(' '),
    ...(resourceNames && { resourceNames }),
    verbs: verbs.split(' '),
  };
}

const CORE = [''];
const EPINIO = ['application.epinio.io'];
const lease = (why: string, name: string) => right(why, 'get create update', ['coordination.k8s.io'], 'leases', [name]);

/** No Secret, and nothing that holds an app's environment. Every identity has these. */
const PLAN: Rights = {
  local: [
    right('The AppCharts that are live.', 'list', EPINIO, 'appcharts'),
    right("Epinio's version and settings.", 'get', ['apps'], 'deployments', ['epinio-server']),
    right("Stored charts and the registry's address, from the chart server.", 'get', CORE, 'services/proxy', [
      'chartsync-server:80',
    ]),
  ],
  clusterWide: [
    right('Apps of every namespace can use an AppChart.', 'list', EPINIO, 'apps'),
    right(
      "A Service tells the chart version that its app last deployed, and holds none of the app's environment.",
      'list',
      CORE,
      'services',
    ),
    right('Whether new Pods have room.', 'list', CORE, 'limitranges namespaces nodes persistentvolumes resourcequotas'),
    right('Whether what new Pods need is there.', 'get', CORE, 'persistentvolumeclaims serviceaccounts'),
    right('The same for storage classes.', 'get list', ['storage.k8s.io'], 'storageclasses'),
    right('The same for runtime classes.', 'get', ['node.k8s.io'], 'runtimeclasses'),
    right('The same for priority classes.', 'get', ['scheduling.k8s.io'], 'priorityclasses'),
  ],
};

function applyRights({ certificateSecret }: IdentitySettings): Rights {
  const secrets = ['registry-creds', ...(certificateSecret ? [certificateSecret] : [])];
  const local = [
    right('What an apply writes.', 'get create update delete', EPINIO, 'appcharts'),
    right(
      "The registry's login. If Epinio has a containerregistry.certificateSecret, its name belongs here too.",
      'get',
      CORE,
      'secrets',
      secrets,
    ),
    lease('The lock that keeps two applies apart.', 'chartsync'),
    right('An Event on each AppChart that changes.', 'create', CORE, 'events'),
    right("The last three rules are for the tunnel to Epinio's bundled registry.", 'get', CORE, 'services', [
      'registry',
    ]),
    right("The registry's Pods.", 'list', CORE, 'pods'),
    right('A port-forward needs get, and from Kubernetes 1.35 also create.', 'get create', CORE, 'pods/portforward'),
  ];
  return { local, clusterWide: [] };
}

const ROLLOUT: Rights = {
  local: [
    right('Whether the AppChart changes during a rollout.', 'get', EPINIO, 'appcharts'),
    right('Which apps are staging.', 'list', ['batch'], 'jobs'),
    lease('The lock that keeps two rollouts apart.', 'chartsync-rollout'),
  ],
  clusterWide: [
    right('Each app, just before it is deployed.', 'get', EPINIO, 'apps'),
    right("Helm's releases, and the health of Pods.", 'list', CORE, 'pods secrets'),
    right('Whether a deploy replaces Pods.', 'list', ['apps'], 'daemonsets deployments statefulsets'),
  ],
};

/** What charts commonly render. A kind that is not here is reported as not checked. */
function onChartObjects(why: string, verbs: string): ExplainedRule[] {
  const groups = [
    ...['apps', 'autoscaling', 'batch', 'networking.k8s.io', 'policy'],
    ...['cert-manager.io', 'gateway.networking.k8s.io', 'keda.sh', 'monitoring.coreos.com', 'traefik.io'],
  ];
  return [
    right(why, verbs, CORE, 'configmaps persistentvolumeclaims pods secrets serviceaccounts services'),
    right(
      'The same for the rights that charts give their apps.',
      verbs,
      [RBAC_GROUP],
      'clusterrolebindings clusterroles rolebindings roles',
    ),
    right('The same for workloads, routes and common custom resources.', verbs, groups, '*'),
  ];
}

const DRY_RUN: Rights = {
  local: [],
  clusterWide: [
    ...onChartObjects("Helm's releases, and the objects that charts have deployed.", 'get list'),
    right('For lookup in templates.', 'get', CORE, 'limitranges namespaces nodes resourcequotas'),
    right('The same for runtime classes.', 'list', ['node.k8s.io'], 'runtimeclasses'),
    right('The same for priority classes.', 'list', ['scheduling.k8s.io'], 'priorityclasses'),
  ],
};

/** Never the group "*" or admissionregistration.k8s.io: no policy applies to policies, so it could remove its own. */
export const DRY_RUN_WRITES = onChartObjects('Dry runs of what charts render.', 'create patch');

export function listRights(name: IdentityName, settings: IdentitySettings): Rights {
  const own = {
    plan: { local: [], clusterWide: [] },
    apply: applyRights(settings),
    rollout: ROLLOUT,
    'dry-run': DRY_RUN,
  }[name];
  return { local: [...PLAN.local, ...own.local], clusterWide: [...PLAN.clusterWide, ...own.clusterWide] };
}

export const accountName = (name: IdentityName) => `chartsync-${name}`;

const withoutComments = (rights: readonly ExplainedRule[]): RbacRule[] => rights.map(({ why: _, ...rule }) => rule);

/** The policy refuses a ConfigMap of this name from anyone, so a dry run shows whether it is in force. */
export const PROBE_NAME = 'chartsync-dry-run-probe';
export const PROBE_REFUSAL = 'this name is kept for testing that the policy chartsync-dry-run is in force';

/** RBAC has no verb for dry runs, so this policy is all that keeps the identity from really writing. */
function dryRunPolicy(): Manifest[] {
  const name = accountName('dry-run');
  const object = (kind: string, spec: object) =>
    manifest('admissionregistration.k8s.io/v1', kind, name, undefined, { spec });
  // In any namespace, so that the policy holds wherever Epinio is installed.
  const isIdentity = `request.userInfo.username.matches('^system:serviceaccount:[^:]+:${name}$')`;
  const isProbe = `request.resource.resource == 'configmaps' && has(request.name) && request.name == '${PROBE_NAME}'`;
  const everything = { apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], scope: '*' };
  const policy = {
    failurePolicy: 'Fail',
    matchConstraints: {
      matchPolicy: 'Equivalent',
      namespaceSelector: {},
      objectSelector: {},
      resourceRules: [{ ...everything, operations: ['CREATE', 'UPDATE', 'DELETE'] }],
    },
    matchConditions: [{ name: 'identity-or-probe', expression: `${isIdentity} || (${isProbe})` }],
    validations: [
      { expression: `!(${isProbe})`, message: PROBE_REFUSAL, reason: 'Forbidden' },
      {
        expression: 'has(request.dryRun) && request.dryRun',
        message: `${name} may only send dry runs`,
        reason: 'Forbidden',
      },
    ],
  };
  return [
    object('ValidatingAdmissionPolicy', policy),
    object('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] }),
  ];
}

interface IdentityManifests {
  /** Safe to apply in any order, and if some of them are refused. */
  objects: Manifest[];
  /** The rights to send dry runs, which may exist only while the policy is in force. */
  guarded?: { policy: Manifest[]; binding: Manifest };
}

export function identityManifests(name: IdentityName, settings: IdentitySettings): IdentityManifests {
  const { namespace } = settings;
  const account = accountName(name);
  const { local, clusterWide } = listRights(name, settings);
  const roles = [
    role(account, namespace, withoutComments(local)),
    role(name === 'dry-run' ? `${account}-reads` : account, undefined, withoutComments(clusterWide)),
  ];
  const objects = [
    manifest('v1', 'ServiceAccount', account, namespace),
    ...roles.flatMap((each) => [each, binding(each, account, namespace)]),
  ];
  if (name !== 'dry-run') return { objects };
  const writes = role(account, undefined, withoutComments(DRY_RUN_WRITES));
  return {
    objects: [...objects, writes],
    guarded: { policy: dryRunPolicy(), binding: binding(writes, account, namespace) },
  };
}
