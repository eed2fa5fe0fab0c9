#!/usr/bin/env bash
# Finds a binary or says that one must be built, names the caches, and says what this run may save.
set -euo pipefail
# shellcheck source=action/release.sh
source "${BASH_SOURCE[0]%/*}/release.sh"

# The name and the content of every file in a folder, but for build output.
sources() {
  local path
  for path in "$1"/*; do
    if [[ -f $path ]]; then
      echo "$path"
      cat "$path"
    elif [[ -d $path && $path != ./target ]]; then
      sources "$path"
    fi
  done
}

case "$INPUT_SAVE_CACHE/$GITHUB_EVENT_NAME" in
  # A stranger can start these, so GitHub lets them only read the cache.
  auto/workflow_run | auto/pull_request_target | auto/issue_comment | false/*) output saves false ;;
  auto/* | true/*) output saves true ;;
  *) fail "the input save-cache must be auto, true or false" ;;
esac

# upload-artifact takes any other host for an Enterprise Server, and fails there.
if [[ $GITHUB_SERVER_URL =~ ://(github\.com|[^/]+\.(ghe\.com|localhost))([:/]|$) ]]; then
  output uploads true
fi

if [[ -n $INPUT_BINARY ]]; then
  [[ -f $INPUT_BINARY && -x $INPUT_BINARY ]] || fail "the input binary must be the path of a program"
  binary="$(realpath "$INPUT_BINARY")"
elif ! download; then
  echo "No release binary fits, so firstfault comes from its source."
  digest="$(cd "$checkout" && sources . | sha256)"
  output build-key "firstfault-build-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-self-hosted}-$digest"
fi
output binary "$binary"

# A cache entry cannot be changed, so each run saves its own and restores the newest with the same prefix.
scope="$(printf '%s\0' "$INPUT_REPOSITORY" "$INPUT_WORKFLOW" "$INPUT_BRANCH" | sha256)"
output store "$work/store-${scope:0:12}"
output store-prefix "firstfault-store-1-${scope:0:12}-"
output store-key "firstfault-store-1-${scope:0:12}-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-$GITHUB_JOB"
