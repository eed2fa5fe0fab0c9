#!/usr/bin/env bash
# Puts a release's binary on the path, or else a build that is not cached, and names a place for the store.
set -euo pipefail
# shellcheck source=action/release.sh
source "${BASH_SOURCE[0]%/*}/release.sh"

download || bash "$checkout/action/build.sh"
dirname "$binary" >>"$GITHUB_PATH"
echo "FIRSTFAULT_STORE=$work/store" >>"$GITHUB_ENV"
