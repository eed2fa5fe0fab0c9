name: upload-artifact
description: Stands in for actions/upload-artifact, with the inputs that the Action and its examples use
inputs:
  name: {}
  path: {}
  overwrite: {}
runs: { using: node24, main: main.js }
