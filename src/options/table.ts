import { IN_USE_POLICIES } from '../model/appchart.ts';

export type Command = 'plan' | 'apply' | 'check' | 'package' | 'watch' | 'import' | 'init';

export interface OptionDefinition {
  /** A `duration` is written as `90`, `90s`, `5m` or `1h`, and read as milliseconds. */
  type: 'boolean' | 'string' | 'list' | 'count' | 'duration';
  group: 'Repository' | 'Policy' | 'Rendering' | 'Target' | 'Registry' | 'Output' | 'Running';
  commands: readonly Command[];
  help: string;
  /** Names the value in `--help`. */
  value?: string;
  choices?: readonly string[];
  default?: string;
  short?: string;
  /** May come from `chartsync.yaml`, which a pull request can edit. */
  policy?: true;
  /** Has no flag, since other users of a machine can read a command line. */
  credential?: true;
  /** Exists in one shell only. */
  only?: 'cli' | 'action';
}

const PLANS = ['plan', 'apply', 'watch'] as const;
const SCANS = [...PLANS, 'check'] as const;
const LOADS = [...SCANS, 'package'] as const;
const CONNECTS = [...PLANS, 'import'] as const;
const REPORTS = ['plan', 'apply', 'check'] as const;

/** The one source of the flags, the `CHARTSYNC_*` variables, the config keys, the Action's inputs and their docs. */
export const OPTIONS = {
  ignore: {
    type: 'list',
    group: 'Repository',
    commands: SCANS,
    policy: true,
    value: 'GLOB',
    help: 'Leave matching paths out of the scan.',
  },
  owner: {
    type: 'string',
    group: 'Repository',
    commands: CONNECTS,
    policy: true,
    value: 'NAME',
    help: 'Who owns the AppCharts that are written. By default the origin remote, as host/org/repo.',
  },
  root: {
    type: 'string',
    group: 'Repository',
    commands: [...REPORTS, 'package'],
    value: 'DIR',
    help: 'The root of a repository that has no .git.',
  },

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
    commands: SCANS,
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

  helm: {
    type: 'string',
    group: 'Rendering',
    commands: SCANS,
    value: 'PROGRAM',
    help: 'The Helm 3 or 4 that renders charts. By default helm on PATH.',
  },
  noRender: {
    type: 'boolean',
    group: 'Rendering',
    commands: SCANS,
    policy: true,
    help: 'Do not render charts: no contract checks, and no rendered effect on apps.',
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
    commands: PLANS,
    policy: true,
    help: 'Do not contact the hosts of external charts.',
  },

  kubeconfig: {
    type: 'string',
    group: 'Target',
    commands: CONNECTS,
    value: 'FILE',
    help: "The kubeconfig. By default $KUBECONFIG, ~/.kube/config, or the Pod's service account. The Action also takes the file's content, plain or base64.",
  },
  context: {
    type: 'string',
    group: 'Target',
    commands: CONNECTS,
    value: 'NAME',
    help: "The kubeconfig's context. By default its current one.",
  },
  namespace: {
    type: 'string',
    group: 'Target',
    commands: [...CONNECTS, 'check'],
    value: 'NAME',
    default: 'epinio',
    help: "Epinio's namespace.",
  },
  epinioUrl: {
    type: 'string',
    group: 'Target',
    commands: CONNECTS,
    value: 'URL',
    help: "Use Epinio's API in place of the cluster.",
  },
  epinioUser: {
    type: 'string',
    group: 'Target',
    commands: CONNECTS,
    credential: true,
    help: "The user for Epinio's API.",
  },
  epinioPassword: {
    type: 'string',
    group: 'Target',
    commands: CONNECTS,
    credential: true,
    help: "That user's password.",
  },
  epinioToken: {
    type: 'string',
    group: 'Target',
    commands: CONNECTS,
    credential: true,
    help: "A bearer token for Epinio's API, in place of user and password.",
  },
  epinioCa: {
    type: 'string',
    group: 'Target',
    commands: CONNECTS,
    value: 'FILE',
    help: "A PEM certificate to trust for Epinio's API.",
  },
  targetDir: {
    type: 'string',
    group: 'Target',
    commands: CONNECTS,
    value: 'DIR',
    help: 'Use a directory in place of the cluster.',
  },
  base: {
    type: 'string',
    group: 'Target',
    commands: ['plan'],
    value: 'REF',
    help: 'Compare with this git revision in place of the cluster.',
  },

  registry: {
    type: 'string',
    group: 'Registry',
    commands: CONNECTS,
    value: 'oci://HOST/PATH',
    help: "Publish here in place of Epinio's registry. It must allow anonymous pulls.",
  },
  registryUsername: {
    type: 'string',
    group: 'Registry',
    commands: CONNECTS,
    credential: true,
    help: "The user for --registry. By default from Docker's config.",
  },
  registryPassword: {
    type: 'string',
    group: 'Registry',
    commands: CONNECTS,
    credential: true,
    help: "That user's password or token.",
  },
  registryEndpoint: {
    type: 'string',
    group: 'Registry',
    commands: CONNECTS,
    value: 'HOST:PORT',
    help: "Reach the registry at this address, with no tunnel. AppCharts keep the registry's own name.",
  },
  registryCa: {
    type: 'string',
    group: 'Registry',
    commands: [...LOADS, 'import'],
    value: 'FILE',
    help: 'A PEM certificate to trust for registries and Helm repositories.',
  },
  plainHttp: {
    type: 'boolean',
    group: 'Registry',
    commands: [...LOADS, 'import'],
    help: 'Talk to registries without TLS.',
  },
  verify: {
    type: 'boolean',
    group: 'Registry',
    commands: PLANS,
    help: 'Download every stored chart, to find a layer that the registry has lost.',
  },

  format: {
    type: 'string',
    group: 'Output',
    commands: REPORTS,
    only: 'cli',
    value: 'FORMAT',
    choices: ['text', 'markdown', 'json'],
    default: 'text',
    help: 'How to print the result.',
  },
  showValues: {
    type: 'boolean',
    group: 'Output',
    commands: ['plan', 'apply'],
    help: "Print spec.values, apps' settings and rendered Secrets.",
  },
  detailedExitcode: {
    type: 'boolean',
    group: 'Output',
    commands: ['plan', 'apply'],
    help: 'Exit with 2 when changes are pending. In the Action, that fails the step.',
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
  verbose: { type: 'boolean', group: 'Output', commands: [...LOADS, 'import'], help: 'Log each request.' },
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
    help: "The token for that comment, and for fetching the base commit. By default the job's.",
  },

  plan: {
    type: 'string',
    group: 'Running',
    commands: ['apply'],
    value: 'FILE',
    help: 'Apply this saved plan, or refuse if anything has changed since.',
  },
  yes: { type: 'boolean', group: 'Running', commands: ['apply'], only: 'cli', short: 'y', help: 'Do not ask first.' },
  dryRun: { type: 'boolean', group: 'Running', commands: ['apply', 'watch'], help: 'Only plan.' },
  lockTimeout: {
    type: 'duration',
    group: 'Running',
    commands: ['apply', 'watch'],
    value: 'DURATION',
    default: '2m',
    help: 'How long to wait for another apply to finish.',
  },
  requestTimeout: {
    type: 'duration',
    group: 'Running',
    commands: [...LOADS, 'import'],
    value: 'DURATION',
    default: '60s',
    help: 'The time limit of each request and each render.',
  },
  cacheDir: {
    type: 'string',
    group: 'Running',
    commands: LOADS,
    value: 'DIR',
    help: 'Where downloaded dependencies are kept. By default chartsync in $XDG_CACHE_HOME or ~/.cache.',
  },
  ref: {
    type: 'string',
    group: 'Running',
    commands: ['watch'],
    only: 'cli',
    value: 'REF',
    help: "The branch or tag to follow. By default the remote's HEAD.",
  },
  path: {
    type: 'string',
    group: 'Running',
    commands: ['watch'],
    only: 'cli',
    value: 'PATH',
    default: '.',
    help: 'The folder to scan in that repository.',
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
    commands: ['watch'],
    only: 'cli',
    value: '[HOST]:PORT',
    help: 'Serve /healthz, /readyz and /metrics.',
  },
  workflow: {
    type: 'boolean',
    group: 'Running',
    commands: ['init'],
    only: 'cli',
    help: 'Also write a GitHub workflow that plans and applies.',
  },
} as const satisfies Record<string, OptionDefinition>;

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

export type Options = { -readonly [Key in OptionKey]: ValueOf<(typeof OPTIONS)[Key]> };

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
