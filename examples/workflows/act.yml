# After each run of the workflow named CI: re-runs known flakes, tells the author the rest, and sets a status.
# It checks nothing out, so it is safe for pull requests from forks.
name: firstfault act

# Green runs are wanted too, since they turn the status and the comment green.
on:
  workflow_run:
    workflows: [CI]
    types: [completed]

permissions:
  actions: write
  checks: read
  contents: read
  pull-requests: write
  statuses: write

concurrency: firstfault-${{ github.event.workflow_run.head_sha }}

jobs:
  act:
    if: github.event.workflow_run.conclusion != 'skipped'
    runs-on: ubuntu-latest
    steps:
      # An attempt that this workflow's token starts may not start this workflow again, so it waits.
      - uses: OWNER/firstfault@v0.1.0
        with:
          mode: rerun
          wait: true
          comment: true
          status: true
          reserve: 50
