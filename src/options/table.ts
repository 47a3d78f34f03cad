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

/** Gives each option the heading that it has in the help and the docs. */
function group<const Definitions extends Record<string, Omit<OptionDefinition, 'group'>>>(
  group: OptionDefinition['group'],
  definitions: Definitions,
) {
  const entries = Object.entries(definitions).map(([key, definition]) => [key, { ...definition, group }]);
  return Object.fromEntries(entries) as { [Key in keyof Definitions]: Definitions[Key] & { group: typeof group } };
}

const REPOSITORY_OPTIONS = group('Repository', {
  env: {
    type: 'string',
    commands: [...SCANS, 'render', 'docs'],
    value: 'NAME',
    help: 'The environment, if chartsync.yaml declares any. Without it, check covers them all.',
  },
  adoptEnv: {
    type: 'string',
    commands: PLANS,
    value: 'NAME',
    help: 'Take over a target that was written for this other environment, as after a rename.',
  },
  to: {
    type: 'string',
    commands: ['promote', 'rollout'],
    value: 'NAME',
    help: 'The AppChart that rollout moves the apps to, or the pinned environment that promote records for.',
  },
  from: {
    type: 'string',
    commands: ['promote', 'init'],
    only: 'cli',
    value: 'NAME',
    help: 'For promote, the environment to take from, in place of HEAD. For init, the live AppChart to copy.',
  },
  ignore: {
    type: 'list',
    commands: [...SCANS, 'promote', 'render', 'bump', 'docs'],
    policy: true,
    value: 'GLOB',
    help: 'Leave matching paths out of the scan.',
  },
  owner: {
    type: 'string',
    commands: [...PLANS, 'import'],
    policy: true,
    value: 'NAME',
    help: 'The name of this repository, which is recorded on its AppCharts. By default the origin remote, as host/org/repo.',
  },
  root: {
    type: 'string',
    commands: [...REPORTS, 'package', 'promote', 'render', 'bump', 'docs'],
    value: 'DIR',
    help: 'The top folder of a repository that has no .git. Pruning needs it there.',
  },
});

const POLICY_OPTIONS = group('Policy', {
  prune: {
    type: 'boolean',
    commands: PLANS,
    policy: true,
    help: 'Delete the AppCharts that this repository owns and no longer declares.',
  },
  maxDeletes: {
    type: 'count',
    commands: PLANS,
    policy: true,
    value: 'N',
    default: '5',
    help: 'Block all deletions when there are more than this.',
  },
  allowEmpty: {
    type: 'boolean',
    commands: SCANS,
    policy: true,
    help: 'Accept a scan that finds nothing.',
  },
  adopt: {
    type: 'boolean',
    commands: PLANS,
    policy: true,
    help: 'Take over declared AppCharts that were made by hand, or by another repository.',
  },
  overwrite: {
    type: 'boolean',
    commands: PLANS,
    policy: true,
    help: 'Allow new content under a version that is already stored.',
  },
  inUse: {
    type: 'string',
    commands: [...SCANS, 'render', 'docs'],
    policy: true,
    value: 'POLICY',
    choices: IN_USE_POLICIES,
    default: 'block',
    help: 'What a new chart does to an AppChart that apps use.',
  },
  allowBreaking: {
    type: 'boolean',
    commands: PLANS,
    policy: true,
    help: "Allow a change that would fail an app's next deploy.",
  },
  allowUnchecked: {
    type: 'boolean',
    commands: ['plan', 'apply', 'rollout'],
    help: 'For this run, go ahead with a change that could not be checked, as when Helm is missing or a read failed.',
  },
  allowDirty: {
    type: 'boolean',
    commands: ['apply'],
    help: 'Apply uncommitted changes, and record that on the AppChart.',
  },
  allowOlder: {
    type: 'boolean',
    commands: ['plan', 'apply', 'promote'],
    help: 'Let an older commit or pin replace a newer one.',
  },
});

