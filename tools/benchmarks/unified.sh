# shellcheck shell=bash disable=SC2154
# What a kernel executes on the virtual Radeon with one address space, as a ratio to the same kernel with the device's
# own addresses. Arguments: kernel-bench's options and files.

build "$build_directory" kernel-bench
(($# > 0)) || set -- "$root/shaders/kernels"
on_radeon unified "$@"
