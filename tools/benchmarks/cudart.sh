# shellcheck shell=bash disable=SC2154
# A launch through the drop-in libcudart, beside one through the project's own API.

build "$build_directory" cudart-bench
"$root/tools/with-driver" "${PTX2SPV_DRIVER:-lavapipe}" "$build_directory/tests/cudart-bench"
