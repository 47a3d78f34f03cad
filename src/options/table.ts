// Every option, by group.

import { IN_USE_POLICIES } from '../model/appchart.ts';
import { EVIDENCE_LEVELS } from '../model/evidence.ts';
import type { Place } from '../model/problem.ts';
import { RULE_IDS } from '../model/rule-ids.ts';
import {
  APP_COMMANDS,
  CONNECTS,
  IDENTITY_NAMES,
  LOADS,
  type OptionDefinition,
  PLANS,
  REPORTS,
  SCANS,
} from './definition.ts';

const REPOSITORY_OPTIONS = {
  env: {
    type: 'string',
    group: 'Repository',
    commands: [...SCANS, 'render', 'docs'],
    value: 'NAME',
    help: 'The environment, if chartsync.yaml declares any. Without it, check covers them all.',
  },
  adoptEnv: {
    type: 'string',
    group: 'Repository',
    commands: PLANS,
    value: 'NAME',
    help: 'Take over a target that was written for this other environment, as after a rename.',
  },
  to: {
    type: 'string',
    group: 'Repository',
    commands: ['promote', 'rollout'],
    value: 'NAME',
    help: 'The AppChart that rollout moves the apps to, or the pinned environment that promote records for.',
  },
  from: {
    type: 'string',
    group: 'Repository',
    commands: ['promote', 'init'],
    only: 'cli',
    value: 'NAME',
    help: 'For promote, the environment to take from, in place of HEAD. For init, the live AppChart to copy.',
  },
  ignore: {
    type: 'list',
    group: 'Repository',
    commands: [...SCANS, 'promote', 'render', 'bump', 'docs'],
    policy: true,
    value: 'GLOB',
    help: 'Leave matching paths out of the scan.',
  },
  owner: {
    type: 'string',
    group: 'Repository',
    commands: [...PLANS, 'import'],
    policy: true,
    value: 'NAME',
    help: 'Who owns the AppCharts that are written. By default the origin remote, as host/org/repo.',
  },
  root: {
    type: 'string',
    group: 'Repository',
    commands: [...REPORTS, 'package', 'promote', 'render', 'bump', 'docs'],
    value: 'DIR',
    help: 'The root of a repository that has no .git.',
  },
} as const satisfies Record<string, OptionDefinition>;

const POLICY_OPTIONS = {
  prune: {
    type: 'boolean',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    help: 'Delete our AppCharts that are gone from the repository.',
  },
  maxDeletes: {
    type: 'count',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    value: 'N',
    default: '5',
    help: 'Block all deletions when there are more than this.',
  },
  allowEmpty: {
    type: 'boolean',
    group: 'Policy',
    commands: SCANS,
    policy: true,
    help: 'Accept a scan that finds nothing.',
  },
  adopt: {
    type: 'boolean',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    help: 'Take over declared AppCharts that exist and are not ours.',
  },
  overwrite: {
    type: 'boolean',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    help: 'Allow new content under a version that is already stored.',
  },
  inUse: {
    type: 'string',
    group: 'Policy',
    commands: [...SCANS, 'render', 'docs'],
    policy: true,
    value: 'POLICY',
    choices: IN_USE_POLICIES,
    default: 'block',
    help: 'What a new chart does to an AppChart that apps use.',
  },
  allowBreaking: {
    type: 'boolean',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    help: "Allow a change that would fail an app's next deploy.",
  },
  allowUnchecked: {
    type: 'boolean',
    group: 'Policy',
    commands: ['plan', 'apply', 'rollout'],
    help: "Go ahead for this run where a failure kept an app's next deploy from being checked.",
  },
  allowDirty: {
    type: 'boolean',
    group: 'Policy',
    commands: ['apply'],
    help: 'Apply uncommitted changes, and record that in the marks.',
  },
  allowOlder: {
    type: 'boolean',
    group: 'Policy',
    commands: ['plan', 'apply', 'promote'],
    help: 'Let an older commit or pin replace a newer one.',
  },
} as const satisfies Record<string, OptionDefinition>;

