#!/usr/bin/env bash
# usage: tests/cuda/settings.sh PTX2SPV SETTINGS_PROGRAM
# Each option of 'exec' has its effect on a program, and so does its variable. Bad values of either are named.

settings=$(realpath "$2")
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"
export PTX2SPV_BACKEND=interp CUDA_VISIBLE_DEVICES=1 PTX2SPV_CACHE=off

# says TEXT ARGUMENT...: runs 'exec' with those arguments, and finds the text in either output. '!TEXT' must be absent.
says() {
    "$program" exec "${@:2}" >output 2>&1 || true
    if [[ $1 == !* ]]; then
        [[ $(<output) != *"${1:1}"* && $(<output) == *result* ]] || complain "expected no '${1:1}' of '${*:2}' in: $(<output)"
    else
        [[ $(<output) == *"$1"* ]] || complain "expected '$1' of '${*:2}' in: $(<output)"
    fi
}

# changes BEFORE AFTER OPTION VARIABLE=VALUE [ARGUMENT...]
changes() {
    says "$1" "$settings" "${@:5}"
    says "$2" "$3" "$settings" "${@:5}"
    says "$2" env "$4" "$settings" "${@:5}"
}

# write_kernel FILE DECLARATIONS STATEMENTS: the statements leave the result in `word`.
write_kernel() {
    write_ptx "$1" "$2 .entry k(.param .u64 out) {
        .reg .pred p; .reg .b32 word; .reg .b64 at, wide; $3
        ld.param.u64 at, [out]; st.global.u32 [at], word; }"
}

changes "8.9 takes sm_86" "7.5 takes sm_75" --capability=7.5 PTX2SPV_CAPABILITY=7.5
says "12.0 takes sm_90" --capability 12.0 "$settings"
says "6.1 takes sm_75" --capability 6.1 "$settings"
PTX2SPV_CAPABILITY=7.5 says "8.0 takes sm_75" --capability 8.0 "$settings"

write_kernel large.ptx '.extern .func (.param .b64 block) malloc(.param .b64 size);' '
    mov.u32 word, %tid.x; setp.ne.u32 p, word, 0; @p ret;
    { .param .b64 size, block; st.param.b64 [size], 9000000; call (block), malloc, (size); ld.param.b64 wide, [block]; }
    setp.ne.u64 p, wide, 0; selp.u32 word, 1, 0, p;'
changes "result 0" "result 1" --heap=10000000 PTX2SPV_HEAP=0x1000000 large.ptx
RESET=1 says "result 1" --heap 10000000 "$settings" large.ptx
says "result 1" --heap 10000000 "$settings" large.ptx 4096
says "result 1" --heap 4096 "$settings" large.ptx 10000000
says "result 1" "$settings" large.ptx 10000000

write_kernel prints.ptx '.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
    .global .b8 text[3] = {46, 10};' '
    cvta.global.u64 wide, text; mov.u32 word, 0;
    { .param .b64 a, b; .param .b32 n; st.param.b64 [a], wide; st.param.b64 [b], 0; call (n), vprintf, (a, b); }'
changes "!was lost" "the buffer has 64 bytes" --printf-buffer=64 PTX2SPV_PRINTF_BUFFER=64 prints.ptx

write_kernel deep.ptx '.func descend(.param .b32 depth) {
    .local .b32 frame[64]; .reg .b32 n; .reg .pred p; ld.param.b32 n, [depth]; st.volatile.local.b32 [frame], n;
    setp.eq.u32 p, n, 0; @p ret; sub.u32 n, n, 1; { .param .b32 a; st.param.b32 [a], n; call descend, (a); }
    st.volatile.local.b32 [frame], n; }' '
    { .param .b32 a; st.param.b32 [a], 1000; call descend, (a); } mov.u32 word, 5;'
changes "overflowed" "result 5" --stack=400000 PTX2SPV_STACK=400000 deep.ptx

