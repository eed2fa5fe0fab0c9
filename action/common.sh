# shellcheck shell=bash
# What the Action's scripts share. They keep to bash 3.2, which is what macOS has.

# shellcheck disable=SC2034 # Only some of the scripts use it.
checkout="$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)"
work="$RUNNER_TEMP/firstfault"
mkdir -p "$work"

output() {
  printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"
}

fail() {
  echo "::error title=firstfault::$1"
  exit 2
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}
