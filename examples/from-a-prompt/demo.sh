#!/usr/bin/env bash
# From a prompt alone to a blocked change, in a scratch repository. Arguments go to each command.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "$0")"/{gate.yml,system.md,replies.jsonl} "$scratch"
cd "$scratch"
run() { gate "$@" 2> .log || { code=$?; [ $code = 1 ] || cat .log; return $code; }; }

echo "=== A prompt, and no cases"
cat system.md
printf '\n=== gate generate\n'
run generate "$@"
run record "$@" | tail -n 1
git init --quiet --initial-branch=main
git add gate.yml system.md replies.jsonl generated.yaml history
git -c user.name=gate -c user.email=gate@example.com commit --quiet --message "Add the gate"

printf '\n=== The fee goes from 6 to 16 dollars, and the gate fails the build\n'
prompt=$(< system.md)
echo "${prompt/\$6/\$16}" > system.md
code=0
run check --base main "$@" || code=$?
[ $code = 1 ]
