# shellcheck shell=bash disable=SC2154
# A wmma matrix product on the virtual Radeon, as ratios to a GLSL twin that uses cooperative matrices. Arguments:
# kernel-bench's options.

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
PTX2SPV_DRIVER=${PTX2SPV_DRIVER:-radeon-gfx1100 radeon-gfx1201} on_radeon counts --compiled "$compiled" "$@" "$kernel"
