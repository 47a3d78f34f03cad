/** Every rule of `check`. An error is what breaks Epinio; docs/reference/checks.md says why each exists. */
export const SEVERITIES = {
  render: 'error',
  lint: 'error',
  'schema-external': 'warning',
  'release-size': 'error',
  'epinio-values': 'error',
  'object-invalid': 'error',
  'app-dependent': 'warning',
  'unknown-field': 'warning',
  'object-duplicate': 'error',
  'api-version': 'warning',
  'api-unserved': 'error',
  controller: 'error',
  'controller-unknown': 'warning',
  'controller-selector': 'error',
  'selector-changes': 'warning',
  image: 'error',
  'pod-identity': 'error',
  'app-container': 'error',
  'pod-label': 'warning',
  'pod-annotation': 'warning',
  replicas: 'warning',
  env: 'warning',
  'env-value': 'error',
  configurations: 'warning',
  restart: 'warning',
  service: 'warning',
  route: 'warning',
  'ingress-route': 'error',
  'ingress-backend': 'error',
  'ingress-labels': 'warning',
  'ingress-class': 'warning',
  'route-tls': 'warning',
  'setting-unread': 'warning',
  'setting-undeclared': 'warning',
  'setting-refused': 'warning',
  'spread-min-domains': 'error',
  'spread-max-skew': 'error',
  'spread-selector': 'error',
  'spread-rollout': 'warning',
  'spread-zone': 'warning',
} as const;

export type RuleId = keyof typeof SEVERITIES;

export const RULE_IDS: readonly string[] = Object.keys(SEVERITIES);

/** Skipping a rule also skips those that were split off from it. */
const SPLIT_FROM: Partial<Record<RuleId, RuleId>> = {
  'app-dependent': 'object-invalid',
  'api-unserved': 'api-version',
};

export function isSkipped(rule: RuleId, skipped: readonly string[]): boolean {
  return skipped.some((each) => each === rule || each === SPLIT_FROM[rule]);
}
