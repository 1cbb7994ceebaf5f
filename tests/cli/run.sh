#!/usr/bin/env bash
# Running: each form of argument and of file, on Vulkan and on the interpreter.

# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

write_npy x.npy "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }" "$one_and_two"
write_npy tripled.npy "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }" '\x00\x00\x40\x40\x00\x00\xc0\x40'

for backend in vulkan interp; do
    run=(run kernels.ptx --backend "$backend" --grid 1)
    succeeds "${run[@]}" -k f32 --block 2 f32:3 in:x.bin out:y.bin:12
    has_bytes y.bin "00004040 0000c040 00000000"
    succeeds "${run[@]}" -k f32 --block 2,1,1 -O0 f32:3 in:x.npy 'out:y.npy:f32[1,2]'
    holds cmp y.npy tripled.npy
    succeeds "${run[@]}" -k echo --block 1 s8:-2 f16:-1.5 hex:0100000002000000 u64:0x1122334455667788 out:-:24
    has_bytes stdout "fe0000be 01000000 02000000 00000000 8877665544332211"

    # What the kernel printed comes out, and its files are left as they were.
    echo old >kept.bin
    exits 3 "kernels.ptx:64:5: error: " "${run[@]}" -k greet --block 1 out:kept.bin:4
    holds test "$(<stdout) $(<kept.bin)" = "hi old"
done

run=(run kernels.ptx --backend interp --grid 1 --block 1)
for pair in 65504=ff7b 5.96e-8=0100 2049=0068 2051=0268 0.99999=003c -0=0080 inf=007c; do
    succeeds "${run[@]}" -k echo u8:010 "f16:${pair%=*}" f64:0 s64:-9223372036854775808 out:y.bin:24
    has_bytes y.bin "0a00${pair#*=} 00000000 00000000 00000000 0000000000000080"
done

write_npy 'a:b.npy' "{'descr': '<f8', 'fortran_order': True, 'shape': (1,), }" '\0\0\0\0\0\0\xf0\x3f'
write_npy doubled.npy "{'descr': '<f8', 'fortran_order': True, 'shape': (1,), }" '\0\0\0\0\0\0\0\x40'
succeeds "${run[@]}" -k f64 f64:2 inout:a:b.npy:c:d.npy
holds cmp c:d.npy doubled.npy
succeeds "${run[@]}" -k f64 f64:2 inout:doubled.npy:raw.bin
succeeds "${run[@]}" -k f64 f64:2 inout:-:raw.bin < <(cat raw.bin)
has_bytes raw.bin 0000000000002040
succeeds "${run[@]}" -k f64 f64:1 inout:raw.bin:bytes.npy
holds grep -qa "{'descr': '|u1', 'fortran_order': False, 'shape': (8,), }" bytes.npy

succeeds devices
holds grep -q '^  warps: ' stdout
PTX2SPV_HIDE_FEATURES=shaderInt8,shaderFloat64 succeeds devices
holds grep -q '^  lacks, which some kernels need: shaderInt8' stdout
holds grep -q '^  f64: done in software' stdout
PTX2SPV_HIDE_FEATURES=shaderFloat64 exits 0 "f64 is done in software" \
    run kernels.ptx --grid 1 --block 1 -k f64 --remarks f64:0.5 inout:raw.bin:half.bin
has_bytes half.bin 0000000000001040
succeeds kernels.ptx -k f64 --software-f16 --emit json
holds grep -q shaderFloat64 stdout
succeeds kernels.ptx -k f64 --software-f64 --emit json
holds test "$(grep -c Float64 stdout)" = 0
succeeds kernels.ptx -k f32 --target device --emit json
holds test "$(grep -c '"target": "vulkan1' stdout)" = 0

# Only a cooperative launch has a workspace, and its grid must fit the device.
write_ptx workspace.ptx '.entry workspace() {
    .reg .pred p;
    .reg .u32 high, low;
    mov.u32 high, %envreg1;
    mov.u32 low, %envreg2;
    or.b32 low, low, high;
    setp.eq.u32 p, low, 0;
    @p trap;
}'
succeeds run workspace.ptx --backend interp --grid 24 --block 1 --cooperative
exits 2 "holds only 24 at once" run workspace.ptx --backend interp --grid 25 --block 1 --cooperative
exits 3 "trapped" run workspace.ptx --backend interp --grid 1 --block 1

# A second process finds the first one's translation, and so leaves the files as they are.
unset PTX2SPV_VERIFY_PASSES
for listing in cold warm; do
    PTX2SPV_CACHE=cache succeeds run kernels.ptx --grid 1 --block 1 -k f32 f32:2 in:x.bin out:y.bin:4
    has_bytes y.bin 00000040
    find cache -type f -printf '%p %i\n' >"$listing"
done
holds test "$(wc -l <cold)" -ge 2
holds cmp cold warm
