# After a run of the workflow named CI fails: is each failure known, or new? It writes nothing to GitHub.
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
      # This step fails if a failure is new.
      - uses: OWNER/firstfault@v0.1.0
        with:
          mode: why
          reserve: 50
