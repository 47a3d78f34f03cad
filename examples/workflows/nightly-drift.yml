# Fails when the cluster no longer equals the default branch, or an app's next deploy would break. Writes nothing.
# Replace your-org/chartsync@v0 with the repository and tag that you use the Action from.
name: Application chart drift

on:
  schedule:
    - cron: '17 3 * * *'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: chartsync
        uses: your-org/chartsync@v0
        with:
          kubeconfig: ${{ secrets.KUBECONFIG_PLAN }}
          verify: true
          detailed-exitcode: true
      - if: failure() && steps.chartsync.outputs.plan-file
        uses: actions/upload-artifact@v6
        with:
          name: plan
          path: ${{ steps.chartsync.outputs.plan-file }}
      # Add detailed-exitcode to fail also while apps are behind.
      - if: ${{ !cancelled() }}
        uses: your-org/chartsync@v0
        with:
          command: status
          kubeconfig: ${{ secrets.KUBECONFIG_PLAN }}
