import { expect, test } from 'vitest';
import { completeSpec } from '../../../src/model/appchart.ts';
import { pushedLocation } from '../../../src/model/location.ts';
import { withDefaults } from '../../../src/options/parse.ts';
import { decide, requestReviews } from '../../../src/plan/plan.ts';

const REGISTRY = 'oci://registry.example.com/apps';
const TARBALL = { helmChart: 'https://charts.example.com/web-0.9.0.tgz' };
const at = (version, name = 'web') => pushedLocation(REGISTRY, name, version);
const present = (digest) => ({ state: 'present', digest, manifest: `manifest of ${digest}` });
const app = (settings = {}, chart = 'web') => ({ namespace: 'workspace', name: 'shop', chart, settings, routes: [] });

function declared({ name = 'web', version = '1.0.0', digest = 'A', spec = {}, ...rest } = {}) {
  const chart = spec.helmChart ? undefined : { directory: `charts/${name}`, metadata: { version }, digest };
  const defaults = { labels: {}, annotations: {}, inUse: 'block', keep: false, skippedRules: [], place: {} };
  return { name, source: `charts/${name}`, spec: completeSpec(spec), chart, ...defaults, ...rest };
}

function live({ name = 'web', spec = {}, marks, ...rest } = {}) {
  const ours = { owner: 'us', source: `charts/${name}`, digest: spec.helmChart ? undefined : 'A' };
  const location = spec.helmChart ? {} : at('1.0.0', name);
  const base = { name, revision: '1', labels: {}, annotations: {} };
  return { ...base, spec: completeSpec({ ...location, ...spec }), marks: { ...ours, ...marks }, ...rest };
}

function decisions({ repository = [declared()], cluster = [live()], stored = present('A'), policy, review, ...seen }) {
  const observed = {
    appCharts: cluster,
    apps: [],
    registry: { url: REGISTRY },
    limits: {},
    stored: new Map(repository.map(({ name }) => [name, stored])),
    unscannedSources: new Set(),
    unscannedClaims: new Map(),
    ...seen,
  };
  const question = [{ appCharts: repository, owner: 'us', covers: () => true }, observed, withDefaults(policy)];
  const answer = { files: [], dependencies: [], problems: [], verdicts: [], findings: [], ...review };
  return decide(...question, new Map(requestReviews(...question).map(({ declared }) => [declared.name, answer])));
}

const BUMP = { repository: [declared({ version: '1.1.0', digest: 'B' })], stored: { state: 'absent' } };
const BUMP_IN_PLACE = {
  ...BUMP,
  repository: [declared({ version: '1.1.0', digest: 'B', inUse: 'update' })],
  apps: [app()],
};
const verdictWith = (finding) => ({ verdicts: [{ app: app(), findings: [finding] }] });
const BREAKING = verdictWith({ kind: 'fault', code: 'immutable-field', fact: 'a selector changes' });
const TIMED_OUT = verdictWith({ kind: 'failure', code: 'helm-failed', fact: 'Helm did not finish' });
const NO_RIGHTS = verdictWith({ kind: 'limit', code: 'no-rights', fact: 'no rights' });
const OTHER_REGISTRY = { registry: { url: 'oci://other.example.com/apps' }, stored: { state: 'absent' } };
const GONE = { repository: [], policy: { prune: true } };

