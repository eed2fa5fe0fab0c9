#!/usr/bin/env bash
# Finds a binary or says that one must be built, and names the caches.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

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

target() {
  case "$RUNNER_OS-$RUNNER_ARCH" in
    Linux-X64) echo x86_64-unknown-linux-gnu ;;
    Linux-ARM64) echo aarch64-unknown-linux-gnu ;;
    macOS-X64) echo x86_64-apple-darwin ;;
    macOS-ARM64) echo aarch64-apple-darwin ;;
    Windows-X64) echo x86_64-pc-windows-msvc ;;
    *) return 1 ;;
  esac
}

# Installs the release that the workflow names, if there is one that is intact and runs here.
download() {
  [[ $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]] || return
  local asset release="$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF"
  asset="firstfault-$(target)$suffix" || return
  local file draft="$work/download"
  mkdir -p "$draft" "$work/bin"
  for file in SHA256SUMS "$asset"; do
    curl --fail --silent --show-error --location --retry 3 --max-time 300 \
      --output "$draft/$file" "$release/$file" || return
  done
  if [[ $(<"$draft/SHA256SUMS")$'\n' != *"$(sha256 <"$draft/$asset")  $asset"$'\n'* ]]; then
    echo "::warning title=firstfault::$asset does not match its checksum, so it is not used"
    return 1
  fi
  chmod +x "$draft/$asset" && "$draft/$asset" --version && mv "$draft/$asset" "$binary"
}

suffix=
[[ $RUNNER_OS == Windows ]] && suffix=.exe
binary="$work/bin/firstfault$suffix"

if [[ -n $INPUT_BINARY ]]; then
  [[ -f $INPUT_BINARY && -x $INPUT_BINARY ]] || fail "the input binary must be the path of a program"
  binary="$(realpath "$INPUT_BINARY")"
elif ! download; then
  echo "No release binary fits, so firstfault comes from its source."
  digest="$(cd "$GITHUB_ACTION_PATH" && sources . | sha256)"
  output build-key "firstfault-build-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-self-hosted}-$digest"
fi
output binary "$binary"

# A cache entry cannot be changed, so each run saves its own and restores the newest with the same prefix.
scope="$(printf '%s\0' "$INPUT_REPOSITORY" "$INPUT_WORKFLOW" "$INPUT_BRANCH" | sha256)"
output store "$work/store-${scope:0:12}"
output store-prefix "firstfault-store-1-${scope:0:12}-"
output store-key "firstfault-store-1-${scope:0:12}-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-$GITHUB_JOB"
