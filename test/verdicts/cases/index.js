import { APP_CASES } from './apps.js';
import { AUTHOR_CASES } from './authors.js';
import { CLUSTER_CASES } from './cluster.js';
import { GUESS_CASES } from './guesses.js';
import { HELM_CASES } from './helm.js';
import { INTERPLAY_CASES } from './interplay.js';
import { OBJECT_CASES } from './objects.js';
import { TOGETHER_CASES } from './together.js';

export const CASES = [
  ...APP_CASES,
  ...OBJECT_CASES,
  ...CLUSTER_CASES,
  ...HELM_CASES,
  ...INTERPLAY_CASES,
  ...TOGETHER_CASES,
  ...GUESS_CASES,
  ...AUTHOR_CASES,
];

/** Nothing in the cluster shows whether a controller or a scheduler runs. The plan names the risk. */
const NEVER_PROVEN = ['a scheduling gate', 'a scheduler that does not run'];

const MISSED_AT_CLUSTER = {
  "It may not read the app's environment and configurations": [
    "a new valueFrom variable has the name of one of the app's",
    "a new variable from a Secret has the name of one of the app's",
    'a long configuration name makes a volume name too long',
    "a new volume has the name of an app's configuration",
  ],
  'It assumes one instance': [
    'an autoscaler takes minReplicas from six instances',
    'three instances that fit the quota one at a time',
    'four instances must be apart on three Nodes',
    'three instances must be apart, and the rollout starts a fourth',
    'four instances take one host port on three Nodes',
    'two instances share a claim for one Pod',
    'a claim that waits for its first Pod, and the app is stopped',
    'a spread needs more zones than there are',
  ],
  'It may not read Secrets, ConfigMaps or Pods': [
    'a missing Secret',
    'a missing key',
    'a missing ConfigMap in a projected volume',
    'the Pods need a Secret that only an install makes',
    'a Secret that the operator of a deployed database has not made',
    'an error inside a lookup branch',
    'required on a lookup that finds nothing',
    'Pods must run beside Pods that do not exist',
  ],
  'The tarball that the app runs is no longer known': [
    'a default that 1.1.0 added is read, and values are reused',
    'a default that 1.1.0 added sizes a volume',
  ],
  'Only the API server knows the rule': [
    'an image that a policy refuses',
    'a Service type that a policy refuses',
    "a policy refuses one app's variable, where the Pods look alike",
    'a bare Pod, where a policy wants a controller',
    'add a finalizer with no domain',
  ],
};

/** The contract sees no cluster, and takes a route to a Service from elsewhere for a slip. */
const FALSE_ALARMS = ['an HTTPRoute names a shared Service'];

/** The cases that each plan gets wrong. The test holds it to exactly these. */
export const WRONG = {
  admin: [...FALSE_ALARMS, ...NEVER_PROVEN],
  'dry-run': [...FALSE_ALARMS, ...NEVER_PROVEN],
  cluster: [...FALSE_ALARMS, ...NEVER_PROVEN, ...Object.values(MISSED_AT_CLUSTER).flat()],
};