test.each([
  [
    'a failed read',
    { stored: { state: 'unknown', reason: 'timed out' } },
    'blocked',
    'could not check the registry: timed out',
  ],
  [
    'a denied read of our chart',
    { stored: { state: 'denied', reason: '403' } },
    'blocked',
    'could not check the registry',
  ],
  [
    'a denied read of a new chart',
    { cluster: [], stored: { state: 'denied', reason: '403' } },
    'create',
    'asked again',
  ],
  ['an unknown registry', { registry: { unknown: 'no registry-creds' } }, 'blocked', 'no registry-creds'],
  ['a delete with an unknown registry', { ...GONE, registry: { unknown: 'no secret' } }, 'blocked', 'no secret'],
  ['Epinio 1.14.2', { epinioVersion: 'v1.14.2' }, 'blocked', 'run chartsync setup'],
  ['a release candidate of 1.14.3', { ...BUMP, epinioVersion: 'v1.14.3-rc1' }, 'update', '1.0.0 -> 1.1.0'],
  [
    'a tarball on an old Epinio',
    { repository: [declared({ spec: TARBALL })], cluster: [], epinioVersion: 'v1.11.0' },
    'create',
    'external',
  ],
  ['another content under an older version', { ...BUMP, stored: present('C') }, 'blocked', 'already published'],
  ['an unreadable stored chart', { stored: present(undefined) }, 'update', 'cannot be read'],
  [
    'an unreadable stored chart of no record, while in use',
    { cluster: [live({ marks: { digest: undefined } })], stored: present(undefined), apps: [app()] },
    'blocked',
    'used by workspace/shop',
  ],
  ['another registry', OTHER_REGISTRY, 'replace', 'the registry changes'],
  ['another registry while in use', { ...OTHER_REGISTRY, apps: [app()] }, 'blocked', 'used by workspace/shop'],
  [
    'another registry, and new content under the old version',
    { ...OTHER_REGISTRY, repository: [declared({ digest: 'B' })] },
    'blocked',
    'already published with other content',
  ],
  ...[
    ['web:1.1.0', 'if web 1.1.0 was published after that, every deploy of it fails\nrestart'],
    ['web:^1.1', 'does not see versions of web'],
  ].map(([helmChart, text]) => [
    `${helmChart} in a Helm repository whose index Epinio has read`,
    {
      repository: [declared({ spec: { helmRepo: 'https://charts.example.com', helmChart } })],
      cluster: [live({ spec: { helmRepo: 'https://charts.example.com', helmChart: 'web:1.0.0' } })],
    },
    'update',
    text,
  ]),
  ...[
    ['https://example.com/releases/web-0.1.28/web-0.1.28.tgz', 'chart 0.1.27 -> 0.1.28'],
    ['https://mirror.example.com/web-0.1.28.tgz', 'chart 0.1.27 -> 0.1.28, from another location'],
    ['https://mirror.example.com/web-0.1.27.tgz', 'the location changes'],
  ].map(([helmChart, text]) => [
    `a tarball that moves to ${helmChart}`,
    {
      repository: [declared({ spec: { helmChart } })],
      cluster: [live({ spec: { helmChart: 'https://example.com/releases/web-0.1.27/web-0.1.27.tgz' } })],
    },
    'update',
    text,
  ]),
  ['an app that names no AppChart', { ...BUMP, apps: [app({}, '')] }, 'update', '1.0.0 -> 1.1.0'],
  ['an app that names a missing AppChart', { cluster: [], apps: [app()] }, 'create', 'apps already name it'],
  [
    'an app that names a missing AppChart, with a setting that it will lack',
    { cluster: [], apps: [app({ s: '1' })] },
    'create',
    'the next deploy of workspace/shop still fails: the setting s is not declared',
  ],
  ['hidden users', { ...BUMP, cluster: [live({ hiddenUsers: true })] }, 'blocked', 'cannot list'],
  ['the update policy', BUMP_IN_PLACE, 'update', '1.0.0 -> 1.1.0'],
  [
    'the update policy where it is refused',
    { ...BUMP_IN_PLACE, limits: { fixedWhileInUse: true } },
    'blocked',
    'versioned',
  ],
  [
    '--overwrite while in use',
    { repository: [declared({ digest: 'B' })], apps: [app()], policy: { overwrite: true } },
    'blocked',
    'used by workspace/shop',
  ],
  ['a failure', { ...BUMP_IN_PLACE, review: TIMED_OUT }, 'blocked', 'could not be checked for workspace/shop'],
  [
    'a failure, with --allow-breaking',
    { ...BUMP_IN_PLACE, review: TIMED_OUT, policy: { allowBreaking: true } },
    'blocked',
    '--allow-unchecked',
  ],
  [
    'a failure that is allowed',
    { ...BUMP_IN_PLACE, review: TIMED_OUT, policy: { allowUnchecked: true } },
    'update',
    'allowed, though it could not be checked',
  ],
  [
    'a breaking effect, with --allow-unchecked',
    { ...BUMP_IN_PLACE, review: BREAKING, policy: { allowUnchecked: true } },
    'blocked',
    'a selector changes',
  ],
  ['a limit', { ...BUMP_IN_PLACE, review: NO_RIGHTS }, 'update', '1.0.0 -> 1.1.0'],
  ['a breaking effect', { ...BUMP_IN_PLACE, review: BREAKING }, 'blocked', 'workspace/shop: a selector changes'],
  [
    'a breaking effect that is allowed',
    { ...BUMP_IN_PLACE, review: BREAKING, policy: { allowBreaking: true } },
    'update',
    'allowed',
  ],
  [
    'a broken contract',
    { ...BUMP, review: { problems: [{ severity: 'error', rule: 'image' }] } },
    'blocked',
    '(image)',
  ],
  [
    'a source that was not scanned',
    { repository: [declared({ source: 'specs/web.yaml' })], unscannedSources: new Set(['charts/web']) },
    'blocked',
    'does not scan',
  ],
  ['a moved spec', { repository: [declared({ source: 'specs/web.yaml' })] }, 'update', 'moved here from charts/web'],
  [
    'an unfinished clean-up',
    { repository: [declared({ spec: TARBALL })], cluster: [live({ spec: TARBALL, marks: { cleanup: true } })] },
    'update',
    'tags are removed',
  ],
])('%s', (_, state, action, reason) => {
  const [{ change, operation }] = decisions(state);
  expect([change.action, change.reasons.join('; ')]).toEqual([action, expect.stringContaining(reason)]);
  expect(operation !== undefined).toBe(action !== 'blocked');
});

