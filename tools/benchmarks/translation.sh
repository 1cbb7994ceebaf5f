# shellcheck shell=bash disable=SC2154
# Translation time, beside that of ptxas and of RADV, and how time and memory grow. Arguments: kernel-bench's files.

build "$build_directory" kernel-bench structurizer-benchmark ptx2spv-cli
have ptxas || say "ptxas is not installed, so there is no baseline"

time_kernels() {
    # With no hardware RADV has no PCI address, and says so.
    RADV_DEBUG=nocache PTX2SPV_CACHE=off "$root/tools/with-driver" radv-gfx1100 \
        "$build_directory/tests/kernel-bench" translation "$@" 2>&1 | sed '/invalid pci bus info/d'
}

if (($# > 0)); then
    time_kernels "$@"
    return
fi
time_kernels "$root/shaders/kernels"
! have nvcc || time_kernels "$root/tests/kernels/libraries/cub_device.cu"

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
echo "One kernel of repeated steps, in a new process. The memory is the whole process's peak, from the command line."
printf '%12s %9s %7s %9s %12s\n' instructions ms factor MiB 'allowed MiB'
install_packages time
for steps in 50 500 5000; do
    awk -v steps="$steps" -f "$root/tools/benchmarks/repeat-step.awk" >"$scratch/long.ptx"
    for _ in 1 2 3; do
        "$build_directory/tests/structurizer-benchmark" translate "$scratch/long.ptx"
    done | sort -g | awk 'NR == 1 { printf "%s ", $1 }'
    printf '%s %s ' "$(grep -c ';' "$scratch/long.ptx")" "$(wc -c <"$scratch/long.ptx")"
    command time -f %M "$build_directory/bin/ptx2spv" "$scratch/long.ptx" --no-validate -o "$scratch/long.spv" 2>&1
done | awk '{ printf "%12d %9.1f %7s %9.1f %12.1f\n", $2, $1, time ? sprintf("%.1fx", $1 / time) : "", $4 / 1024,
              20 * $3 / 1048576 + 16; time = $1 }'
