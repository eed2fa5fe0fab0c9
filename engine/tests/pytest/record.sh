#!/usr/bin/env bash
# Records logs/ from real runs of suite/. Needs pytest with its xdist, run-parallel, rerunfailures, timeout,
# randomly, repeat, instafail, sugar and pretty plugins. Give the names of logs to record only those.
set -u
wanted=$*
here=$(cd "$(dirname "$0")" && pwd)
root=$(mktemp -d)
cp -r "$here/suite" "$root/tests"
echo 'import absent' >"$root/tests/test_unimportable.py"
cd "$root" || exit
prefixes=$(python3 -c 'import sys; print(sys.prefix, sys.base_prefix, sep="|")')

record() {
  [[ " ${wanted:-$1} " == *" $1 "* ]] || return
  local log="$here/logs/$1.log"
  local restyle=(-p no:pretty)
  [[ $1 == pretty* ]] && restyle=(-p no:sugar)
  shift
  CI=true python3 -m pytest -p no:cacheprovider "${restyle[@]}" "$@" 2>&1 |
    sed -E "s#$root#/src#g; s#pytest-of-[^/]*#pytest-of-user#; s#$prefixes#/python#g; /_pytest|pluggy|execnet|runpy/d" >"$log"
  local code=${PIPESTATUS[0]}
  printf '\n##[error]Process completed with exit code %s.\n' "$code" >>"$log"
}

mixed=(-p no:randomly tests/test_mixed.py)
for style in auto long short line native no; do record "verbose-$style" -v -rA "--tb=$style" "${mixed[@]}"; done
record verbose-unsummarised -v -rN "${mixed[@]}"
record letters -rA --tb=short "${mixed[@]}"
record letters-unsummarised -rN "${mixed[@]}"
record quiet -q -rA "${mixed[@]}"
record colour -v -rA --color=yes "${mixed[@]}"
record uncaptured -v -s -rA "${mixed[@]}"
record live-log -v -rA -o log_cli=true -o console_output_style=count "${mixed[@]}"
record xdist -v -rA -n1 "${mixed[@]}"
record xdist-letters -rA -n1 "${mixed[@]}"
record instafail -rA --instafail "${mixed[@]}"
record instafail-verbose -v -rA --instafail "${mixed[@]}"
record sugar -rA --force-sugar "${mixed[@]}"
record sugar-verbose -v -rA --force-sugar "${mixed[@]}"
record pretty -v "${mixed[@]}"
record pytester -v -s -p pytester tests/test_inner.py
record pytester-captured -v -rA -p pytester tests/test_inner.py
record repeat -v --count=2 -k mentions tests/test_mixed.py

plugins=(-p no:randomly --tb=short tests/test_plugins.py)
record plugins -v "${plugins[@]}"
record plugins-letters "${plugins[@]}"
record threads -v --parallel-threads=2 -k 'test_unsafe or test_threads' "${plugins[@]}"
record threads-letters --parallel-threads=2 -k 'test_unsafe or test_threads' "${plugins[@]}"
record collection --tb=short tests/test_unimportable.py

deaths=(-p no:randomly tests/test_deaths.py)
record segfault -v -k 'before or segfault' "${deaths[@]}"
record segfault-letters -k 'before or segfault' "${deaths[@]}"
record segfault-quiet -q -k 'before or segfault' "${deaths[@]}"
record segfault-xdist -v -n2 -k 'before or segfault' "${deaths[@]}"
record segfault-xdist-letters -n2 -k 'before or segfault' "${deaths[@]}"
record hang-thread -v --timeout=1 --timeout-method=thread -k 'before or hang' "${deaths[@]}"
record hang-signal -v --timeout=1 -k 'before or hang' "${deaths[@]}"
record exit -v -k 'before or test_exit' "${deaths[@]}"
rm -r "$root"
