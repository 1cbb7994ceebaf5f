#!/usr/bin/env bash
# usage: hashes.sh PTX2SPV
# The kernel tests translate to the recorded bytes, with any compiler and on any machine. So a change in the output is
# always one that its author knows of.
set -euo pipefail
export PTX2SPV=$1
unset PTX2SPV_VERIFY_PASSES
cd "$(dirname "$0")/../.."
recorded=tests/compiler/hashes.txt
tools/hash-modules | diff "$recorded" - || {
    echo "If these modules are new or were meant to change, run: tools/hash-modules > $recorded"
    exit 1
}
