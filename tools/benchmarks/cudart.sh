# shellcheck shell=bash disable=SC2154
# A launch through the drop-in libcudart, beside one through the project's own API, and allocating many blocks
# beside few.

build "$build_directory" cudart-bench allocation-bench
"$root/tools/with-driver" "${PTX2SPV_DRIVER:-lavapipe}" "$build_directory/tests/cudart-bench"
echo
"$root/tools/with-driver" "${PTX2SPV_DRIVER:-lavapipe}" "$build_directory/tests/allocation-bench"
