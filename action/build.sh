#!/usr/bin/env bash
# Builds the Action's own source into the place where prepare.sh would have put a release.
set -euo pipefail
# shellcheck source=action/common.sh
source "${BASH_SOURCE[0]%/*}/common.sh"

command -v cargo >/dev/null || fail "no release fits this runner and it has no cargo; install Rust in an earlier step"

# In the workspace, the project's own toolchain file and cargo settings would apply.
cd "$checkout"
cargo install --locked --force --path . --root "$work" --target-dir "$work/target"
