# shellcheck shell=bash disable=SC2154
# Instruction counts of the generated HIP, as ratios to those of the CUDA source compiled directly as HIP by the same
# clang. Arguments: files of shaders/kernels. PTX2SPV_PROCESSORS narrows the processors.
#
# These kernels make most of the difference:
#   box_filter, jacobi, kmeans, softmax
#                  The PTX compiler unrolled their loops.
#   kmeans         PTX's atom.add.f32 flushes subnormals, which takes a rarely used loop beside the hardware's sum.
#   binary_search  Its generic pointer is tested for its space, where the direct build has a flat load.
#   monte_carlo    The PTX has a short way for 64-bit divisions of small numbers, and LLVM adds its own.
#   stack_machine  Its array is in registers, where the direct build has it in scratch.

# As docs/hip.md gives them.
readonly our_options=(-Xclang -target-feature -Xclang -packed-fp32-ops -mllvm -amdgpu-prealloc-sgpr-spill-vgprs)

# assemble PROCESSOR CLANG_ARGUMENT...
assemble() {
    clang-22 -x hip --offload-arch="$1" --cuda-device-only -nogpuinc -nogpulib -mcode-object-version=5 -std=c++17 -O3 -w \
        -S -o - "${@:2}"
}

# Prints the instructions and the bytes of scratch of all the kernels in an assembly.
measure() {
    awk '/^\t(s|v|ds|global|flat|scratch|buffer)_/ && !/s_code_end/ { count++ }
         /\.amdhsa_private_segment_fixed_size/ { scratch += $2 }
         END { print count, scratch }'
}

# measure_kernels PROCESSOR SOURCE...: a line for each PTX, with our two numbers and then the direct build's.
measure_kernels() {
    local source name direct ptx file ours
    for source in "${@:2}"; do
        name=$(basename "$source" .cu)
        direct=$(assemble "$1" -include "$root/tests/benchmarks/cuda_as_hip.cuh" "$source" | measure)
        for ptx in "$build_directory/kernels/kernels/$name"/{clang,nvcc}.ptx; do
            [[ -f $ptx ]] || continue
            rm -f "$work"/*
            "$build_directory/bin/ptx2spv" "$ptx" --emit hip --target "$1" -o "$work/"
            ours=$(for file in "$work"/*.hip; do assemble "$1" "${our_options[@]}" "$file" || exit; done | measure)
            echo "$name $(basename "$ptx" .ptx) $ours $direct"
        done
    done
}

install_groups radeon
build "$build_directory" ptx2spv-cli compiled-kernels
(($# > 0)) || set -- "$root"/shaders/kernels/*.cu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for processor in ${PTX2SPV_PROCESSORS:-gfx1030 gfx1100 gfx1201 gfx90a gfx942}; do
    printf '%s\n\n| kernel | PTX from | instructions | direct | ratio | scratch | direct |\n' "$processor"
    echo '|---|---|---|---|---|---|---|'
    measure_kernels "$processor" "$@" | awk '
        { printf "| %s | %s | %d | %d | %.2f | %d | %d |\n", $1, $2, $3, $5, $3 / $5, $4, $6 }
        { logs[$2] += log($3 / $5); count[$2]++; spills += $4 && !$6 }
        END {
            print ""
            for (compiler in count)
                printf "Geometric mean for PTX from %s: %.3f\n", compiler, exp(logs[compiler] / count[compiler])
            printf "Kernels with scratch where the direct build has none: %d\n\n", spills
        }'
done
