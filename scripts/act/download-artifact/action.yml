name: download-artifact
description: Stands in for actions/download-artifact, with the inputs that the Action and its examples use
inputs:
  name: {}
runs: { using: node24, main: main.js }
