# shellcheck shell=bash disable=SC2154
# A wmma matrix product on gfx1100, as ratios to a GLSL twin that uses cooperative matrices. Arguments: kernel-bench's
# options.

if ! have micromamba || ! have nvcc; then
    echo "skipped: the kernel needs nvcc, and its twin a glslang from conda-forge, through micromamba"
    return
fi
# shellcheck source=tools/lib/drivers.sh
source "$root/tools/lib/drivers.sh"
install_glslang
build "$build_directory" kernel-bench

kernel=$root/tests/kernels/tensor/wmma_matmul.cu
compiled=$build_directory/tensor-benchmark
NVCC=nvcc HOST_CXX=c++ GLSLANG=$deps/glslang/bin/glslang "$root/tests/harness/compile-cuda" "$kernel" \
    "$compiled/tensor/wmma_matmul" "$root/shaders/twins/wmma_matmul.comp"
PTX2SPV_DRIVER=radv-gfx1100 on_radv statistics --compiled "$compiled" "$@" "$kernel"
PTX2SPV_DRIVER=radv-gfx1100 on_radv statistics --compiled "$compiled" --assembly "$kernel" |
    awk '/^### /{ form = $NF } /v_wmma/{ count[form]++ }
         END { printf "\nv_wmma instructions: %d with --fast-math, %d exact, %d in the twin\n",
                      count["fast-math"], count["exact"], count["twin"] }'