const RENDERING_OPTIONS = group('Rendering', {
  helm: {
    type: 'string',
    commands: [...SCANS, 'render', ...APP_COMMANDS, 'setup'],
    value: 'PROGRAM',
    help: 'The Helm 3 or 4 that renders charts. By default helm on PATH.',
  },
  evidence: {
    type: 'string',
    commands: [...PLANS, 'render', ...APP_COMMANDS],
    value: 'LEVEL',
    choices: EVIDENCE_LEVELS,
    help: "How much of the cluster is read to judge each app's next deploy. By default as much as the rights allow.",
  },
  noRender: {
    type: 'boolean',
    commands: [...SCANS, ...APP_COMMANDS],
    policy: true,
    help: 'Do not run Helm. Templates are then not checked, and their effect on apps is not known.',
  },
  noBatch: {
    type: 'boolean',
    commands: [...SCANS, ...APP_COMMANDS],
    help: 'Start Helm once for each app, in place of once for many. Slower, and the result should be the same.',
  },
  skipRules: {
    type: 'list',
    commands: SCANS,
    policy: true,
    value: 'RULES',
    words: RULE_IDS,
    help: 'Turn these rules of check off for every chart.',
  },
  strict: {
    type: 'boolean',
    commands: ['check'],
    policy: true,
    help: 'Fail on warnings, and when Helm is missing.',
  },
  offline: {
    type: 'boolean',
    commands: [...SCANS, 'render', 'status', 'promote'],
    policy: true,
    help: 'Do not contact the hosts of external charts, or ask origin for newer commits. In check, download no dependencies.',
  },
  app: {
    type: 'string',
    commands: ['render'],
    only: 'cli',
    value: 'NAMESPACE/NAME',
    help: 'Render for this app of the target, in place of a sample app.',
  },
  set: {
    type: 'list',
    commands: ['render'],
    only: 'cli',
    value: 'SETTING=VALUE',
    help: 'Give the app this setting.',
  },
});

const TARGET_OPTIONS = group('Target', {
  kubeconfig: {
    type: 'string',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve', 'setup', 'history'],
    value: 'FILE',
    help: "The kubeconfig. By default $KUBECONFIG, ~/.kube/config, or the Pod's service account. The Action also takes the file's content, plain or base64.",
  },
  context: {
    type: 'string',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve', 'setup', 'history'],
    value: 'NAME',
    help: "The kubeconfig's context. By default its current one.",
  },
  namespace: {
    type: 'string',
    commands: [...CONNECTS, 'check', 'promote', 'docs', ...APP_COMMANDS, 'serve', 'setup', 'history'],
    value: 'NAME',
    default: 'epinio',
    help: "Epinio's namespace.",
  },
  chartServer: {
    type: 'string',
    commands: [...CONNECTS, ...APP_COMMANDS],
    value: 'URL',
    help: 'Where Epinio reaches a chart server that setup did not install.',
  },
  epinioUrl: {
    type: 'string',
    commands: [...CONNECTS, 'rollout', 'history'],
    value: 'URL',
    help: "Use Epinio's API in place of the cluster. rollout needs both.",
  },
  epinioUser: {
    type: 'string',
    commands: [...CONNECTS, 'rollout', 'history'],
    credential: true,
    help: "The user for Epinio's API.",
  },
  epinioPassword: {
    type: 'string',
    commands: [...CONNECTS, 'rollout', 'history'],
    credential: true,
    help: "That user's password.",
  },
  epinioToken: {
    type: 'string',
    commands: [...CONNECTS, 'rollout', 'history'],
    credential: true,
    help: "A bearer token for Epinio's API, in place of user and password.",
  },
  epinioCa: {
    type: 'string',
    commands: [...CONNECTS, 'rollout', 'history'],
    value: 'FILE',
    help: "A PEM certificate to trust for Epinio's API.",
  },
  targetDir: {
    type: 'string',
    commands: [...CONNECTS, 'history'],
    value: 'DIR',
    help: 'Use a directory in place of the cluster.',
  },
  base: {
    type: 'string',
    commands: ['plan', 'bump'],
    value: 'REF',
    help: 'Compare with this git revision in place of the cluster.',
  },
});

