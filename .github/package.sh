#!/usr/bin/env bash
# Makes one platform's release files: the bare binary, which the Action installs, and an archive for people.
# Usage, from the repository's root: package.sh BUILD_DIR TARGET OUTPUT_DIR
set -euo pipefail
built="$1" name="firstfault-$2" dist="$3"

suffix=
[[ $name == *windows* ]] && suffix=.exe
stage="$(mktemp -d)"
trap 'rm -rf "$stage"' EXIT
folder="$stage/$name"
mkdir -p "$folder/completions" "$dist"

cp "$built/firstfault$suffix" "$built/firstfault-probe$suffix" README.md LICENSE-* "$folder"
firstfault="$folder/firstfault$suffix"
(cd "$stage" && "$firstfault" demo --format json >/dev/null)

"$firstfault" man --dir "$folder/man"
"$firstfault" completions bash >"$folder/completions/firstfault.bash"
"$firstfault" completions zsh >"$folder/completions/_firstfault"
"$firstfault" completions fish >"$folder/completions/firstfault.fish"
"$firstfault" completions powershell >"$folder/completions/firstfault.ps1"

cp "$firstfault" "$dist/$name$suffix"
tar -czf "$dist/$name.tar.gz" -C "$stage" "$name"