test('more deletions than --max-deletes block all of them', () => {
  const cluster = ['a', 'b', 'c', 'd', 'e', 'f'].map((name) => live({ name }));
  const actions = (state) => [...new Set(decisions({ ...GONE, ...state }).map(({ change }) => change.action))];
  expect(actions({ cluster })).toEqual(['blocked']);
  expect(actions({ cluster: cluster.slice(1) })).toEqual(['delete']);
  expect(actions({ cluster, policy: { prune: true, maxDeletes: 6 } })).toEqual(['delete']);
});

test('tags that another AppChart points at are neither removed nor overwritten', () => {
  const cluster = [live(), live({ name: 'theirs', spec: at('1.0.0'), marks: { owner: 'them' } })];
  expect(decisions({ ...GONE, cluster })[0].operation.removal.removeTags).toBe(false);
  const [{ change }] = decisions({ cluster, repository: [declared({ digest: 'B' })], policy: { overwrite: true } });
  expect(change).toMatchObject({ action: 'blocked', reasons: [expect.stringContaining('theirs points at it')] });
});

test('an old version stays while its successor is blocked', () => {
  const [, old] = decisions({
    repository: [declared({ name: 'web-2-0-0', versionOf: 'web' })],
    cluster: [live({ name: 'web-1-0-0', marks: { versionOf: 'web', source: 'charts/web' } })],
    stored: { state: 'unknown', reason: 'down' },
    policy: { prune: true },
  });
  expect(old.change).toMatchObject({ name: 'web-1-0-0', action: 'kept' });
});

const settingsChange = (before, after, seen) =>
  decisions({
    cluster: [live({ spec: { settings: { s: before } } })],
    repository: [declared({ spec: { settings: after ? { s: after } : {} } })],
    ...seen,
  })[0].change;

