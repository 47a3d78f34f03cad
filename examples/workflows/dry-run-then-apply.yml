# After a merge, tries the change on every app's real release, and applies it only if none would break.
# Replace your-org/chartsync@v0 with the repository and tag that you use the Action from.
name: Application charts

on:
  push:
    branches: [main]

permissions:
  contents: read

# For the whole run, and not for the apply alone: a slow dry run would let a later merge overtake an earlier one.
concurrency:
  group: chartsync-apply-production
  cancel-in-progress: false

jobs:
  dry-run:
    runs-on: ubuntu-latest
    # "chartsync setup --identity dry-run" makes this identity. It reads every app's Secrets, so keep it in an
    # environment that is limited to main.
    environment: dry-run
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          command: plan
          evidence: dry-run
          kubeconfig: ${{ secrets.KUBECONFIG_DRY_RUN }}

  apply:
    needs: dry-run
    runs-on: ubuntu-latest
    # Keep KUBECONFIG_APPLY in this environment and limit it to main, so that no pull request can read it.
    environment: production
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          command: apply
          kubeconfig: ${{ secrets.KUBECONFIG_APPLY }}
