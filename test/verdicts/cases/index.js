import { APP_CASES } from './apps.js';
import { CLUSTER_CASES } from './cluster.js';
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
];
