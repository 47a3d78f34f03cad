// The text of --help.

import type { Command } from '../options/definition.ts';
import type { NamedOption, OptionKey } from '../options/table.ts';

interface CommandHelp {
  argument: string;
  summary: string;
  examples: string[];
}

export const COMMANDS: Record<Command, CommandHelp> = {
  plan: {
    argument: '[PATH]',
    summary: 'Show what would change. Writes nothing.',
    examples: ['plan charts --prune', 'plan --base origin/main', 'plan --out plan.json --format markdown'],
  },
  apply: {
    argument: '[PATH]',
    summary: 'Plan, then carry the plan out.',
    examples: ['apply --context production', 'apply --target-dir /tmp/trial --yes', 'apply --plan plan.json'],
  },
  check: {
    argument: '[PATH]',
    summary: 'Validate specs, and render charts as Epinio would.',
    examples: ['check', 'check charts/web --strict'],
  },
  render: {
    argument: '<APPCHART>',
    summary: 'Print the objects that Epinio would deploy.',
    examples: [
      'render web --set appListeningPort=9000',
      'render web --app workspace/shop',
      'render web --print-values --show-values',
    ],
  },
  bump: {
    argument: '[PATH]',
    summary: 'Raise the version of each chart that this branch changed since it left --base.',
    examples: ['bump --base origin/main', 'bump charts/web --base HEAD --level minor'],
  },
  docs: {
    argument: '[PATH]',
    summary: 'Print a Markdown catalogue of AppCharts and their settings.',
    examples: ['docs > CATALOGUE.md', 'docs --env production'],
  },
  status: {
    argument: '[APPCHART...]',
    summary: "Show each app's chart version and health, and whose next deploy would fail.",
    examples: ['status', 'status web standard --detailed-exitcode'],
  },
  rollout: {
    argument: '[APPCHART...]',
    summary: 'Redeploy the apps that are behind, in waves, or move apps to another AppChart.',
    examples: [
      'rollout web worker --dry-run',
      'rollout --all --epinio-url https://epinio.example.com',
      'rollout web --epinio-url https://epinio.example.com --waves 1,10%,50% --soak 2m',
      "rollout standard --to web --apps 'team-a/*' --epinio-url https://epinio.example.com",
    ],
  },
  history: {
    argument: '<APPCHART>',
    summary: "Show an AppChart's last writes: when, the version, the commit, who, and the run.",
    examples: ['history web', 'history web --format json'],
  },
  promote: {
    argument: '[APPCHART...]',
    summary: 'Record in chartsync.lock what a pinned environment takes.',
    examples: [
      'promote web --to production',
      'promote --to production --from staging --dry-run',
      'promote web --to production --ref web-1.0.1',
      'promote web --to production --overlay-only',
      'promote --resolve',
    ],
  },
  package: {
    argument: '<CHART>',
    summary: 'Write the archive that apply would push.',
    examples: ['package charts/web --output web.tgz'],
  },
  watch: {
    argument: '<GIT_URL>',
    summary: 'Keep the installation equal to a branch or tag, with no CI system.',
    examples: ['watch https://git.example.com/platform/charts.git --ref main --listen :8080'],
  },
  setup: {
    argument: '',
    summary: 'Install the chart server and the identities, and check the installation.',
    examples: [
      'setup --kubeconfig-dir ~/.kube/chartsync',
      'setup --identity rollout',
      'setup --dry-run > manifests.yaml',
    ],
  },
  serve: {
    argument: '',
    summary: 'Hand out stored charts as tarballs. setup installs this server in the cluster.',
    examples: ['serve --listen :8080'],
  },
  import: {
    argument: '<DIR>',
    summary: "Write an installation's AppCharts out as a repository.",
    examples: ['import . --workflow', 'import . --context production', 'import . --unpack'],
  },
  init: {
    argument: '<NAME>',
    summary: 'Start an application chart and its spec.',
    examples: ['init web', 'init web --workflow', 'init web --from standard'],
  },
};

const OVERVIEW_EXAMPLES = ['init web', 'check', 'plan', 'apply --prune', 'plan --help'];

const PLAN_FAILURES = 'an error, or a blocked or failed change; 2 changes pending, with --detailed-exitcode';

/** What the exit statuses from 1 on mean, where that is more than an error. */
const FAILURES: Partial<Record<Command, string>> = {
  plan: PLAN_FAILURES,
  apply: PLAN_FAILURES,
  status: 'an error, or a next deploy would break; 2 apps behind, with --detailed-exitcode',
  rollout: 'an error, or a deploy failed, would break or could not be checked; 2 apps behind, with --detailed-exitcode',
};

