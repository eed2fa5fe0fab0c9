# shellcheck shell=bash
# What the Action's scripts share. They keep to bash 3.2, which is what macOS has.

work="$RUNNER_TEMP/firstfault"
mkdir -p "$work"

output() {
  printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"
}

fail() {
  echo "::error title=firstfault::$1"
  exit 2
}
