# shellcheck shell=bash disable=SC2154
# What each optimisation gains: RADV's statistics with it, over those without. Arguments: kernel-bench's files.

build "$build_directory" kernel-bench
(($# > 0)) || set -- "$root/shaders/kernels"
for driver in ${PTX2SPV_DRIVER:-radv-gfx1030 radv-gfx1100 radv-gfx1201}; do
    "$root/tools/with-driver" "$driver" "$build_directory/tests/kernel-bench" passes "$@"
done