/** With no command, it ends the overview. */
export function epilogue(command?: Command): string {
  const examples = command ? COMMANDS[command].examples : OVERVIEW_EXAMPLES;
  const failures = FAILURES[command ?? 'plan'] ?? 'an error';
  return `
Examples:
${examples.map((example) => `  chartsync ${example}`).join('\n')}

An option comes from its flag, else from CHARTSYNC_<OPTION>, else, for policy, from chartsync.yaml.
Exit status: 0 done; 1 ${failures}.`;
}

/** The options that a command's help lists first, in this order. */
const COMMON: Partial<Record<Command, OptionKey[]>> = {
  plan: ['env', 'context', 'base', 'prune', 'inUse', 'out', 'format', 'detailedExitcode'],
  apply: ['env', 'context', 'prune', 'inUse', 'adopt', 'plan', 'yes', 'dryRun'],
  check: ['env', 'strict', 'skipRules', 'format'],
  render: ['set', 'app', 'env', 'printValues', 'showValues'],
  bump: ['base', 'level'],
  docs: ['env'],
  status: ['context', 'format', 'detailedExitcode'],
  rollout: ['epinioUrl', 'context', 'all', 'to', 'apps', 'exclude', 'waves', 'soak', 'dryRun', 'yes'],
  history: ['context', 'format'],
  promote: ['to', 'from', 'ref', 'overlayOnly', 'dryRun', 'remove', 'allowOlder', 'resolve'],
  package: ['output'],
  watch: ['ref', 'path', 'env', 'interval', 'listen', 'prune'],
  serve: ['listen', 'context', 'namespace'],
  setup: ['context', 'identity', 'kubeconfigDir', 'dryRun', 'yes'],
  import: ['context', 'namespace', 'unpack', 'workflow'],
  init: ['from', 'workflow'],
};

const OFFLINE_PLAN = 'Do not contact the hosts of external charts, or ask origin for newer commits.';
const ROOT_PRUNES = 'The top folder of a repository that has no .git. Pruning needs it there.';

/** For options whose shared wording speaks of another command or of the Action. `others` is for the remaining commands. */
const WORDING: Partial<Record<OptionKey, Partial<Record<Command | 'others', string>>>> = {
  env: {
    check: 'Check only this environment. By default all of them.',
    others: 'The environment, if chartsync.yaml declares any.',
  },
  to: { promote: 'The pinned environment to promote to.', rollout: 'Move the apps to this AppChart.' },
  from: {
    promote: 'Take what this environment has, in place of HEAD.',
    init: 'Start from a copy of this live AppChart.',
  },
  ref: {
    promote: 'Take the AppCharts from this branch, tag or commit, in place of HEAD.',
    watch: "The branch or tag to follow. By default the remote's HEAD.",
  },
  base: {
    plan: 'Show what this branch changed since it left this git revision. Needs no cluster.',
    bump: 'The git revision that is published, such as origin/main.',
  },
  showValues: {
    import: 'Write every value, also those that look like credentials.',
    init: 'With --from, copy every value, also those that look like credentials.',
    others: "Print the AppChart's values, apps' settings and rendered Secrets.",
  },
  dryRun: { setup: 'Print the manifests, and write nothing.' },
  allowOlder: {
    promote: 'Let an older pin replace a newer one.',
    others: 'Let this commit undo what a newer one wrote.',
  },
  offline: {
    promote: 'Pin external charts by their location, without downloading them.',
    check: 'Download nothing: take dependencies only from charts/ and the cache.',
    plan: OFFLINE_PLAN,
    apply: OFFLINE_PLAN,
    others: 'Do not contact the hosts of external charts.',
  },
  root: { plan: ROOT_PRUNES, apply: ROOT_PRUNES, others: 'The top folder of a repository that has no .git.' },
  detailedExitcode: {
    status: 'Exit with 2 when apps are behind.',
    rollout: 'Exit with 2 when apps are behind.',
    others: 'Exit with 2 when changes are pending.',
  },
  listen: {
    watch: 'Serve /healthz, /readyz and /metrics at this address.',
    serve: 'The address to listen on. By default 127.0.0.1:8080.',
  },
  kubeconfig: { others: "The kubeconfig. By default $KUBECONFIG, ~/.kube/config, or the Pod's service account." },
  epinioUrl: {
    rollout: "Epinio's API, which deploys the apps. The cluster is read too.",
    others: "Use Epinio's API in place of the cluster.",
  },
};

/** The command's options in the order of its help, each with its heading and its wording there. */
export function describeOptions(command: Command, options: readonly NamedOption[]) {
  const common = COMMON[command] ?? [];
  const rank = ({ key }: NamedOption) => (common.includes(key) ? common.indexOf(key) : common.length);
  return options
    .toSorted((a, b) => rank(a) - rank(b))
    .map((option) => ({
      ...option,
      help: WORDING[option.key]?.[command] ?? WORDING[option.key]?.others ?? option.help,
      heading: common.includes(option.key) ? 'Common options:' : `${option.group}:`,
    }));
}
