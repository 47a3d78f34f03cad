# Plans on every pull request, and applies what is merged.
# Replace your-org/chartsync@v0 with the repository and tag that you use the Action from.
name: Application charts

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    concurrency:
      group: chartsync-plan-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # A fork's pull request gets no secrets, and is compared with its base commit.
      - uses: your-org/chartsync@v0
        with:
          kubeconfig: ${{ secrets.KUBECONFIG_PLAN }}

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    # Keep KUBECONFIG_APPLY in this environment and limit it to main, so that no pull request can read it.
    environment: production
    concurrency:
      group: chartsync-apply-production
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/chartsync@v0
        with:
          command: apply
          kubeconfig: ${{ secrets.KUBECONFIG_APPLY }}