const REGISTRY_OPTIONS = group('Registry', {
  registry: {
    type: 'string',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve'],
    value: 'oci://HOST/PATH',
    help: "The registry that holds the charts, in place of Epinio's own. It must allow anonymous pulls.",
  },
  registryUsername: {
    type: 'string',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve'],
    credential: true,
    help: "The user for --registry. By default from Docker's config.",
  },
  registryPassword: {
    type: 'string',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve'],
    credential: true,
    help: "That user's password or token.",
  },
  registryEndpoint: {
    type: 'string',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve', 'setup'],
    value: 'HOST:PORT',
    help: "Reach the registry at this address, with no tunnel. AppCharts keep the registry's own name.",
  },
  registryCa: {
    type: 'string',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup'],
    value: 'FILE',
    help: 'A PEM certificate to trust for registries and Helm repositories.',
  },
  plainHttp: {
    type: 'boolean',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup'],
    help: 'Talk to registries without TLS.',
  },
  verify: {
    type: 'boolean',
    commands: PLANS,
    help: 'Download every stored chart, to find an archive that the registry has lost.',
  },
});

const OUTPUT_OPTIONS = group('Output', {
  format: {
    type: 'string',
    commands: [...REPORTS, ...APP_COMMANDS, 'history'],
    only: 'cli',
    value: 'FORMAT',
    choices: ['text', 'markdown', 'json'],
    default: 'text',
    help: 'How to print the result.',
  },
  showValues: {
    type: 'boolean',
    commands: ['plan', 'apply', 'render', 'import', 'init'],
    help: "Print spec.values, apps' settings and rendered Secrets. For import and init, write credentials too.",
  },
  detailedExitcode: {
    type: 'boolean',
    commands: ['plan', 'apply', ...APP_COMMANDS],
    help: 'Exit with 2 when changes are pending, or apps are behind. In the Action, that fails the step.',
  },
  out: { type: 'string', commands: ['plan'], value: 'FILE', help: 'Save the plan for apply --plan.' },
  output: {
    type: 'string',
    commands: ['package'],
    only: 'cli',
    short: 'o',
    value: 'FILE',
    help: 'Where to write the archive. By default NAME-VERSION.tgz.',
  },
  verbose: {
    type: 'boolean',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup', 'history'],
    help: 'Log each request.',
  },
  comment: {
    type: 'boolean',
    commands: REPORTS,
    only: 'action',
    default: 'true',
    help: 'Keep the plan in a comment on the pull request.',
  },
  githubToken: {
    type: 'string',
    commands: REPORTS,
    only: 'action',
    credential: true,
    help: "The token for that comment, and for fetching commits. By default the job's.",
  },
  printValues: {
    type: 'boolean',
    commands: ['render'],
    only: 'cli',
    help: 'Print the values that Epinio would pass to Helm, in place of the objects.',
  },
});