write_ptx part.ptx '.visible .global .u32 answer = 42;'
write_ptx other_part.ptx '.visible .global .u32 unused;'
write_kernel whole.ptx '.extern .global .u32 answer;' 'ld.global.u32 word, [answer];'
changes "'answer'" "result 42" --link=part.ptx PTX2SPV_LINK=other_part.ptx:part.ptx whole.ptx
says "result 42" --link part.ptx --link other_part.ptx env -C / "$settings" "$PWD/whole.ptx"
DIRECTORY=/ PTX2SPV_LINK=part.ptx says "result 42" "$settings" "$PWD/whole.ptx"

write_kernel plain.ptx "" '
    bar.sync 0; mov.u32 word, %tid.x; shfl.sync.idx.b32 word, word, 3, 31, -1; cvt.rn.f32.u32 word, word;
    div.rn.f32 word, 0f41400000, word; cvt.rni.u32.f32 word, word; ld.param.u64 at, [out];
    setp.eq.u32 p, word, 0; @p atom.global.inc.u32 word, [at], 9;'
changes "!remark" "remark: this takes a compare-and-swap loop" --remarks PTX2SPV_REMARKS=1 plain.ptx
export PTX2SPV_PRINT_PASSES=1
changes "After opt_barriers" "!After opt_barriers" --disable-pass=opt_barriers PTX2SPV_DISABLE_PASS=opt_barriers plain.ptx
changes "After opt_barriers" "!After opt_barriers" -O0 PTX2SPV_OPTIMIZE=0 plain.ptx
changes "builtin" "!builtin" --fast-math PTX2SPV_FAST_MATH=1 plain.ptx
unset PTX2SPV_PRINT_PASSES
write_kernel counted.ptx "" 'bar.arrive 1, 64; bar.sync 2, 32; mov.u32 word, 6;'
changes "result 6" "lockstep cannot run" --scheduling=lockstep PTX2SPV_SCHEDULING=lockstep counted.ptx
says "PTX2SPV_NO_VALIDATE=1" --no-validate env

for capability in 8 8. .9 8.10 1.3 13.0 sm_89 ""; do
    exits 2 "--capability takes X.Y from 2.0 to 12.9, not '$capability'" exec --capability "$capability" true
done
exits 2 "--scheduling takes auto (default), lockstep or independent, not 'fair'" exec --scheduling fair true
exits 2 "--heap takes a whole number up to 1073741824, not '2G'" exec --heap 2G true
exits 2 "--printf-buffer takes a whole number up to" exec --printf-buffer 2000000000 true
exits 2 "a stack may have at most" exec --stack 1000000 true
exits 2 "'lower_warps' is no optimisation" exec --disable-pass lower_warps true
exits 2 "--optimize takes" exec -O3 true
exits 2 "this command does not take '--block'" exec --block 32 true
exits 1 "cannot read 'missing.ptx'" exec --link missing.ptx true
echo garbage >bad.ptx
exits 1 "cannot read '.': Is a directory" exec --link . true
exits 1 "bad.ptx:1:1: error" exec --link part.ptx --link bad.ptx true
exits 1 "holds no CUDA device code" exec --link "$BASH" true
exits 1 "PTX2SPV_LINK: cannot read '.': Is a directory" exec env PTX2SPV_LINK=. "$settings"
exits 1 "bad.ptx:1:1: error" exec env PTX2SPV_LINK=bad.ptx "$settings"
for setting in BACKEND=metal CAPABILITY=89 SCHEDULING=fair OPTIMIZE=3 FAST_MATH=yes REMARKS=2 NO_VALIDATE=on STACK=1000000 \
    HEAP=-1 PRINTF_BUFFER=8M; do
    exits 1 "error: PTX2SPV_${setting%=*} takes" exec env "PTX2SPV_$setting" "$settings"
done
exits 1 "PTX2SPV_DISABLE_PASS: error: 'all' is no optimisation" exec env PTX2SPV_DISABLE_PASS=all "$settings"
exits 1 "PTX2SPV_LINK: cannot read 'missing.ptx'" exec env PTX2SPV_LINK=part.ptx:missing.ptx "$settings"
