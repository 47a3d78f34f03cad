# Staging follows main, and production takes only what was promoted. It needs this in chartsync.yaml:
#
#   environments:
#     staging: {in-use: update}
#     production: {in-use: update, pinned: true}
#
# To promote, run "chartsync promote web --to production" on a branch from main, and open a pull request with
# chartsync.lock. To roll back, revert that pull request.
# Replace your-org/chartsync@v0 with the repository and tag that you use the Action from.
name: Application charts

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

# One apply at a time, in the order of the merges. If an old run is started again, chartsync blocks what it would undo.
concurrency:
  group: chartsync-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # Each environment gets a comment of its own.
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        include:
          - { env: staging, secret: KUBECONFIG_PLAN_STAGING }
          - { env: production, secret: KUBECONFIG_PLAN_PRODUCTION }
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          env: ${{ matrix.env }}
          kubeconfig: ${{ secrets[matrix.secret] }}

  # Each GitHub environment has its own KUBECONFIG_APPLY, and is limited to main.
  # Neither job waits for the other, so a chart that fails in staging does not hold up a rollback of production.
  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        env: [staging, production]
    environment: ${{ matrix.env }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          command: apply
          env: ${{ matrix.env }}
          kubeconfig: ${{ secrets.KUBECONFIG_APPLY }}
