#!/usr/bin/env bash
# usage: tests/cuda/programs.sh PTX2SPV NVCC PROGRAM_FOLDER
# What nvcc builds, as the INPUT of the command line and under 'exec'.

sources=$(realpath "$(dirname "$0")/programs")
nvcc=$2 built=$(realpath "$3")
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"

prints() {
    [[ $(<stdout) == *"$1"* ]] || complain "expected '$1' on standard output, found: $(<stdout)"
}

# An executable, an object and an archive, with PTX for -rdc.
cp "$built"/{linked.o,linked_part.o,linked_device.o} .
ar rc both.a linked.o linked_part.o
for input in "$built/linked" both.a; do
    succeeds check "$input"
    prints "2 of 2 kernels ok"
done
exits 1 "" check linked.o
prints "no module defines the function '_Z10add_offseti'"
succeeds run linked.o --link linked_part.o -k greet --grid 1 --block 1 --backend interp s32:1
prints "the answer is 41"
head -c 3000 linked.o >cut.o
exits 1 "cut.o is cut short or damaged" check cut.o
exits 1 "holds no CUDA device code" check "$BASH"

# Units that define the same kernel, in each kind of compression.
"$nvcc" -fatbin -compress-mode=speed -arch=compute_75 "$sources/linked_part.cu" -o speed.fatbin
"$nvcc" -c -gencode arch=compute_75,code=sm_75 -Xcompiler -fPIC "$sources/linked_part.cu" -o machine_code.o
cat speed.fatbin speed.fatbin >twice.fatbin
succeeds run twice.fatbin --grid 1 --block 2 --backend interp out:filled:8
has_bytes filled "28000000 29000000"
succeeds twice.fatbin -o modules/
holds test -f modules/_Z4fillPi.spv -a -f modules/_Z4fillPi-1.spv
ar rc several.a "$built/runtime.o" linked_part.o
succeeds several.a -k _Z4fill --emit json
prints _Z4fillPi
exits 1 "several kernels match" several.a -k l --emit json

# What cannot work is said beforehand.
echo 'int main(void) { return 7; }' >main.c
cc -c main.c
"$nvcc" -cudart shared main.o machine_code.o -o no_ptx --no-device-link
"$nvcc" -cudart static linked.o linked_part.o linked_device.o -o static --no-device-link
for command in check exec; do
    exits 1 "no PTX; rebuild it with '-gencode arch=compute_75,code=compute_75'" $command ./no_ptx
    exits 1 "link it with '-cudart shared' (in CMake, CUDA_RUNTIME_LIBRARY=Shared)" $command ./static
done
exits 1 "imports cudaIpcCloseMemHandle, which is not supported" check "$built/runtime.o" -O0 --no-validate

cc -shared main.c -o libcublas.so.13 -Wl,-soname,libcublas.so.13
cc -shared main.c -o libmiddle.so -Wl,--no-as-needed ./libcublas.so.13 -Wl,-rpath,"$PWD"
cc main.o -o indirect -Wl,--no-as-needed ./libmiddle.so
exits 1 "needs libcublas.so.13, one of NVIDIA's closed libraries" check libmiddle.so
exits 1 "needs libcublas.so.13, one of NVIDIA's closed libraries" exec -- ./indirect
exits 7 "" exec --no-check -- ./indirect

# The program gets its own options, and the settings.
exits 2 "missing operand 'PROGRAM'" exec
exits 1 "for one in this directory, write './indirect'" exec indirect
exits 3 "" exec sh -c 'exit 3'
PTX2SPV_CUDA_LOG=1 exits 0 " ms  kernel _Z5greeti, grid 1,1,1, block 1,1,1" exec --backend interp -- "$built/linked"
holds grep -q ' ms  cudaGraphInstantiate$' stderr
holds test "$(grep -c cuGraph stderr)" = 0
exits 100 "names no device" exec --device 99 -- "$built/linked"
exits 0 "failed the assertion \`depth > 0\`" exec --backend interp -- "$built/runtime"
holds test "$(grep -c 'cudaIpcCloseMemHandle is not supported' stderr)" = 1

# A library built with sanitizers needs a program that is, so the rest is left to the plain build.
if ldd "$built/linked" | grep -q libasan || nm "$built/linked" | grep -c __asan_init >/dev/null; then
    echo "skipped programs that nvcc links: the libraries are built with sanitizers"
    exit
fi
toolkit=$(dirname "$(realpath "$nvcc")")/..
"$nvcc" -cudart shared linked.o linked_part.o linked_device.o -o as_built --no-device-link \
    -Xlinker --disable-new-dtags,-rpath,"$toolkit/lib64:$toolkit/lib"
succeeds exec -- ./as_built
prints $'the answer is 42\nthe answer is 42'
"$nvcc" "$sources/compiled_late.cpp" -o compiled_late -cudart none --no-device-link -lnvrtc -L"$toolkit/lib64/stubs" \
    -L"$toolkit/lib/stubs" -lcuda -Xlinker -rpath,"$toolkit/lib64:$toolkit/lib"
for starter in "" env; do
    succeeds exec --backend interp $starter ./compiled_late
    prints "compiled late"
    holds test ! -s stderr
done
exits 100 "cuGetExportTable, which a static libcudart" exec --no-check -- sh -c './static || exit 100'