test.each([
  [{ type: 'string' }, undefined, 'private', 'is not declared'],
  [{ type: 'string' }, { type: 'integer' }, 'private', 'is not an integer'],
  [{ type: 'string' }, { type: 'bool' }, 'yes', 'is not a bool'],
  [{ type: 'number' }, { type: 'integer' }, '1.5', 'is not an integer'],
  [{ type: 'string' }, { type: 'string', enum: ['a', 'b'] }, 'private', 'is not one of a, b'],
  [{ type: 'integer' }, { type: 'integer', minimum: '10' }, '9', 'is below the minimum 10'],
])(
  "changing a setting from %j to %j under the value %s is blocked, and the value isn't shown",
  (before, after, value, cause) => {
    expect(settingsChange(before, after, { apps: [app({ s: value })] })).toMatchObject({
      action: 'blocked',
      reasons: [
        `breaks the next deploy of workspace/shop: the setting s ${cause}\nchange those apps first, or pass --allow-breaking`,
      ],
    });
  },
);

test.each([
  ['removed, and set by no app', { type: 'string' }, undefined, {}],
  ['widened', { type: 'integer', maximum: '5' }, { type: 'integer', maximum: '9' }, { s: '5' }],
  ['retyped, with a value that still fits', { type: 'string' }, { type: 'integer' }, { s: '5' }],
  [
    'narrowed under a value that was refused before',
    { type: 'integer', maximum: '5' },
    { type: 'integer', maximum: '4' },
    { s: '9' },
  ],
])('a setting that is %s goes through', (_, before, after, settings) => {
  expect(settingsChange(before, after, { apps: [app(settings)] }).action).toBe('update');
});

test('when apps cannot be listed, a setting can be widened and not narrowed', () => {
  const [narrow, wide] = [{ type: 'integer', maximum: '5' }, { type: 'number' }];
  expect(settingsChange(narrow, wide, { appsUnknown: 'forbidden' }).action).toBe('update');
  expect(settingsChange(wide, narrow, { appsUnknown: 'forbidden' })).toMatchObject({
    action: 'blocked',
    reasons: [expect.stringMatching(/narrowed \(s\)\nrun with an identity that can list all apps, or pass/)],
  });
});

test('a change in place says that its effect is not known when apps cannot be listed', () => {
  const [{ change }] = decisions({ ...BUMP_IN_PLACE, apps: [], appsUnknown: 'forbidden' });
  expect(change).toMatchObject({ action: 'update', impact: { groups: [], notCompared: 'apps could not be listed' } });
});

test('a list of apps that failed blocks what reaches apps, and nothing else', () => {
  const failed = { appsUnknown: '500', appsGap: { kind: 'failure', code: 'apps-unknown', fact: '500' } };
  const blocked = { action: 'blocked', reasonCodes: ['unchecked'] };
  const changeFor = (state) => decisions({ ...state, ...failed, apps: [] })[0].change;
  expect(changeFor(BUMP_IN_PLACE)).toMatchObject(blocked);
  expect(settingsChange({ type: 'integer' }, { type: 'string' }, failed)).toMatchObject(blocked);
  expect(changeFor({ ...BUMP_IN_PLACE, policy: { allowUnchecked: true } }).action).toBe('update');
  expect(changeFor({ repository: [declared({ spec: { description: 'new' } })] }).action).toBe('update');
  expect(changeFor({ cluster: [], stored: { state: 'absent' } }).action).toBe('create');
});

test('values are in the plan only with --show-values', () => {
  const state = {
    cluster: [live({ spec: { values: { key: 'old' } } })],
    repository: [declared({ spec: { values: { key: 'new' } } })],
  };
  const field = { field: 'values.key', edit: 'changed', secret: true };
  expect(decisions(state)[0].change.fields).toEqual([field]);
  expect(decisions({ ...state, policy: { showValues: true } })[0].change.fields).toEqual([
    { ...field, from: 'old', to: 'new' },
  ]);
});

test('one that is gone and in use is not promised to --prune', () => {
  const [{ change }] = decisions({ repository: [], apps: [app()] });
  expect(change).toMatchObject({
    action: 'kept',
    reasons: ['gone from the repository\n--prune deletes it once no app uses it'],
  });
});
