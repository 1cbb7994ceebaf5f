#!/usr/bin/env bash
# Branches that nest 60 deep give the right result on the first Vulkan device. 90 deep they give that too, or are
# refused with the cause. Thread t enters t + 1 levels, and counts each as it enters and as it leaves.
set -euo pipefail
program=${PTX2SPV:-$(dirname "$0")/../../build/bin/ptx2spv}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# run DEPTH
run() {
    local level count='red.global.add.u32 [%out], 1;'
    {
        echo '.version 7.0 .target sm_75 .address_size 64'
        echo '.visible .entry k(.param .u64 out) { .reg .pred %p; .reg .b32 %t; .reg .b64 %out;'
        echo 'ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %out, %t, 4, %out;'
        for ((level = 0; level < $1; level++)); do
            echo "setp.lt.u32 %p, %t, $level; @%p bra L$level; $count"
        done
        for ((level = $1 - 1; level >= 0; level--)); do
            echo "$count L$level:"
        done
        echo 'ret; }'
    } >"$scratch/nest.ptx"
    "$program" run "$scratch/nest.ptx" --grid 1 --block "$1" "out:$scratch/out:$((4 * $1))" 2>"$scratch/errors"
}

# check DEPTH
check() {
    diff <(od -An -v -tu4 -w4 "$scratch/out" | tr -d ' ') <(seq 2 2 $((2 * $1)))
}

run 60
check 60
if run 90; then
    check 90
else
    grep 'nest more than' "$scratch/errors"
fi