const RENDERING_OPTIONS = {
  helm: {
    type: 'string',
    group: 'Rendering',
    commands: [...SCANS, 'render', ...APP_COMMANDS, 'setup'],
    value: 'PROGRAM',
    help: 'The Helm 3 or 4 that renders charts. By default helm on PATH.',
  },
  evidence: {
    type: 'string',
    group: 'Rendering',
    commands: [...PLANS, 'render', ...APP_COMMANDS],
    value: 'LEVEL',
    choices: EVIDENCE_LEVELS,
    help: "What apps' next deploys are judged on. By default the deepest level that the identity is allowed.",
  },
  noRender: {
    type: 'boolean',
    group: 'Rendering',
    commands: [...SCANS, ...APP_COMMANDS],
    policy: true,
    help: 'Do not render charts: no contract checks, and no rendered effect on apps.',
  },
  noBatch: {
    type: 'boolean',
    group: 'Rendering',
    commands: [...SCANS, ...APP_COMMANDS],
    help: 'Start Helm once for each app, in place of once for many. Slower, and the result should be the same.',
  },
  skipRules: {
    type: 'list',
    group: 'Rendering',
    commands: SCANS,
    policy: true,
    value: 'RULES',
    words: RULE_IDS,
    help: 'Turn these rules of check off for every chart.',
  },
  strict: {
    type: 'boolean',
    group: 'Rendering',
    commands: ['check'],
    policy: true,
    help: 'Fail on warnings, and when Helm is missing.',
  },
  offline: {
    type: 'boolean',
    group: 'Rendering',
    commands: [...SCANS, 'render', 'status', 'promote'],
    policy: true,
    help: 'Do not contact the hosts of external charts.',
  },
} as const satisfies Record<string, OptionDefinition>;

const TARGET_OPTIONS = {
  kubeconfig: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve', 'setup', 'history'],
    value: 'FILE',
    help: "The kubeconfig. By default $KUBECONFIG, ~/.kube/config, or the Pod's service account. The Action also takes the file's content, plain or base64.",
  },
  context: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve', 'setup', 'history'],
    value: 'NAME',
    help: "The kubeconfig's context. By default its current one.",
  },
  namespace: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, 'check', 'promote', 'docs', ...APP_COMMANDS, 'serve', 'setup', 'history'],
    value: 'NAME',
    default: 'epinio',
    help: "Epinio's namespace.",
  },
  chartServer: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, ...APP_COMMANDS],
    value: 'URL',
    help: 'Where Epinio reaches a chart server that setup did not install.',
  },
  epinioUrl: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, 'rollout', 'history'],
    value: 'URL',
    help: "Use Epinio's API in place of the cluster. rollout needs both.",
  },
  epinioUser: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, 'rollout', 'history'],
    credential: true,
    help: "The user for Epinio's API.",
  },
  epinioPassword: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, 'rollout', 'history'],
    credential: true,
    help: "That user's password.",
  },
  epinioToken: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, 'rollout', 'history'],
    credential: true,
    help: "A bearer token for Epinio's API, in place of user and password.",
  },
  epinioCa: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, 'rollout', 'history'],
    value: 'FILE',
    help: "A PEM certificate to trust for Epinio's API.",
  },
  targetDir: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, 'history'],
    value: 'DIR',
    help: 'Use a directory in place of the cluster.',
  },
  base: {
    type: 'string',
    group: 'Target',
    commands: ['plan', 'bump'],
    value: 'REF',
    help: 'Compare with this git revision in place of the cluster.',
  },
} as const satisfies Record<string, OptionDefinition>;

const REGISTRY_OPTIONS = {
  registry: {
    type: 'string',
    group: 'Registry',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve'],
    value: 'oci://HOST/PATH',
    help: "Publish here in place of Epinio's registry. It must allow anonymous pulls.",
  },
  registryUsername: {
    type: 'string',
    group: 'Registry',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve'],
    credential: true,
    help: "The user for --registry. By default from Docker's config.",
  },
  registryPassword: {
    type: 'string',
    group: 'Registry',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve'],
    credential: true,
    help: "That user's password or token.",
  },
  registryEndpoint: {
    type: 'string',
    group: 'Registry',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve', 'setup'],
    value: 'HOST:PORT',
    help: "Reach the registry at this address, with no tunnel. AppCharts keep the registry's own name.",
  },
  registryCa: {
    type: 'string',
    group: 'Registry',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup'],
    value: 'FILE',
    help: 'A PEM certificate to trust for registries and Helm repositories.',
  },
  plainHttp: {
    type: 'boolean',
    group: 'Registry',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup'],
    help: 'Talk to registries without TLS.',
  },
  verify: {
    type: 'boolean',
    group: 'Registry',
    commands: PLANS,
    help: 'Download every stored chart, to find a layer that the registry has lost.',
  },
} as const satisfies Record<string, OptionDefinition>;

