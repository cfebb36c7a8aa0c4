#!/usr/bin/env bash
# Runs the support suite on a live local model: records the good prompt, then checks the edited one.
# With the argument "recordings", it makes the demo's recorded replies and history anew instead.
set -euo pipefail
cd "$(dirname "$0")/../.."
make --silent local-model

name=SmolLM2-360M-Instruct
port=$(.venv/bin/python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
PATH=$PWD/.tools/bin:$PATH llama-server --model ".tools/$name.gguf" --host 127.0.0.1 --port "$port" \
  --parallel 2 --ctx-size 4096 > .tools/llama-server.log 2>&1 &
server=$!
trap 'kill "$server"' EXIT
until curl --silent --fail --output /dev/null "http://127.0.0.1:$port/health"; do
  kill -0 "$server" || { cat .tools/llama-server.log; exit 2; }
  sleep 1
done
export OPENAI_BASE_URL=http://127.0.0.1:$port/v1

gate() { .venv/bin/gate "$@" --config examples/local-model/gate.yml; }
edited=(--set target.system_prompt=../../benchmarks/support/prompts/system-edited.md)

if [ "${1:-}" = recordings ]; then
  gate run --trials 10 --out .gate/good
  gate run --trials 10 --out .gate/edited "${edited[@]}"
  .venv/bin/python examples/local-model/keep_replies.py "$name" .gate/good .gate/edited \
    > benchmarks/support/replies.jsonl
  rm -r history
  .venv/bin/gate record
else
  gate record "$@"
  gate check "${edited[@]}" "$@"
fi
