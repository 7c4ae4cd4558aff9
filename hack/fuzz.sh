#!/usr/bin/env bash
# Runs every fuzz target at once, with one worker each: hack/fuzz.sh [DURATION [PATTERN]].
# A failing input is written to the package's testdata/fuzz, where go test replays it.
set -euo pipefail
cd "$(dirname "$0")/.."

duration=${1:-10m} pattern=${2:-Fuzz}
module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Each line is FOLDER TARGET.
targets=$(grep -rEo --include='*_test.go' '^func Fuzz\w+' . | sed -E 's|/[^/]+:func | |' | grep -E "$pattern" | sort)

# go test -fuzz would instrument, and so compile again, all of Kubernetes'
# libraries. Only berth's own branches need to guide the fuzzer.
# shellcheck disable=SC2046 # one argument for each folder
go test -c -vet=off -o "$work/" -gcflags="$module/...=-d=libfuzzer" $(cut -d' ' -f1 <<<"$targets" | uniq)

names=() pids=()
while read -r folder target; do
	name=${folder##*/}.$target
	(cd "$folder" && exec "$work/${folder##*/}.test" -test.run='^$' -test.fuzz="^$target\$" \
		-test.fuzztime="$duration" -test.fuzzminimizetime=20x -test.parallel=1 \
		-test.fuzzcachedir="$(go env GOCACHE)/fuzz/$module/$folder") >"$work/$name.log" 2>&1 &
	names+=("$name") pids+=($!)
done <<<"$targets"

# Go's fuzzer sometimes reports the end of its own time as a failure, with no input.
only_ran_out() { [[ $(tail -n 2 "$1") == $'    context deadline exceeded\nFAIL' ]] && ! grep -q 'Failing input' "$1"; }

status=0
for i in "${!pids[@]}"; do
	log=$work/${names[i]}.log
	if wait "${pids[i]}" || only_ran_out "$log"; then
		echo "ok   ${names[i]} $(grep '^fuzz: elapsed' "$log" | tail -n 1)"
	else
		echo "FAIL ${names[i]}"
		grep '^fuzz: elapsed' "$log" | tail -n 1 || true
		grep -v '^fuzz: elapsed' "$log" | tail -n 60
		status=1
	fi
done
exit $status
