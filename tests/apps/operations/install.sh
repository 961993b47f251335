#!/usr/bin/env bash
# Installs the last commit in a new environment and runs the demo: from a built `wheel`, a `git` URL, or both.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../../.." && pwd)
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$checkout" source
"$python" -m venv builder
builder/bin/python -m pip wheel --quiet --no-deps --wheel-dir dist ./source
rm -rf source

install_and_run() {
  "$python" -m venv "$1"
  "$1/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check "$2"
  mkdir "$1-run"
  (cd "$1-run" && "$work/$1/bin/python" -I "$checkout/tests/apps/operations/installed.py")
  echo "Installed from the $1: the demo runs."
}

declare -A sources=([wheel]=$(echo dist/studyvault-*.whl) [git]=git+file://$checkout)
(($#)) || set -- "${!sources[@]}"
pids=() status=0
for name; do
  install_and_run "$name" "${sources[$name]}" &
  pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid" || status=1; done
exit $status
