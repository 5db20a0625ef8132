#!/usr/bin/env bash
# Installs Heedmap into a new environment outside the checkout, and uses it there offline.
# The argument is anything that pip installs, such as git+file://$PWD. Without one, a wheel is built.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if [ $# = 0 ]; then
    "$root/.venv/bin/python" -m build --no-isolation --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }
    set -- dist/*.whl
fi
"${PYTHON:-python3}" -m venv env
env/bin/pip install --quiet --no-compile --constraint "$root/constraints.txt" "$1"

for name in core data models pages; do
    if [ -e env/lib/python*/site-packages/$name ]; then
        echo "$name has landed at the top of site-packages" >&2
        exit 1
    fi
done
export HEEDMAP_HOME=$scratch/home HF_HUB_OFFLINE=1
env/bin/heedmap --version
echo "Tonight we thank our troops and the kids of America." | env/bin/heedmap explain sotu-hwan -
cd "$root"
HEEDMAP_INSTALLED=$scratch/env/bin/python .venv/bin/python -m pytest -q tests/browser/test_explain.py -k pasted_markup
