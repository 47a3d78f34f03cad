name: Test
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: sh
    steps:
      # act copies the repository in place of running this.
      - uses: actions/checkout@v7
      - id: plan
        uses: ./chartsync
        with:
          kubeconfig: ${{ secrets.KUBECONFIG_PLAN }}
      - id: apply
        if: contains(fromJSON(steps.plan.outputs.created), 'web')
        uses: ./chartsync
        with:
          command: apply
          plan: ${{ steps.plan.outputs.plan-file }}
          kubeconfig: ${{ secrets.KUBECONFIG_APPLY }}
      - id: again
        uses: ./chartsync
        with:
          detailed-exitcode: true
          kubeconfig: ${{ secrets.KUBECONFIG_PLAN }}
      - id: broken
        continue-on-error: true
        uses: ./chartsync
        with:
          command: apply
          kubeconfig: ${{ secrets.MISSING }}
      - env:
          STEPS: ${{ toJSON(steps) }}
          RESULT: ${{ vars.RESULT }}
        run: |
          printf %s "$STEPS" > "$RESULT"
          # The test registry's, which the runner knows only from the Action's mask.
          printf 'the password is %s\n' registry-password-8f3a