const OUTPUT_OPTIONS = {
  format: {
    type: 'string',
    group: 'Output',
    commands: [...REPORTS, ...APP_COMMANDS, 'history'],
    only: 'cli',
    value: 'FORMAT',
    choices: ['text', 'markdown', 'json'],
    default: 'text',
    help: 'How to print the result.',
  },
  showValues: {
    type: 'boolean',
    group: 'Output',
    commands: ['plan', 'apply', 'render', 'import', 'init'],
    help: "Print spec.values, apps' settings and rendered Secrets. For import and init, write credentials too.",
  },
  detailedExitcode: {
    type: 'boolean',
    group: 'Output',
    commands: ['plan', 'apply', ...APP_COMMANDS],
    help: 'Exit with 2 when changes are pending, or apps are behind. In the Action, that fails the step.',
  },
  out: { type: 'string', group: 'Output', commands: ['plan'], value: 'FILE', help: 'Save the plan for apply --plan.' },
  output: {
    type: 'string',
    group: 'Output',
    commands: ['package'],
    only: 'cli',
    short: 'o',
    value: 'FILE',
    help: 'Where to write the archive. By default NAME-VERSION.tgz.',
  },
  verbose: {
    type: 'boolean',
    group: 'Output',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup', 'history'],
    help: 'Log each request.',
  },
  comment: {
    type: 'boolean',
    group: 'Output',
    commands: REPORTS,
    only: 'action',
    default: 'true',
    help: 'Keep the plan in a comment on the pull request.',
  },
  githubToken: {
    type: 'string',
    group: 'Output',
    commands: REPORTS,
    only: 'action',
    credential: true,
    help: "The token for that comment, and for fetching commits. By default the job's.",
  },
} as const satisfies Record<string, OptionDefinition>;

const RUNNING_OPTIONS = {
  plan: {
    type: 'string',
    group: 'Running',
    commands: ['apply'],
    value: 'FILE',
    help: 'Apply this saved plan, or refuse if anything has changed since.',
  },
  yes: {
    type: 'boolean',
    group: 'Running',
    commands: ['apply', 'rollout', 'setup'],
    only: 'cli',
    short: 'y',
    help: 'Do not ask first.',
  },
  dryRun: {
    type: 'boolean',
    group: 'Running',
    commands: ['apply', 'watch', 'rollout', 'promote', 'setup'],
    help: 'Show what would change, and write nothing.',
  },
  lockTimeout: {
    type: 'duration',
    group: 'Running',
    commands: ['apply', 'watch', 'rollout'],
    value: 'DURATION',
    default: '2m',
    help: 'How long to wait for another apply or rollout to finish.',
  },
  requestTimeout: {
    type: 'duration',
    group: 'Running',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup', 'history'],
    value: 'DURATION',
    default: '60s',
    help: 'The time limit of each request and each render.',
  },
  cacheDir: {
    type: 'string',
    group: 'Running',
    commands: [...LOADS, ...APP_COMMANDS],
    value: 'DIR',
    help: 'Where downloaded dependencies are kept. By default chartsync in $XDG_CACHE_HOME or ~/.cache.',
  },
  ref: {
    type: 'string',
    group: 'Running',
    commands: ['watch', 'promote'],
    only: 'cli',
    value: 'REF',
    help: "The branch or tag that watch follows, by default the remote's HEAD. For promote, the revision to take in place of HEAD.",
  },
  path: {
    type: 'string',
    group: 'Running',
    commands: ['watch', 'promote', 'render'],
    only: 'cli',
    value: 'PATH',
    default: '.',
    help: 'The folder to scan in the repository.',
  },
  gitUsername: {
    type: 'string',
    group: 'Running',
    commands: ['watch'],
    only: 'cli',
    credential: true,
    help: 'The user for an https git URL.',
  },
  gitPassword: {
    type: 'string',
    group: 'Running',
    commands: ['watch'],
    only: 'cli',
    credential: true,
    help: "That user's password or token.",
  },
  interval: {
    type: 'duration',
    group: 'Running',
    commands: ['watch'],
    only: 'cli',
    value: 'DURATION',
    default: '60s',
    help: 'The time between cycles.',
  },
  listen: {
    type: 'string',
    group: 'Running',
    commands: ['watch', 'serve'],
    only: 'cli',
    value: '[HOST]:PORT',
    help: 'The address to listen on. watch serves /healthz, /readyz and /metrics there. serve takes 127.0.0.1:8080 by default.',
  },
  workflow: {
    type: 'boolean',
    group: 'Running',
    commands: ['init', 'import'],
    only: 'cli',
    help: 'Also write a GitHub workflow that plans and applies.',
  },
  identity: {
    type: 'list',
    group: 'Running',
    commands: ['setup'],
    only: 'cli',
    value: 'NAME',
    words: IDENTITY_NAMES,
    help: 'An identity to install: plan, apply, dry-run or rollout. By default plan and apply.',
  },
  kubeconfigDir: {
    type: 'string',
    group: 'Running',
    commands: ['setup'],
    only: 'cli',
    value: 'DIR',
    help: 'Write NAME.kubeconfig here for each identity. It must be a folder that git would not add.',
  },
  image: {
    type: 'string',
    group: 'Running',
    commands: ['setup'],
    only: 'cli',
    value: 'IMAGE',
    help: "A mirror of node:24-alpine for the chart server's Pods. Later runs keep it.",
  },
} as const satisfies Record<string, OptionDefinition>;

