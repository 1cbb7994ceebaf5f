# shellcheck shell=bash disable=SC2154
# Executed instructions and modelled cycles on the virtual Radeon, as ratios to those of the GLSL twins. Arguments:
# kernel-bench's options and files.

build "$build_directory" kernel-bench
(($# > 0)) || set -- "$root/shaders/kernels"
on_radeon counts "$@"
