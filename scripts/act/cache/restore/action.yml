name: cache/restore
description: Stands in for actions/cache/restore, with the inputs that the Action and its examples use
inputs:
  path: {}
  key: {}
  restore-keys: {}
runs: { using: node24, main: main.js }
