# shellcheck shell=bash disable=SC2154
# Launches and copies beside hand-written Vulkan, and loading one kernel from a large module with and without the cache.
# Arguments, for a module of your own: MODULE KERNEL BLOCK_THREADS.

build "$build_directory" runtime-benchmark
benchmark=$build_directory/tests/runtime-benchmark
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# 10 MB of kernels of 45 kB, the mean size of llama.cpp's.
write_module() {
    awk -v steps=45 -f "$root/tools/benchmarks/repeat-step.awk" | awk '
        NR <= 3 { print; next }
        { kernel = kernel $0 "\n" }
        END {
            for (i = 0; i * length(kernel) < 1e7; i++) {
                text = kernel
                sub(/long/, "kernel" i, text)
                printf "%s", text
            }
        }'
}

# load DRIVER MODULE KERNEL BLOCK_THREADS: in a new process. Mesa keeps its own cache beside ours.
load() {
    XDG_CACHE_HOME=$scratch/cache "$root/tools/with-driver" "$1" \
        env -u MESA_SHADER_CACHE_DISABLE -u PTX2SPV_CACHE "$benchmark" "${@:2}" 2> >(sed '/invalid pci bus info/d' >&2)
}

# compare_loading LABEL DRIVER ARGUMENT...
compare_loading() {
    local label=$1 cold half
    shift
    for _ in 1 2 3 4 5; do
        rm -rf "$scratch/cache"
        cold=$(load "$@")
        rm -r "$scratch/cache/ptx2spv"
        half=$(load "$@")
        echo "$cold $half $(load "$@")"
    done | awk -v label="$label" '
        { for (i = 1; i <= NF; i++) if (NR == 1 || $i < best[i]) best[i] = $i }
        END { printf "%-34s %8.1f %12.1f %8.1f %7.1f %12.1f\n", label, best[1], best[3], best[5], best[1] / best[5], best[6] }'
}

is_own_module=$(($# == 0))
if ((is_own_module)); then
    "$root/tools/with-driver" "${PTX2SPV_DRIVER:-lavapipe}" "$benchmark"
    write_module >"$scratch/module.ptx"
    set -- "$scratch/module.ptx" kernel100 128
    echo
fi

echo "One kernel of a module of $(($(wc -c <"$1") / 1000)) kB, from the module's text, in CPU ms."
printf '%-34s %8s %12s %8s %7s %12s\n' '' cold 'driver warm' warm ratio 'reading PTX'
compare_loading 'to a pipeline, RADV gfx1100' radv-gfx1100 "$@"
compare_loading 'to a pipeline, lavapipe' lavapipe "$@"
((!is_own_module)) || compare_loading 'to the first result, lavapipe' lavapipe "$@" launch
