#!/usr/bin/env bash
# usage: tests/cuda/declarations.sh INCLUDE_FOLDER...
# Compares the drop-in libraries' own declarations with a CUDA 12.9 or 13 toolkit's headers: every constant, the layout
# of every type, and the size of every parameter of every call. One program prints them all, and is built both ways.

set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
toolkit=("${@/#/-I}")
major=$(printf '#include <cuda.h>\nCUDA_VERSION' | cc -E -P "${toolkit[@]}" - | tail -n 1 | cut -c 1-2)
own=(-I"$root/src" -I"$root/include" -DCUDART_MAJOR="$major")

cc -E "${own[@]}" "$root/src/cuda/api/runtime_types.h" |
    awk '/^# [0-9]+ "/ { is_own = /cuda\/api/; next } is_own' |
    awk -f "$root/tests/cuda/declarations.awk" >"$work/facts"
for source in "$root"/src/cuda/{driver,runtime}/*.c; do
    cc -E -P "${own[@]}" "$source"
done | tr -s '\n ' ' ' | sed 's/__attribute__((unused))//g' |
    grep -oP 'visibility\("default"\)\)\) (CUresult|cudaError_t) \Kcu\w+ ?\((?!void\))[^()]*\)(?= ?\{)' |
    grep -v '_ptsz(' >"$work/calls"

# The headers hide a call's older versions, and rename others, with macros.
printf '#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>\n#include <cuda_runtime_api.h>\n' >"$work/nvidia.h"
cc -E -P "${toolkit[@]}" "$work/nvidia.h" | grep -oP '\bcu\w+(?= ?\()' | sort -u >"$work/declared"
sed 's/ \?(.*//' "$work/calls" | grep -Fxf "$work/declared" | sed 's/.*/CALL(&)/' >>"$work/facts"
{
    echo '#include "cuda/api/runtime_types.h"'
    sed 's/.*/int &;/' "$work/calls"
} >"$work/own.h"

cat >"$work/print.cpp" <<'END'
#include <cstddef>
#include <cstdio>
template <class Result, class... Parameters> void print_sizes(const char *name, Result (*)(Parameters...))
{
    std::printf("%s:", name);
    (std::printf(" %zu", sizeof(Parameters)), ...);
    std::puts("");
}
#define CONSTANT(name) std::printf(#name " = %d\n", (int)(name));
#define TYPE(name) std::printf(#name ": %zu, aligned to %zu\n", sizeof(name), alignof(name));
#define MEMBER(type, path) std::printf(#type "." #path ": %zu at %zu\n", sizeof(((type *)0)->path), offsetof(type, path));
#define CALL(name) print_sizes(#name, (decltype(&name))nullptr);
int main()
{
#include "facts"
}
END
c++ -w -std=c++17 "${own[@]}" -include "$work/own.h" "$work/print.cpp" -o "$work/own"
c++ -w -std=c++17 "${toolkit[@]}" -include "$work/nvidia.h" "$work/print.cpp" -o "$work/nvidia"
diff <("$work/own") <("$work/nvidia")
for kind in CONSTANT TYPE MEMBER CALL; do
    count=$(grep -c "^$kind" "$work/facts")
    echo "$kind: $count agree with CUDA $major"
    ((count > 50))
done
