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
  contents: read

concurrency: firstfault

# On Windows, this is the bash of Git for Windows.
defaults:
  run:
    shell: bash

# A cache is shared only between runners whose paths are the same, so the GPU's runner gets and gives files.
jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/firstfault@v0.1.0

  confirm:
    needs: report
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 60
    steps:
      - uses: OWNER/firstfault@v0.1.0
        with:
          mode: install
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: firstfault-report
      - run: firstfault probe confirm report.json --family="$FAMILY" --fill-device --format json -o answer.json
        env:
          FAMILY: ${{ inputs.family }}
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: firstfault-answer
          path: answer.json

  keep:
    needs: confirm
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/firstfault@v0.1.0
        id: firstfault
        with:
          mode: fetch
          save-cache: false
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: firstfault-answer
      - run: firstfault probe import answer.json
      # The next daily report restores this entry, and shows the answer.
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ steps.firstfault.outputs.store }}
          key: ${{ steps.firstfault.outputs.cache-key }}
