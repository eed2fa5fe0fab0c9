# After a run of the workflow named CI fails: is each failure known, or new?
name: firstfault why

on:
  workflow_run:
    workflows: [CI]
    types: [completed]

permissions:
  actions: read
  checks: read
  contents: read

jobs:
  why:
    if: github.event.workflow_run.conclusion == 'failure'
    runs-on: ubuntu-latest
    steps:
      # The daily workflow's cache has most of the history, and half of the quota is left alone.
      - uses: OWNER/firstfault@v0.1.0
        with:
          mode: fetch
          reserve: 50
      # This step fails if a failure is new.
      - run: firstfault why "$RUN_URL" --format markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          GH_TOKEN: ${{ github.token }}
          RUN_URL: ${{ github.event.workflow_run.html_url }}
