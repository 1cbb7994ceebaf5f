#!/usr/bin/env bash
# usage: hashes.sh PTX2SPV
# The kernel tests translate to the recorded bytes, with any compiler and on any machine. So a change in the output is
# always one that its author knows of. A test that is not recorded yet is left out.
set -euo pipefail
export PTX2SPV=$1
unset PTX2SPV_VERIFY_PASSES
cd "$(dirname "$0")/../.."
recorded=tests/compiler/hashes.txt
mapfile -t files < <(cut -d ' ' -f 1 "$recorded")
tools/hash-modules "${files[@]}" | diff "$recorded" - || {
    echo "If these modules were meant to change, run: tools/hash-modules > $recorded"
    exit 1
}
