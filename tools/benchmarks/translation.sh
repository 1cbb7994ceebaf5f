# shellcheck shell=bash disable=SC2154
# Translation time, beside that of ptxas. Arguments: kernel-bench's options and files.

build "$build_directory" kernel-bench
(($# > 0)) || set -- "$root/shaders/kernels"
have ptxas || say "ptxas is not installed, so there is no baseline"
"$build_directory/tests/kernel-bench" translation "$@"