const AUTHORING_OPTIONS = {
  app: {
    type: 'string',
    group: 'Rendering',
    commands: ['render'],
    only: 'cli',
    value: 'NAMESPACE/NAME',
    help: 'Render for this app of the target, in place of a sample app.',
  },
  set: {
    type: 'list',
    group: 'Rendering',
    commands: ['render'],
    only: 'cli',
    value: 'SETTING=VALUE',
    help: 'Give the app this setting.',
  },
  printValues: {
    type: 'boolean',
    group: 'Output',
    commands: ['render'],
    only: 'cli',
    help: 'Print the values that Epinio would pass to Helm, in place of the objects.',
  },
  level: {
    type: 'string',
    group: 'Running',
    commands: ['bump'],
    only: 'cli',
    value: 'LEVEL',
    choices: ['patch', 'minor', 'major'],
    default: 'patch',
    help: 'The part of the version to raise.',
  },
  overlayOnly: {
    type: 'boolean',
    group: 'Running',
    commands: ['promote'],
    only: 'cli',
    help: 'Take a new overlay, and keep the chart and spec that are pinned.',
  },
  remove: {
    type: 'boolean',
    group: 'Running',
    commands: ['promote'],
    only: 'cli',
    help: 'Take the named AppCharts out of chartsync.lock.',
  },
  resolve: {
    type: 'boolean',
    group: 'Running',
    commands: ['promote'],
    only: 'cli',
    help: 'After a merge conflict in chartsync.lock, keep the changes of both sides, and promote nothing.',
  },
  unpack: {
    type: 'boolean',
    group: 'Running',
    commands: ['import'],
    only: 'cli',
    help: 'Download the chart of each tarball AppChart into a chart folder.',
  },
} as const satisfies Record<string, OptionDefinition>;

const ROLLOUT_OPTIONS = {
  all: {
    type: 'boolean',
    group: 'Rollout',
    commands: ['rollout'],
    help: 'Roll out every AppChart of the installation, in place of naming them.',
  },
  apps: {
    type: 'list',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'GLOB',
    help: 'Only the apps whose namespace/name matches.',
  },
  exclude: {
    type: 'list',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'GLOB',
    help: 'Not the apps whose namespace/name matches.',
  },
  waves: {
    type: 'string',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'SIZES',
    default: '1,25%',
    help: "The size of each wave, as a count or a share of an AppChart's apps to deploy. The last one repeats.",
  },
  soak: {
    type: 'duration',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'DURATION',
    default: '30s',
    help: "How long to watch a wave's Pods once they are ready.",
  },
  deployTimeout: {
    type: 'duration',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'DURATION',
    default: '10m',
    help: 'How long to wait for one deploy, and then for its Pods. Epinio takes up to 6 minutes to fail and roll back.',
  },
} as const satisfies Record<string, OptionDefinition>;

/** The one source of the flags, the `CHARTSYNC_*` variables, the config keys, the Action's inputs and their docs. */
export const OPTIONS = {
  ...REPOSITORY_OPTIONS,
  ...POLICY_OPTIONS,
  ...RENDERING_OPTIONS,
  ...TARGET_OPTIONS,
  ...REGISTRY_OPTIONS,
  ...OUTPUT_OPTIONS,
  ...RUNNING_OPTIONS,
  ...AUTHORING_OPTIONS,
  ...ROLLOUT_OPTIONS,
} as const;

export type OptionKey = keyof typeof OPTIONS;

type ValueOf<Definition> = Definition extends { type: 'boolean' }
  ? boolean
  : Definition extends { type: 'list' }
    ? string[]
    : Definition extends { type: 'count' | 'duration' }
      ? number
      : Definition extends { choices: readonly (infer Choice)[] }
        ? Choice
        : Definition extends { default: string }
          ? string
          : string | undefined;

export type Options = { -readonly [Key in OptionKey]: ValueOf<(typeof OPTIONS)[Key]> } & {
  /** Where `chartsync.yaml` sets those that nobody gave otherwise. */
  fromFile?: Partial<Record<OptionKey, Place>>;
};

export interface NamedOption extends OptionDefinition {
  key: OptionKey;
  /** The flag without its dashes, the config key, and the Action's input. */
  name: string;
  variable: string;
}

export const OPTION_LIST: readonly NamedOption[] = Object.entries(OPTIONS).map(([key, definition]) => {
  const name = key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  return {
    ...definition,
    key: key as OptionKey,
    name,
    variable: `CHARTSYNC_${name.replaceAll('-', '_').toUpperCase()}`,
  };
});

/** Says that a switch is on, without blaming a flag that nobody gave. */
export function describeSwitch({ fromFile }: Pick<Options, 'fromFile'>, key: OptionKey): string {
  const { name } = OPTION_LIST.find((option) => option.key === key) ?? {};
  const file = fromFile?.[key]?.file;
  return file ? `${name} is on in ${file}` : `--${name} is on`;
}
