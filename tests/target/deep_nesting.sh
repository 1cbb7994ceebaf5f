#!/usr/bin/env bash
# Loops that nest 20 deep give the right result on the first Vulkan device. 100 deep they give that too, or are refused
# with the cause. Each loop counts its turns, and has one. Thread 1 has two in the innermost.
set -euo pipefail
program=${PTX2SPV:-$(dirname "$0")/../../build/bin/ptx2spv}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# run DEPTH
run() {
    local level count='red.global.add.u32 [%out], 1;'
    {
        echo '.version 7.0 .target sm_75 .address_size 64'
        echo '.visible .entry k(.param .u64 out) { .reg .pred %p; .reg .b32 %t, %turns; .reg .b64 %out;'
        echo 'ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %out, %t, 4, %out;'
        for ((level = 0; level < $1; level++)); do
            echo "L$level: $count"
        done
        echo "mov.u32 %turns, %t; INNER: $count setp.ne.u32 %p, %turns, 0; sub.u32 %turns, %turns, 1; @%p bra INNER;"
        for ((level = $1 - 1; level >= 0; level--)); do
            echo "ld.global.u32 %turns, [%out]; setp.eq.u32 %p, %turns, $((1000 + level)); @%p bra L$level;"
        done
        echo 'ret; }'
    } >"$scratch/nest.ptx"
    "$program" run "$scratch/nest.ptx" --grid 1 --block 2 "out:$scratch/out:8" 2>"$scratch/errors"
}

# check DEPTH
check() {
    diff <(od -An -v -tu4 -w4 "$scratch/out" | tr -d ' ') <(seq $(($1 + 1)) $(($1 + 2)))
}

run 20
check 20
if run 100; then
    check 100
else
    grep 'nest more than' "$scratch/errors"
fi
