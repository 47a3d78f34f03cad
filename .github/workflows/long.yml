# All random histories, faults and verdicts, with another seed in each run.
name: Long tests

on:
  schedule:
    - cron: "17 2 * * 1"
  workflow_dispatch:
    inputs:
      seed:
        description: The seed of a run to repeat. By default the number of this run.

permissions:
  contents: read

jobs:
  long:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    env:
      TEST_SEED: ${{ inputs.seed || github.run_number }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          cache: npm
      # The tests fetch their servers with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: echo "To repeat this run, use TEST_SEED=$TEST_SEED npm run test:long" >> "$GITHUB_STEP_SUMMARY"
      - run: npm run test:long
