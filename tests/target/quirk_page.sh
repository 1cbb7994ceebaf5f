#!/usr/bin/env bash
# usage: quirk_page.sh QUIRK_TABLE
# The page of quirks is current, and each file that the table names exists.
set -euo pipefail
cd "$(dirname "$0")/../.."
"$1" page | diff docs/internals/quirks.md - || {
    echo "The page is out of date. Run: build/tests/quirk-table page > docs/internals/quirks.md"
    exit 1
}
"$1" tests | grep -oE '\b(src|shaders|tests)/[A-Za-z0-9_/.-]*[a-z]' | xargs ls >/dev/null
