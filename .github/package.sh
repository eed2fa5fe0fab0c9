#!/usr/bin/env bash
# Makes one platform's release files: the bare binary, which the Action installs, the same under the name that
# `gh extension install` looks for, and an archive for people and cargo-binstall.
# Usage, from the repository's root: package.sh BUILD_DIR TARGET OUTPUT_DIR
set -euo pipefail
built="$1" name="firstfault-$2" dist="$3"

suffix=
case "$2" in
  x86_64-unknown-linux-gnu) platform=linux-amd64 ;;
  aarch64-unknown-linux-gnu) platform=linux-arm64 ;;
  x86_64-apple-darwin) platform=darwin-amd64 ;;
  aarch64-apple-darwin) platform=darwin-arm64 ;;
  x86_64-pc-windows-msvc) platform=windows-amd64 suffix=.exe ;;
  *) echo "no release is made for $2" >&2 && exit 2 ;;
esac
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
cp "$firstfault" "$dist/gh-firstfault-$platform$suffix"
tar -czf "$dist/$name.tar.gz" -C "$stage" "$name"
