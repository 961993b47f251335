#!/bin/sh
# Installs the Python peers in .venv-bench, and names the R peers that are missing.
set -eu
cd "$(dirname "$0")"

# The peers have no builds for the product's Python version, so they run on the one in benchmarks/.python-version.
peer_python=${PEER_PYTHON:-python$(cat .python-version)}
"$peer_python" --version >/dev/null 2>&1 ||
    { echo "The peers need $peer_python. Install it, or set PEER_PYTHON to its path." >&2; exit 1; }
venv=$(dirname "$PWD")/.venv-bench
[ "$("$venv/bin/python" --version 2>&1)" = "$("$peer_python" --version)" ] || "$peer_python" -m venv --clear "$venv"
"$venv/bin/python" -m pip install --quiet --requirement requirements.txt

for pair in jsonlite:r-cran-jsonlite pROC:r-cran-proc survival:r-cran-survival \
    riskRegression:r-cran-riskregression MALDIquant:r-cran-maldiquant multtest:r-bioc-multtest; do
    Rscript -e "library(${pair%:*})" >/dev/null 2>&1 ||
        echo "R's ${pair%:*} is missing. On Debian: apt-get install ${pair#*:}"
done
[ -x /usr/bin/time ] || echo "GNU time is missing. On Debian: apt-get install time"
