# shellcheck shell=bash disable=SC2154
# What a vulkan1.2 module executes on the virtual Radeon with no float constant set, as a ratio to the same module with
# the constants that the runtime sets. Arguments: kernel-bench's options and files.

build "$build_directory" kernel-bench
(($# > 0)) || set -- "$root/shaders/kernels"
PTX2SPV_DRIVER=${PTX2SPV_DRIVER:-radeon-gfx1100} on_radeon careful "$@"
