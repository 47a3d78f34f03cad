# Applies what is merged, shows who is behind, and rolls the change out to the apps once someone approves.
# Replace your-org/chartsync@v0 with the repository and tag that you use the Action from, and web with your AppChart.
name: Application charts, rolled out

on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  apply:
    runs-on: ubuntu-latest
    environment: production
    concurrency:
      group: chartsync-apply-production
      cancel-in-progress: false
    outputs:
      behind: ${{ steps.waves.outputs.behind }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          command: apply
          # Without this, a new chart for an AppChart that apps use is blocked.
          in-use: update
          kubeconfig: ${{ secrets.KUBECONFIG_APPLY }}
      # The job summary shows the approver the waves, and who is left out. An app that would break fails this step,
      # and is no reason to hold the others up.
      - id: waves
        continue-on-error: true
        uses: your-org/chartsync@v0
        with:
          command: rollout
          appchart: web
          dry-run: true
          kubeconfig: ${{ secrets.KUBECONFIG_ROLLOUT }}
      - if: steps.waves.outcome == 'failure' && steps.waves.outputs.breaking == '[]'
        run: exit 1

  rollout:
    needs: apply
    if: needs.apply.outputs.behind != '[]'
    runs-on: ubuntu-latest
    # Give this environment required reviewers, and keep the Epinio login in it.
    # KUBECONFIG_ROLLOUT reads every app's Secrets. Keep it in both environments, and limit them to main: as a secret of
    # the repository, any pull request from a branch could read it.
    environment: production-rollout
    concurrency:
      group: chartsync-rollout-production
      cancel-in-progress: false
    steps:
      - uses: your-org/chartsync@v0
        with:
          command: rollout
          appchart: web
          waves: 1,10%,50%
          soak: 2m
          kubeconfig: ${{ secrets.KUBECONFIG_ROLLOUT }}
          epinio-url: ${{ vars.EPINIO_URL }}
          epinio-user: chartsync-rollout
          epinio-password: ${{ secrets.EPINIO_PASSWORD }}
