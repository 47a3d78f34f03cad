# Written by scripts/generate.js from src/options/table.ts and src/action/interface.ts. Edit those.
name: chartsync
description: Keeps the application charts of an Epinio installation equal to a git repository
branding:
  icon: refresh-cw
  color: blue
inputs:
  command:
    default: plan
    description: One of plan, apply, check, status, rollout.
  path:
    default: '.'
    description: The folder to scan, relative to the workspace.
  appchart:
    default: ''
    description: The AppCharts for status or rollout, one on each line.
  env:
    description: The environment, if chartsync.yaml declares any. Without it, check covers them all. For plan, apply and check.
    default: (not set)
  adopt-env:
    description: Take over a target that was written for this other environment, as after a rename. For plan and apply.
    default: (not set)
  to:
    description: The AppChart that rollout moves the apps to, or the pinned environment that promote records for. For rollout.
    default: (not set)
  ignore:
    description: Leave matching paths out of the scan. One on each line. For plan, apply and check.
  owner:
    description: >-
      The name of this repository, which is recorded on its AppCharts. By default the origin remote, as
      host/org/repo. For plan and apply.
    default: (not set)
  root:
    description: The top folder of a repository that has no .git. Pruning needs it there. For plan, apply and check.
  prune:
    description: Delete the AppCharts that this repository owns and no longer declares. true or false. For plan and apply.
  max-deletes:
    description: Block all deletions when there are more than this. By default 5. For plan and apply.
  allow-empty:
    description: Accept a scan that finds nothing. true or false. For plan, apply and check.
  adopt:
    description: >-
      Take over declared AppCharts that were made by hand, or by another repository. true or false. For plan and
      apply.
  overwrite:
    description: Allow new content under a version that is already stored. true or false. For plan and apply.
  in-use:
    description: >-
      What a new chart does to an AppChart that apps use. One of block, update, versioned. By default block. For
      plan, apply and check.
  allow-breaking:
    description: Allow a change that would fail an app's next deploy. true or false. For plan and apply.
  allow-unchecked:
    description: >-
      For this run, go ahead with a change that could not be checked, as when Helm is missing or a read failed. true
      or false. For plan, apply and rollout.
  allow-dirty:
    description: Apply uncommitted changes, and record that on the AppChart. true or false. For apply.
  allow-older:
    description: Let an older commit or pin replace a newer one. true or false. For plan and apply.
  helm:
    description: The Helm 3 or 4 that renders charts. By default helm on PATH.
  evidence:
    description: >-
      How much of the cluster is read to judge each app's next deploy. By default as much as the rights allow. One
      of samples, cluster, releases, dry-run. For plan, apply, status and rollout.
    default: (not set)
  no-render:
    description: Do not run Helm. Templates are then not checked, and their effect on apps is not known. true or false.
  no-batch:
    description: >-
      Start Helm once for each app, in place of once for many. Slower, and the result should be the same. true or
      false.
  skip-rules:
    description: Turn these rules of check off for every chart. One on each line. For plan, apply and check.
  strict:
    description: Fail on warnings, and when Helm is missing. true or false. For check.
  offline:
    description: >-
      Do not contact the hosts of external charts, or ask origin for newer commits. In check, download no
      dependencies. true or false. For plan, apply, check and status.
  kubeconfig:
    description: >-
      The kubeconfig. By default $KUBECONFIG, ~/.kube/config, or the Pod's service account. The Action also takes
      the file's content, plain or base64. For plan, apply, status and rollout.
    default: (not set)
  context:
    description: The kubeconfig's context. By default its current one. For plan, apply, status and rollout.
    default: (not set)
  namespace:
    description: Epinio's namespace. By default epinio.
    default: (not set)
  chart-server:
    description: Where Epinio reaches a chart server that setup did not install. For plan, apply, status and rollout.
    default: (not set)
  epinio-url:
    description: Use Epinio's API in place of the cluster. rollout needs both. For plan, apply and rollout.
    default: (not set)
  epinio-user:
    description: The user for Epinio's API. For plan, apply and rollout.
  epinio-password:
    description: That user's password. For plan, apply and rollout.
  epinio-token:
    description: A bearer token for Epinio's API, in place of user and password. For plan, apply and rollout.
  epinio-ca:
    description: A PEM certificate to trust for Epinio's API. For plan, apply and rollout.
  target-dir:
    description: Use a directory in place of the cluster. For plan and apply.
    default: (not set)
  base:
    description: Compare with this git revision in place of the cluster. For plan.
    default: (not set)
  registry:
    description: >-
      The registry that holds the charts, in place of Epinio's own. It must allow anonymous pulls. For plan, apply,
      status and rollout.
    default: (not set)
  registry-username:
    description: The user for the input registry. By default from Docker's config. For plan, apply, status and rollout.
  registry-password:
    description: That user's password or token. For plan, apply, status and rollout.
  registry-endpoint:
    description: >-
      Reach the registry at this address, with no tunnel. AppCharts keep the registry's own name. For plan, apply,
      status and rollout.
  registry-ca:
    description: A PEM certificate to trust for registries and Helm repositories.
  plain-http:
    description: Talk to registries without TLS. true or false.
  verify:
    description: Download every stored chart, to find an archive that the registry has lost. true or false. For plan and apply.
  show-values:
    description: >-
      Print spec.values, apps' settings and rendered Secrets. For import and init, write credentials too. true or
      false. For plan and apply.
  detailed-exitcode:
    description: >-
      Exit with 2 when changes are pending, or apps are behind. In the Action, that fails the step. true or false.
      For plan, apply, status and rollout.
  out:
    description: Save the plan for the input plan. For plan.
  verbose:
    description: Log each request. true or false.
  comment:
    description: Keep the plan in a comment on the pull request. true or false. By default true. For plan, apply and check.
  github-token:
    description: The token for that comment, and for fetching commits. By default the job's. For plan, apply and check.
    default: ${{ github.token }}
  plan:
    description: Apply this saved plan, or refuse if anything has changed since. For apply.
    default: (not set)
  dry-run:
    description: Show what would change, and write nothing. true or false. For apply and rollout.
  lock-timeout:
    description: How long to wait for another apply or rollout to finish. By default 2m. For apply and rollout.
  request-timeout:
    description: The time limit of each request and each render. By default 60s.
  cache-dir:
    description: Where downloaded dependencies are kept. By default chartsync in $XDG_CACHE_HOME or ~/.cache.
  all:
    description: Roll out every AppChart of the installation, in place of naming them. true or false. For rollout.
  apps:
    description: Only the apps whose namespace/name matches. One on each line. For rollout.
    default: (not set)
  exclude:
    description: Not the apps whose namespace/name matches. One on each line. For rollout.
  waves:
    description: >-
      The size of each wave, as a count or a share of an AppChart's apps to deploy. The last one repeats. By default
      1,25%. For rollout.
    default: (not set)
  soak:
    description: How long to watch a wave's Pods once they are ready. By default 30s. For rollout.
  deploy-timeout:
    description: >-
      How long to wait for one deploy, and then for its Pods. Epinio takes up to 6 minutes to fail and roll back. By
      default 10m. For rollout.
outputs:
  has-changes:
    description: true when created, updated or deleted holds a name; else false.
  created:
    description: The AppCharts to create or, after an apply, that were created. A JSON array of names.
  updated:
    description: The same, for updated and replaced AppCharts.
  deleted:
    description: The same, for deleted AppCharts.
  blocked:
    description: The AppCharts whose change a rule forbids. A JSON array of names.
  unfinished:
    description: The AppCharts whose change an apply failed to make or had to skip. A JSON array of names.
  plan-file:
    description: The path of the whole plan as JSON. After a plan that succeeded, the plan input takes it.
  behind:
    description: After status or rollout, the apps that are behind. A JSON array of namespace/name.
  breaking:
    description: The same, for the apps whose next deploy would break.
  unhealthy:
    description: The same, for the apps that status found unhealthy.
  deployed:
    description: The same, for the apps that a rollout deployed.
  failed:
    description: The same, for the apps that failed in a rollout, or whose deploy was still under way.
  report-file:
    description: The path of the whole report of status or rollout, as JSON.
runs:
  using: node24
  main: dist/action.js
