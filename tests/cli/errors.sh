#!/usr/bin/env bash
# Bad input, wrong usage and failing devices: each gets its message and its exit status, and changes no file.

# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

echo old >kept
run=(run kernels.ptx -k f32 --grid 1 --block 2)

# PTX that is cut short, at places all through its first kernel.
for size in 0 9 30 60 99 150 260 400 500; do
    head -c "$size" kernels.ptx >cut.ptx
    exits 1 "error: " cut.ptx -o kept
done
holds grep -q '^cut.ptx:[0-9]*:[0-9]*: error: ' stderr
holds grep -q '^ *^$' stderr
exits 1 "cut.ptx:" run cut.ptx --grid 1 --block 1
exits 1 "error: " x.bin -o kept
exits 1 "cannot read 'absent.ptx'" absent.ptx -o kept
exits 1 "cannot read '.'" . -o kept

exits 1 "absent" kernels.ptx -k absent -o kept
exits 1 "absent" run kernels.ptx -k absent --grid 1 --block 1
exits 1 "scale_f64" kernels.ptx -k scale -o kept

exits 2 "takes 3 arguments, not 2" "${run[@]}" f32:1 out:kept:8
holds grep -qx '  1: .f32 factor, 4 bytes' stderr
holds grep -qx '  3: .u64 out, 8 bytes' stderr
exits 2 "takes 3 arguments, not 4" "${run[@]}" f32:1 in:x.bin out:kept:8 u32:1
exits 2 "argument 1, 'f64:1', has 8 bytes" "${run[@]}" f64:1 in:x.bin out:kept:8
exits 2 "argument 2, 'u32:1', has 4 bytes" "${run[@]}" f32:1 u32:1 out:kept:8
holds grep -qx '  2: .u64 in, 8 bytes' stderr
for argument in 7 u32: u32:-1 u8:256 s8:128 s8:-129 u64:18446744073709551616 u32:1.5 f32:1,5 f32:1e39 f16:65520 \
    hex:123 hex:zz in: out:kept out::8 out:kept:-1 'out:kept:f32[2' 'out:kept:f33[2]' inout:x.bin \
    'out:kept:f64[4294967296,4294967296]'; do
    exits 2 "'$argument'" "${run[@]}" "$argument" in:x.bin out:kept:8
done
exits 1 "cannot read 'absent.bin'" "${run[@]}" f32:1 in:absent.bin out:kept:8

refuses_array() {
    write_npy bad.npy "{'descr': '$2', 'fortran_order': $3, 'shape': $4, }" "$one_and_two"
    exits 1 "$1" "${run[@]}" f32:1 in:bad.npy out:kept:8
}
refuses_array big-endian '>f4' False '(2,)'
refuses_array "Fortran order" '<f2' True '(2, 2)'
refuses_array "its length" '<f4' False '(3,)'
refuses_array "Python objects" '|O' False '(1,)'
refuses_array "no shape" '<f4' False 2
head -c 40 bad.npy >cut.npy
exits 1 "ends inside its header" "${run[@]}" f32:1 in:cut.npy out:kept:8
cp kernels.ptx text.npy
exits 1 "does not start as a NumPy file" "${run[@]}" f32:1 in:text.npy out:kept:8

exits 2 "missing operand"
exits 2 "unexpected operand 'x.bin'" kernels.ptx x.bin
exits 2 "unknown option '--frobnicate'" kernels.ptx --frobnicate
exits 2 "unknown option '-x'" kernels.ptx -x
exits 2 "does not take '--grid'" kernels.ptx --grid 1
exits 2 "a value must follow '--kernel'" kernels.ptx -k
exits 2 "--emit takes" kernels.ptx --emit exe
exits 2 "-O0 or -O2" kernels.ptx -O7
exits 2 "vulkan1.2" kernels.ptx --target metal
exits 2 "is also the input" kernels.ptx -k f32 -o ./kernels.ptx
exits 2 "needs --grid and --block" run kernels.ptx
for extent in 0 1,0 "1," 1,1,1,1 -1 2x2 4294967296; do
    exits 2 "--grid takes" "${run[@]}" --grid "$extent"
done
exits 2 "at most 1024 threads" "${run[@]}" --block 64,32 f32:1 in:x.bin out:kept:8


exits 1 "cannot write 'absent/y.spv'" kernels.ptx -k f32 -o absent/y.spv
exits 1 "cannot write '/dev/full'" kernels.ptx -k f32 -o /dev/full
exits 1 "cannot write 'absent/y'" "${run[@]}" --backend interp f32:1 out:kept:8 out:absent/y:8

exits 3 "kernels.ptx:18:5: error: " "${run[@]}" --backend interp f32:1 in:x.bin out:kept:4
exits 3 "there is no Vulkan device 99" "${run[@]}" --device 99 f32:1 in:x.bin out:kept:8
exits 3 "cannot allocate" "${run[@]}" f32:1 in:x.bin out:kept:0x7000000000000000
# Only a driver on the CPU turns a bad access into a signal; a GPU might be reset.
if "$program" devices | grep -q '^0: llvmpipe'; then
    exits 3 "bad access" "${run[@]}" f32:1 in:x.bin u64:4096
else
    echo "skipped a bad access on Vulkan: the device is not lavapipe"
fi

PTX2SPV_HIDE_FEATURES=shaderInt64 exits 3 shaderInt64 "${run[@]}" f32:1 in:x.bin out:kept:8
PTX2SPV_HIDE_FEATURES=shaderInt8 succeeds "${run[@]}" f32:1 in:x.bin out:y.bin:8
PTX2SPV_HIDE_FEATURES=bufferDeviceAddress exits 3 "lacks bufferDeviceAddress" "${run[@]}" f32:1 in:x.bin out:kept:8

export VK_DRIVER_FILES=$PWD/absent.json VK_ICD_FILENAMES=$PWD/absent.json
exits 3 "no Vulkan device" "${run[@]}" f32:1 in:x.bin out:kept:8
exits 3 "no Vulkan device" devices
exits 3 "no Vulkan device" kernels.ptx -k f32 --target device -o kept
succeeds kernels.ptx -k f32 -o y.spv
succeeds "${run[@]}" --backend interp f32:1 in:x.bin out:y.bin:8

holds test "$(<kept)" = old
holds test -z "$(find . -name '.ptx2spv-*')"

# A long body is read in batches, and a branch may lead into a later one.
steps=$(printf 'add.u32 x, x, 1;\n%.0s' {1..300})
long_kernel() {
    write_ptx long.ptx ".entry long(.param .u64 out) { .reg .u32 x; .reg .u64 p; mov.u32 x, 0;
        $1 $steps $2 $steps ld.param.u64 p, [out]; st.global.u32 [p], x; }"
}
long_kernel 'bra later;' '{ bra later; add.u32 x, x, 1; later: add.u32 x, x, 2; } later:'
succeeds run long.ptx --backend interp --grid 1 --block 1 out:sum:4
has_bytes sum 2c010000
long_kernel 'brx.idx x, list;' 'first: { bra later; add.u32 x, x, 1; later: } list: .branchtargets first;'
succeeds run long.ptx --backend interp --grid 1 --block 1 out:sum:4
has_bytes sum 2c010000
long_kernel 'bra later;' '{ later: }'
exits 1 "long.ptx:5:13: error: there is no label 'later' in scope" long.ptx -o long.spv
long_kernel 'bra later;' 'later: later:'
exits 1 "'later' is already defined" long.ptx -o long.spv
