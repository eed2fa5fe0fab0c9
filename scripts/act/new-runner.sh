# shellcheck shell=bash
# bash reads this before each step. act gives each job its own RUNNER_TEMP, and a cache entry is found by its path.
# Hosted runners all have one path, which is empty when a job starts. The GPU's runner is not one of them.
if [[ $GITHUB_JOB != confirm ]]; then export RUNNER_TEMP="$HOSTED_TEMP"; fi
if [[ ! -e $GITHUB_WORKSPACE.started ]]; then
  touch "$GITHUB_WORKSPACE.started"
  rm -rf "${HOSTED_TEMP:?}"
fi
