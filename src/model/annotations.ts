/** What a spec can say to chartsync. */
export const DIRECTIVES = {
  allowBreaking: 'chartsync/allow-breaking',
  chart: 'chartsync/chart',
  environments: 'chartsync/environments',
  ignoreValues: 'chartsync/ignore-values',
  include: 'chartsync/include',
  inUse: 'chartsync/in-use',
  keep: 'chartsync/keep',
  overlay: 'chartsync/overlay',
  publicValues: 'chartsync/public-values',
  skipRules: 'chartsync/skip-rules',
} as const;

/** What `import` writes for a credential. It is never written to a target. */
export const PLACEHOLDER = '<set on the target>';

/** Where the marks stand on an AppChart. `keep` is read from the directive of that name, which is copied to it. */
export const MARK_ANNOTATIONS = {
  format: 'chartsync/format',
  name: 'chartsync/name',
  nameHash: 'chartsync/name-hash',
  owner: 'chartsync/owner',
  source: 'chartsync/source',
  commit: 'chartsync/commit',
  lockCommit: 'chartsync/lock-commit',
  dirty: 'chartsync/dirty',
  commitTime: 'chartsync/commit-time',
  environment: 'chartsync/environment',
  digest: 'chartsync/digest',
  manifest: 'chartsync/manifest',
  versionOf: 'chartsync/version-of',
  publicHashes: 'chartsync/public-hashes',
  cleanup: 'chartsync/cleanup',
  history: 'chartsync/history',
  labelKeys: 'chartsync/label-keys',
  annotationKeys: 'chartsync/annotation-keys',
} as const;

export const HELM_RELEASE_ANNOTATION = 'meta.helm.sh/release-name';
export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';

/** kubectl's copy of a whole object, values included. */
export const LAST_APPLIED_ANNOTATION = 'kubectl.kubernetes.io/last-applied-configuration';

export function isMarkAnnotation(key: string): boolean {
  return Object.values<string>(MARK_ANNOTATIONS).includes(key);
}

/** The items of a directive such as `a, b`. */
export function splitList(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

export function isTrue(text: string | undefined): boolean {
  return /^(true|yes)$/i.test(text ?? '');
}
