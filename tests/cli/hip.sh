#!/usr/bin/env bash
# usage: hip.sh PTX2SPV WITH_DRIVER
# The command line's HIP side.

# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
with_driver=$2 clang=clang-22
export PTX2SPV_CACHE=off

write_ptx scale.ptx '.global .f32 factor = 3.0;
.entry scale(.param .u64 data) {
    .reg .u64 %data;
    .reg .f32 %x, %factor;
    ld.param.u64 %data, [data];
    ld.global.f32 %x, [%data];
    ld.global.f32 %factor, [factor];
    mul.f32 %x, %x, %factor;
    st.global.f32 [%data], %x;
}'

succeeds scale.ptx --emit hip
holds grep -q 'extern "C" __global__ .* void scale(' stdout
holds grep -q '^    u64 variables)' stdout
holds test "$(grep -c '#include' stdout)" = 0
succeeds scale.ptx --backend hip --block 8,4 -o both/
holds grep -q 'BLOCK_THREADS(32, 32) void scale' both/scale.hip
holds grep -q '"variables": 8' both/scale.json
succeeds check scale.ptx --backend hip
exits 2 "a translation for HIP has no SPIR-V" scale.ptx --backend hip --emit spv -o wrong
exits 2 "goes with --backend hip" scale.ptx --backend vulkan --emit hip

echo kept >kept
exits 2 "name it as the target" scale.ptx --emit hsaco -o kept
PTX2SPV_CLANG=absent exits 1 "cannot run 'absent'" scale.ptx --emit hsaco --target gfx1100 -o kept
PTX2SPV_CLANG=false exits 1 "false cannot compile the kernel for gfx1100" scale.ptx --emit hsaco --target gfx1100 -o kept
holds test "$(<kept)" = kept
PTX2SPV_CLANG=$clang succeeds scale.ptx --emit hsaco --target gfx942 -o first.hsaco
PTX2SPV_CLANG=$clang succeeds scale.ptx --emit hsaco --target gfx942 -o second.hsaco
holds grep -q 'scale\.kd' first.hsaco
holds cmp first.hsaco second.hsaco

run=(run scale.ptx --backend hip --grid 1 --block 1 inout:x.bin:y.bin)
if /sbin/ldconfig -p | grep 'lib\(amdhip64\|hiprtc\)\.so\.[67]' >/dev/null; then
    echo "skipped: what happens with no ROCm, as this machine has it"
else
    export ROCM_PATH=$PWD
    exits 3 "--backend vulkan" "${run[@]}"
    mkdir lib && echo broken >lib/libamdhip64.so.6
    exits 3 "lib/libamdhip64.so.6: file too short" "${run[@]}"
    PATH=$PWD exits 1 "needs hiprtc from ROCm 6 or later, or clang" scale.ptx --emit hsaco --target gfx1100 -o kept
    succeeds scale.ptx --emit hsaco --target gfx1030 -o found.hsaco
fi

LD_LIBRARY_PATH=$("$with_driver" radeon-gfx90a printenv LD_LIBRARY_PATH)
export LD_LIBRARY_PATH RADEON_PROCESSOR=gfx90a MOCK_HIP_DEVICES=2
HIP_VISIBLE_DEVICES='' exits 3 "ROCm finds no GPU (no device); the Vulkan back end" "${run[@]}"
succeeds "${run[@]}"
has_bytes y.bin "00004040 00000040"
# A code object from the cache needs no compiler.
unset PTX2SPV_VERIFY_PASSES
export PTX2SPV_CACHE=$PWD/cache PTX2SPV_CLANG=$PWD/compiler
ln -s "$(command -v "$clang")" compiler
succeeds "${run[@]}"
rm compiler
succeeds "${run[@]}"
PTX2SPV_CACHE=off exits 1 "cannot run" "${run[@]}"
succeeds devices --backend hip
holds grep -q '^1: virtual Radeon, emulated (gfx90a)' stdout
succeeds scale.ptx --backend hip --target device --device 1 --emit json
holds grep -q '"target": "virtual Radeon, emulated (gfx90a)"' stdout
