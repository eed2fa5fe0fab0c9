# shellcheck shell=bash
# Downloads the release's binary that is made from the Action's own source.
# shellcheck source=action/common.sh
source "${BASH_SOURCE[0]%/*}/common.sh"

suffix=
[[ $RUNNER_OS == Windows ]] && suffix=.exe
binary="$work/bin/firstfault$suffix"
draft="$work/download"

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

# Usage: get TAG FILE
get() {
  local releases="${INPUT_RELEASES:-$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download}"
  curl --fail --silent --show-error --location --retry 3 --max-time 300 \
    --output "$draft/$2" "${releases%/}/$1/$2"
}

# The tag of the release that the workflow names, by that tag or by its commit.
release_tag() {
  local tag="$ACTION_REF"
  if [[ $ACTION_REF =~ ^[0-9a-f]{40}$ ]]; then
    # The commits after a release have its version too, so the release says which is its own.
    tag="v$(sed -n 's/^version = "\(.*\)"$/\1/p' "$checkout/Cargo.toml")"
    get "$tag" COMMIT && [[ $(<"$draft/COMMIT") == "$ACTION_REF" ]] || return
  fi
  [[ $tag =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]] && echo "$tag"
}

# Puts that release's binary at `binary`, if there is one that is intact and runs here.
download() {
  local asset tag
  mkdir -p "$draft" "$work/bin"
  asset="firstfault-$(target)$suffix" && tag="$(release_tag)" || return
  get "$tag" SHA256SUMS && get "$tag" "$asset" || return
  if [[ $(<"$draft/SHA256SUMS")$'\n' != *"$(sha256 <"$draft/$asset")  $asset"$'\n'* ]]; then
    echo "::warning title=firstfault::$asset does not match its checksum, so it is not used"
    return 1
  fi
  chmod +x "$draft/$asset" && "$draft/$asset" --version && mv "$draft/$asset" "$binary"
}
