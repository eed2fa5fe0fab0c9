#!/usr/bin/env bash
# Fetches, prunes, writes the report and publishes it.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

# Adds an option to the command in `args`, once for each line of its value that is not blank.
option() {
  local line
  while read -r line; do
    line="${line%$'\r'}"
    if [[ -n $line ]]; then args+=("$1=$line"); fi
  done <<<"$2"
}

[[ $INPUT_MODE == report || $INPUT_MODE == fetch ]] || fail "the input mode must be report or fetch"
[[ $INPUT_ISSUE == true || $INPUT_ISSUE == false ]] || fail "the input issue must be true or false"

# The runner's GITHUB_API_URL says which of the two applies.
export GH_TOKEN="$INPUT_TOKEN" GH_ENTERPRISE_TOKEN="$INPUT_TOKEN"
if [[ -n $INPUT_CONFIG ]]; then
  export FIRSTFAULT_CONFIG="$INPUT_CONFIG"
  echo "FIRSTFAULT_CONFIG=$INPUT_CONFIG" >>"$GITHUB_ENV"
fi
echo "FIRSTFAULT_STORE=$FIRSTFAULT_STORE" >>"$GITHUB_ENV"
dirname "$BINARY" >>"$GITHUB_PATH"

args=(fetch)
option --since "$INPUT_SINCE"
option --workflow "$INPUT_WORKFLOW"
option --branch "$INPUT_BRANCH"
option --green "$INPUT_GREEN"
option --reserve "$INPUT_RESERVE"
"$BINARY" "${args[@]}" -- "$INPUT_REPOSITORY"

# A fetch that finds the quota used up is no error, but on a first run it leaves no store to report on.
if [[ -z $(ls -A "$FIRSTFAULT_STORE" 2>/dev/null) ]]; then
  echo "::warning title=firstfault::The API's quota is used up, so nothing was fetched. The next run will try again."
  output partial true
  exit 0
fi

args=(prune)
option --max-size "$INPUT_MAX_SIZE"
option --forget "$INPUT_FORGET"
if ((${#args[@]} > 1)); then "$BINARY" "${args[@]}"; fi

[[ $INPUT_MODE == report ]] || exit 0

for format in json html; do
  args=(report --format "$format" --output "$work/report.$format")
  option --since "$INPUT_SINCE"
  "$BINARY" "${args[@]}"
  output "$format" "$work/report.$format"
done

args=(publish)
option --since "$INPUT_SINCE"
option --fail-on "${INPUT_FAIL_ON// /}"
if [[ $INPUT_ISSUE == true ]]; then
  args+=(--issue)
  option --title "$INPUT_ISSUE_TITLE"
  option --label "$INPUT_ISSUE_LABEL"
fi
"$BINARY" "${args[@]}"
