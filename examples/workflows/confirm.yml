# Asks a GPU whether it agrees with a family's verdict. The probes use up its memory, so give them a runner of their own.
name: firstfault confirm

on:
  workflow_dispatch:
    inputs:
      family:
        description: The family's id, from the report
        required: true
      runner:
        description: The label of a GPU runner like those on which it happens
        required: true

permissions:
  actions: read
  checks: read

concurrency: firstfault

jobs:
  confirm:
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 60
    steps:
      - uses: OWNER/firstfault@v0.1.0
        id: firstfault
        with:
          mode: fetch
      - run: firstfault probe confirm -- "$FAMILY"
        env:
          FAMILY: ${{ inputs.family }}
      # The answer is now in the store. The daily report shows it if its runner can restore this cache entry.
      - uses: actions/cache/save@v5
        if: always() && steps.firstfault.outcome == 'success'
        with:
          path: ${{ steps.firstfault.outputs.store }}
          key: ${{ steps.firstfault.outputs.cache-key }}-confirmed
