name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # The oldest Node that the CLI supports. The tests fetch Node 24 for the Action.
      - uses: actions/setup-node@v6
        with:
          node-version: 20
          cache: npm
      # The tests fetch their servers with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  action:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: apply
        uses: ./
        with:
          command: apply
          path: examples
          target-dir: ${{ runner.temp }}/target
          offline: true
          comment: false
      - run: test "$HAS_CHANGES" = true
        env:
          HAS_CHANGES: ${{ steps.apply.outputs.has-changes }}
