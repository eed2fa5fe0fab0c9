#!/usr/bin/env bash
# Does what the mode asks: judges one change, or fetches, prunes and reports.
set -euo pipefail
# shellcheck source=action/common.sh
source "${BASH_SOURCE[0]%/*}/common.sh"

# Adds an option to the command in `args`, once for each line of its value that is not blank.
option() {
  local line
  while read -r line; do
    line="${line%$'\r'}"
    if [[ -n $line ]]; then args+=("$1=$line"); fi
  done <<<"$2"
}

# Adds a flag to the command in `args` if its input is true.
flag() {
  [[ $2 == true || $2 == false ]] || fail "the input ${1#--} must be true or false"
  if [[ $2 == true ]]; then args+=("$1"); fi
}

# Runs the command in `args` into the job's summary. Its status 1 is an answer, which `cleared` passes on.
summarise() {
  local status=0
  "$BINARY" "${args[@]}" --format markdown "$@" >>"$GITHUB_STEP_SUMMARY" || status=$?
  ((status < 2)) || exit "$status"
  output cleared "$( ((status == 0)) && echo true || echo false)"
  return "$status"
}

[[ $INPUT_MODE =~ ^(report|fetch|install|why|rerun|quarantine)$ ]] ||
  fail "the input mode must be report or fetch, or else install, why, rerun or quarantine"
[[ $INPUT_ISSUE == true || $INPUT_ISSUE == false ]] || fail "the input issue must be true or false"

# The runner's GITHUB_API_URL says which of the two applies.
export GH_TOKEN="$INPUT_TOKEN" GH_ENTERPRISE_TOKEN="$INPUT_TOKEN"
if [[ -n $INPUT_CONFIG ]]; then
  export FIRSTFAULT_CONFIG="$INPUT_CONFIG"
  echo "FIRSTFAULT_CONFIG=$INPUT_CONFIG" >>"$GITHUB_ENV"
fi
echo "FIRSTFAULT_STORE=$FIRSTFAULT_STORE" >>"$GITHUB_ENV"
dirname "$BINARY" >>"$GITHUB_PATH"
[[ $INPUT_MODE != install ]] || exit 0

if [[ $INPUT_MODE == why || $INPUT_MODE == rerun ]]; then
  [[ -n $INPUT_LINK ]] || fail "the mode $INPUT_MODE needs the input link, unless workflow_run starts the workflow"
  args=("$INPUT_MODE")
  option --green "$INPUT_GREEN"
  option --reserve "$INPUT_RESERVE"
  flag --comment "$INPUT_COMMENT"
  flag --status "$INPUT_STATUS"
  if [[ $INPUT_MODE == rerun ]]; then
    flag --wait "$INPUT_WAIT"
    option --max-attempts "$INPUT_MAX_ATTEMPTS"
    option --budget "$INPUT_BUDGET"
  fi
  # Once the change itself is told, a red job here would only be a second alarm.
  summarise -- "$INPUT_LINK" || [[ $INPUT_COMMENT == true || $INPUT_STATUS == true ]]
  exit
fi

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

if [[ $INPUT_MODE == quarantine ]]; then
  args=(quarantine check)
  option --since "$INPUT_SINCE"
  summarise
fi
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
fi
if [[ -n $INPUT_FAMILY_ISSUES ]]; then
  option --family-issues "$INPUT_FAMILY_ISSUES"
  flag --mention "$INPUT_MENTION"
fi
if [[ $INPUT_ISSUE == true || -n $INPUT_FAMILY_ISSUES ]]; then option --label "$INPUT_ISSUE_LABEL"; fi
"$BINARY" "${args[@]}"
