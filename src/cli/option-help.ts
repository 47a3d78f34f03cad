// How one command's --help lists its options. The table of options words each for all the commands that have it.
import type { Command } from '../options/definition.ts';
import type { NamedOption, OptionKey } from '../options/table.ts';

/** Listed first, in this order. */
const COMMON: Partial<Record<Command, OptionKey[]>> = {
  plan: ['env', 'context', 'base', 'prune', 'inUse', 'out', 'format', 'detailedExitcode'],
  apply: ['env', 'context', 'prune', 'inUse', 'adopt', 'plan', 'yes', 'dryRun'],
  check: ['env', 'strict', 'skipRules', 'format'],
  render: ['set', 'app', 'env', 'printValues', 'showValues'],
  bump: ['base', 'level'],
  docs: ['env'],
  status: ['context', 'format', 'detailedExitcode'],
  rollout: ['epinioUrl', 'context', 'all', 'to', 'apps', 'waves', 'soak', 'dryRun', 'yes'],
  history: ['context', 'format'],
  promote: ['to', 'from', 'ref', 'overlayOnly', 'dryRun', 'remove', 'allowOlder', 'resolve'],
  package: ['output'],
  watch: ['ref', 'path', 'env', 'interval', 'listen', 'prune'],
  serve: ['listen', 'context', 'namespace'],
  setup: ['context', 'identity', 'kubeconfigDir', 'dryRun', 'yes'],
  import: ['context', 'namespace', 'unpack', 'workflow'],
  init: ['from', 'workflow'],
};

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
  },
  dryRun: { setup: 'Print the manifests, and write nothing.' },
  allowOlder: {
    promote: 'Let an older pin replace a newer one.',
    others: 'Let this commit undo what a newer one wrote.',
  },
  offline: {
    promote: 'Pin external charts by their location, without downloading them.',
    check: 'Changes nothing here: check fetches no external chart, and still downloads dependencies.',
  },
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
