name: cache/save
description: Stands in for actions/cache/save, with the inputs that the Action and its examples use
inputs:
  path: {}
  key: {}
runs: { using: node24, main: main.js }
