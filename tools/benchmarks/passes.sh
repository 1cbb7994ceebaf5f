# shellcheck shell=bash disable=SC2154
# What each optimisation gains: the virtual Radeon's counts with it, over those without. Arguments: kernel-bench's
# files.

build "$build_directory" kernel-bench
(($# > 0)) || set -- "$root/shaders/kernels"
on_radeon passes "$@"