const RUNNING_OPTIONS = group('Running', {
  plan: {
    type: 'string',
    commands: ['apply'],
    value: 'FILE',
    help: 'Apply this saved plan, or refuse if anything has changed since.',
  },
  yes: {
    type: 'boolean',
    commands: ['apply', 'rollout', 'setup'],
    only: 'cli',
    short: 'y',
    help: 'Do not ask first.',
  },
  dryRun: {
    type: 'boolean',
    commands: ['apply', 'watch', 'rollout', 'promote', 'setup'],
    help: 'Show what would change, and write nothing.',
  },
  lockTimeout: {
    type: 'duration',
    commands: ['apply', 'watch', 'rollout'],
    value: 'DURATION',
    default: '2m',
    help: 'How long to wait for another apply or rollout to finish.',
  },
  requestTimeout: {
    type: 'duration',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup', 'history'],
    value: 'DURATION',
    default: '60s',
    help: 'The time limit of each request and each render.',
  },
  cacheDir: {
    type: 'string',
    commands: [...LOADS, ...APP_COMMANDS],
    value: 'DIR',
    help: 'Where downloaded dependencies are kept. By default chartsync in $XDG_CACHE_HOME or ~/.cache.',
  },
  ref: {
    type: 'string',
    commands: ['watch', 'promote'],
    only: 'cli',
    value: 'REF',
    help: "The branch or tag that watch follows, by default the remote's HEAD. For promote, the revision to take in place of HEAD.",
  },
  path: {
    type: 'string',
    commands: ['watch', 'promote', 'render'],
    only: 'cli',
    value: 'PATH',
    default: '.',
    help: 'The folder to scan in the repository.',
  },
  gitUsername: {
    type: 'string',
    commands: ['watch'],
    only: 'cli',
    credential: true,
    help: 'The user for an https git URL.',
  },
  gitPassword: {
    type: 'string',
    commands: ['watch'],
    only: 'cli',
    credential: true,
    help: "That user's password or token.",
  },
  interval: {
    type: 'duration',
    commands: ['watch'],
    only: 'cli',
    value: 'DURATION',
    default: '60s',
    help: 'The time between cycles.',
  },
  listen: {
    type: 'string',
    commands: ['watch', 'serve'],
    only: 'cli',
    value: '[HOST]:PORT',
    help: 'The address to listen on. watch serves /healthz, /readyz and /metrics there. serve takes 127.0.0.1:8080 by default.',
  },
  workflow: {
    type: 'boolean',
    commands: ['init', 'import'],
    only: 'cli',
    help: 'Also write a GitHub workflow that plans and applies.',
  },
  identity: {
    type: 'list',
    commands: ['setup'],
    only: 'cli',
    value: 'NAME',
    words: IDENTITY_NAMES,
    help: 'An identity to install: plan, apply, dry-run or rollout. By default plan and apply.',
  },
  kubeconfigDir: {
    type: 'string',
    commands: ['setup'],
    only: 'cli',
    value: 'DIR',
    help: 'Write NAME.kubeconfig here for each identity. It must be a folder that git would not add.',
  },
  image: {
    type: 'string',
    commands: ['setup'],
    only: 'cli',
    value: 'IMAGE',
    help: "A mirror of node:24-alpine for the chart server's Pods. Later runs keep it.",
  },
  level: {
    type: 'string',
    commands: ['bump'],
    only: 'cli',
    value: 'LEVEL',
    choices: ['patch', 'minor', 'major'],
    default: 'patch',
    help: 'The part of the version to raise.',
  },
  overlayOnly: {
    type: 'boolean',
    commands: ['promote'],
    only: 'cli',
    help: 'Take a new overlay, and keep the chart and spec that are pinned.',
  },
  remove: {
    type: 'boolean',
    commands: ['promote'],
    only: 'cli',
    help: 'Take the named AppCharts out of chartsync.lock.',
  },
  resolve: {
    type: 'boolean',
    commands: ['promote'],
    only: 'cli',
    help: 'After a merge conflict in chartsync.lock, keep the changes of both sides, and promote nothing.',
  },
  unpack: {
    type: 'boolean',
    commands: ['import'],
    only: 'cli',
    help: 'Download the chart of each tarball AppChart into a chart folder.',
  },
});

const ROLLOUT_OPTIONS = group('Rollout', {
  all: {
    type: 'boolean',
    commands: ['rollout'],
    help: 'Roll out every AppChart of the installation, in place of naming them.',
  },
  apps: {
    type: 'list',
    commands: ['rollout'],
    value: 'GLOB',
    help: 'Only the apps whose namespace/name matches.',
  },
  exclude: {
    type: 'list',
    commands: ['rollout'],
    value: 'GLOB',
    help: 'Not the apps whose namespace/name matches.',
  },
  waves: {
    type: 'string',
    commands: ['rollout'],
    value: 'SIZES',
    default: '1,25%',
    help: "The size of each wave, as a count or a share of an AppChart's apps to deploy. The last one repeats.",
  },
  soak: {
    type: 'duration',
    commands: ['rollout'],
    value: 'DURATION',
    default: '30s',
    help: "How long to watch a wave's Pods once they are ready.",
  },
  deployTimeout: {
    type: 'duration',
    commands: ['rollout'],
    value: 'DURATION',
    default: '10m',
    help: 'How long to wait for one deploy, and then for its Pods. Epinio takes up to 6 minutes to fail and roll back.',
  },
});

/** The one source of the flags, the `CHARTSYNC_*` variables, the config keys, the Action's inputs and their docs. */
export const OPTIONS = {
  ...REPOSITORY_OPTIONS,
  ...POLICY_OPTIONS,
  ...RENDERING_OPTIONS,
  ...TARGET_OPTIONS,
  ...REGISTRY_OPTIONS,
  ...OUTPUT_OPTIONS,
  ...RUNNING_OPTIONS,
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
