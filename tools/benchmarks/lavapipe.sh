# shellcheck shell=bash disable=SC2154
# Run time on lavapipe, beside the GLSL twins. Arguments: kernel-bench's options and files.

build "$build_directory" kernel-bench
(($# > 0)) || set -- "$root/shaders/kernels"
LP_NUM_THREADS=1 "$root/tools/with-driver" "${PTX2SPV_DRIVER:-lavapipe}" \
    "$build_directory/tests/kernel-bench" time --cpu-time "$@"
