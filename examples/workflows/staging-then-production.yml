# Plans against both clusters on a pull request, with one comment for each.
# A merge goes to staging first, then to production.
# Replace your-org/chartsync@v0 with the repository and tag that you use the Action from.
name: Application charts

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

# One rollout at a time, so that an older commit never reaches production after a newer one.
concurrency:
  group: chartsync-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        secret: [KUBECONFIG_PLAN_STAGING, KUBECONFIG_PLAN_PRODUCTION]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          kubeconfig: ${{ secrets[matrix.secret] }}

  # Each environment has its own KUBECONFIG_APPLY, and is limited to main.
  staging:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: staging
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          command: apply
          kubeconfig: ${{ secrets.KUBECONFIG_APPLY }}

  # Give this environment required reviewers, and the rollout waits here for their approval.
  production:
    needs: staging
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          command: apply
          kubeconfig: ${{ secrets.KUBECONFIG_APPLY }}
