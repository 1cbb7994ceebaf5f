#!/usr/bin/env bash
# tools/check-layers passes on this tree, and fails on each kind of breach in a copy of it.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$root/tools/check-layers"

# refuses MESSAGE COMMAND: the command spoils a copy.
refuses() {
    rm -rf "${scratch:?}"/*
    cp -r "$root"/{src,spirv,docs} "$scratch"
    (cd "$scratch" && eval "$2")
    if "$root/tools/check-layers" "$scratch" 2>"$scratch/errors" || ! grep -qF "$1" "$scratch/errors"; then
        echo "after $2, expected the error '$1', and got: $(<"$scratch/errors")"
        exit 1
    fi
}

refuses "opt may not include compiler/" "echo '#include \"compiler/compile.h\"' >>src/opt/dead_code.c"
refuses "opt may not include lower/" "echo '#include <lower/passes.h>' >>src/opt/dead_code.c"
refuses "ir may not include ../" "echo '#include \"../opt/passes.h\"' >>src/ir/ir.c"
refuses "cli may not include ir/" "echo '#include \"ir/ir.h\"' >>src/cli/main.c"
refuses "the folder more has no row" "mkdir src/more && echo 'int x;' >src/more/x.c"
refuses "not in a row above it" "sed -i '/^| .cfg. /s/| .support. |/| \`ir\` |/' docs/internals/architecture.md"
refuses "never for the language" "echo 'pass->target->language' >>src/lower/grid.c"
