#!/usr/bin/env bash
# usage: memory_instructions.sh PTX2SPV radv|clang PROCESSOR KERNEL_TEST
# Reads AMD's machine code for what the virtual Radeon cannot show by running it: that a strong access of 8 or 16 bytes
# is one instruction with no lock, that fence.sc waits for the stores before it, and that a barrier waits for what
# another wave's fence then publishes.

with_driver=$(realpath "$(dirname "$0")/../../tools/with-driver")
litmus=$(realpath "$(dirname "$0")/../kernels/atomics/weak_store_buffering.ptx")
compiler=$2 processor=$3 kernel_test=$(realpath "$4")
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"

# keep_accesses: leaves in `assembly` the instructions of `listing` that access memory or wait for it.
keep_accesses() {
    grep -E '^\s+(global_|flat_|buffer_|ds_|s_wait|s_barrier)' listing >assembly
}

# on_radv COMMAND...: leaves in `listing` the last kernel that the command compiles. The runtime's probes come first.
on_radv() {
    RADV_DEBUG=asm,shaders PTX2SPV_CACHE=off "$with_driver" "radeon-$processor" "$@" >shaders 2>&1 ||
        complain "the kernel failed: $(tail -n 3 shaders)"
    tail -n "+$(grep -n '^disasm' shaders | tail -n 1 | cut -d: -f1)" shaders >listing
}

# compile STATEMENTS: fills `assembly`. Each thread has an address of its own in `at` and `in_shared`, and `anywhere` is
# one of the two. All threads share `start`.
compile() {
    cat >kernel.ptx <<END
.version 8.3 .target sm_89 .address_size 64
.entry kernel(.param .u64 words) {
    .shared .align 16 .b8 tile[4096];
    .reg .pred p; .reg .u32 sum, in_shared, w<4>; .reg .b64 start, at, anywhere, x, y; .reg .b128 both;
    ld.param.u64 start, [words]; mov.u32 sum, %tid.x; mad.wide.u32 at, sum, 16, start;
    mov.u32 in_shared, tile; mad.lo.u32 in_shared, sum, 16, in_shared;
    cvt.u64.u32 x, in_shared; cvta.shared.u64 x, x; setp.lt.u32 p, sum, 7; selp.b64 anywhere, x, at, p;
    $1
}
END
    if [[ $compiler == radv ]]; then
        on_radv "$program" run kernel.ptx --grid 1 --block 128 out:result:32768
    else
        "$program" kernel.ptx --backend hip --target "$processor" --block 128 --emit hip |
            clang-22 -x hip --cuda-device-only "--offload-arch=$processor" -nogpuinc -nogpulib -std=c++17 -O3 -S - -o listing
    fi
    keep_accesses
}

# finds COUNT PATTERN
finds() {
    [[ $(grep -cE "$2" assembly) == "$1" ]] || complain "expected $1 of '$2' in: $(<assembly)"
}

# copy_each ADDRESS SPACE: three loads and three stores of 16 bytes, and one each of 8.
copy_each() {
    compile "ld.volatile$2.v4.u32 {w0, w1, w2, w3}, [$1]; st.volatile$2.v4.u32 [$1 + 16], {w3, w2, w1, w0};
             ld.relaxed.gpu$2.v2.u64 {x, y}, [$1 + 32]; st.relaxed.gpu$2.v2.u64 [$1 + 48], {y, x};
             ld.acquire.gpu$2.b128 both, [$1 + 64]; st.release.gpu$2.b128 [$1 + 80], both;
             ld.volatile$2.v2.u32 {w0, w1}, [$1 + 96]; st.volatile$2.v2.u32 [$1 + 112], {w1, w0};"
}

# moves_whole INSTRUCTIONS
moves_whole() {
    finds 6 "$1_(b128|dwordx4) "
    finds 2 "$1_(b64|dwordx2) "
    finds 8 "$1"
}
global='global_(load|store)' shared='ds_(load|read|store|write)'

copy_each at .global
moves_whole "$global"
finds 0 'atomic|ds_'

# Mesa 26, which gfx1201 takes, splits loads from shared memory. tests/kernels/drivers/torn_shared.ptx tests its lock.
if [[ $compiler-$processor != radv-gfx1201 ]]; then
    copy_each in_shared .shared
    moves_whole "$shared"
fi
copy_each anywhere ""
moves_whole "$global"
[[ $compiler-$processor == radv-gfx1201 ]] || moves_whole "$shared"

# A compiler may shorten a load of which some words are unused, but must not split it.
statements=""
for address in at start; do
    for ((used = 1; used < 16; used++)); do
        statements+="ld.volatile.global.v4.u32 {w0, w1, w2, w3}, [$address + $((64 * used))];"
        statements+="ld.volatile.global.v2.u64 {x, y}, [$address + $((64 * used + 32))];"
        for ((word = 0; word < 4; word++)); do
            ((used >> word & 1)) && statements+="mad.lo.u32 sum, sum, sum, w$word;"
        done
        statements+="mov.b64 {w0, w1}, x; mov.b64 {w2, w3}, y;"
        for ((word = 0; word < 4; word++)); do
            ((used >> word & 1)) && statements+="mad.lo.u32 sum, sum, sum, w$word;"
        done
    done
done
compile "$statements st.global.u32 [at], sum;"
finds 60 _load_

# A store has completed once its counter is 0. gfx9 counts stores with loads.
wait_for_stores='s_wait_storecnt(_dscnt)? 0x0|s_waitcnt_vscnt null, 0x0'
[[ $processor != gfx9* ]] || wait_for_stores='s_waitcnt vmcnt\(0\)'
waits_before_load() {
    sed -i -n '/_store_/,/_load_/p' assembly
    holds grep -qE "$wait_for_stores" <(sed '/_load_/q' assembly)
}
for fence in fence.sc.gpu membar.gl membar.sys; do
    for order in relaxed.gpu weak; do
        compile "st.$order.global.u32 [at], 1; $fence; ld.$order.global.u32 sum, [at + 2048]; st.global.u32 [at + 4], sum;"
        waits_before_load
        finds 0 atomic
    done
done

# waits_before_barrier ACCESS INSTRUCTION WAIT. On gfx9, LLVM relies on the order of a compute unit's accesses instead.
waits_before_barrier() {
    compile "mov.u32 w0, 0; st.shared.u32 [in_shared], sum; $1; bar.sync 0; ld.shared.u32 w1, [tile + 400];
             @p fence.acq_rel.gpu; @p st.relaxed.gpu.global.u32 [start + 4096], w1; st.global.u32 [at + 8], w0;"
    holds grep -qE "$3" <(sed -n "/global_$2/,\$p" assembly | sed '/s_barrier/q')
}
if [[ $compiler-$processor != clang-gfx9* ]]; then
    waits_before_barrier "st.global.u32 [at], sum" store "$wait_for_stores"
    waits_before_barrier "ld.global.u32 w0, [at]" load 's_wait_loadcnt(_dscnt)? 0x0|vmcnt\(0\)'
fi

# A portable module cannot have RADV's own fence.
if [[ $compiler == radv ]]; then
    on_radv "$kernel_test" --in-process --no-layer --on portable "$litmus"
    keep_accesses
    waits_before_load
fi
