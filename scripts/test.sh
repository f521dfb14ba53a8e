#!/usr/bin/env bash
# Runs `go test` with the arguments, and lists the tests that skipped with their reasons. With CI=true a skip fails.
set -euo pipefail
. scripts/lib.sh

race=-race
if [ "$(go env CGO_ENABLED)" != 1 ] && [ "${CI:-}" != true ]; then
	say "Testing without the race detector, which needs a C compiler"
	race=
fi

events=$(mktemp)
trap 'rm "$events"' EXIT
# `make lint` vets.
"$(find_gotestsum)" --format-hide-empty-pkg --jsonfile "$events" -- $race -vet=off -count=1 -timeout 20m "$@"

skipped=$(grep -c '"Action":"skip".*"Test":' "$events" || true)
if [ "$skipped" != 0 ] && [ "${CI:-}" = true ]; then
	die "$skipped tests skipped, and with CI=true none may"
fi
