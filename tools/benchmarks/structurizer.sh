# shellcheck shell=bash disable=SC2154
# tools/bench structurizer [FAMILY...]: how translation scales with the graph, and the structurizer beside LLVM's passes.

build "$build_directory" structurizer-benchmark
benchmark=$build_directory/tests/structurizer-benchmark
llvm_passes=lower-switch,mergereturn,fix-irreducible,unify-loop-exits,structurizecfg,reg2mem
llvm_limit=10 # seconds
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
sizes=(1000 10000 100000)
families=("$@")
(($# > 0)) || mapfile -t families < <("$benchmark" families)

# fastest COMMAND...: runs it three times, and prints the line that starts with the least number.
fastest() {
    { "$@" && "$@" && "$@"; } | sort -g | sed -n 1p
}

echo "PTX to SPIR-V at -O2, without validation, in a new process. Each factor is over a tenth of the blocks."
printf '%-12s %8s %10s %7s %9s %7s %11s\n' family blocks ms factor MiB factor 'blocks out'
for family in "${families[@]}"; do
    for blocks in "${sizes[@]}"; do
        "$benchmark" ptx "$family" "$blocks" >"$scratch/$blocks.ptx"
    done
    # The sizes take turns, so that a slow spell of the machine falls on all. Each keeps its fastest run.
    for _ in 1 2 3; do
        for blocks in "${sizes[@]}"; do
            echo "$blocks $("$benchmark" translate "$scratch/$blocks.ptx")"
        done
    done | sort -k1,1n -k2,2g | sort -sun -k1,1 | awk -v family="$family" '
        function factor(now, before) { return before ? sprintf("%.1fx", now / before) : "" }
        { printf "%-12s %8d %10.1f %7s %9.1f %7s %10.2fx\n", family, $1, $2, factor($2, time), $3 / 1024,
                 factor($3, memory), $4 / $1; time = $2; memory = $3 }'
done

# opt_milliseconds PASSES: processor time, with the reading of the file.
opt_milliseconds() {
    local TIMEFORMAT='%U %S'
    { time timeout "$llvm_limit" opt-22 -disable-verify -disable-output -passes="$1" "$scratch/graph.ll" ||
        (($? == 124)); } 2>&1 | awk '{ print ($1 + $2) * 1000 }'
}

have opt-22 || (install_packages llvm-22) || true
if ! have opt-22; then
    say "skipped: the comparison with LLVM needs opt-22, from Debian's llvm-22"
    return
fi
echo
echo "1,000 blocks of SPIR-V, read, structurized and written, beside LLVM's passes alone: $llvm_passes."
echo "LLVM is stopped after $llvm_limit s, and then counts as having taken that long."
printf '%-12s %9s %9s %9s %11s\n' family 'ms' 'LLVM ms' faster 'blocks out'
for family in "${families[@]}"; do
    "$benchmark" spv "$family" 1000 >"$scratch/graph.spv"
    "$benchmark" ll "$family" 1000 >"$scratch/graph.ll"
    echo "$family $("$benchmark" structurize "$scratch/graph.spv") $(opt_milliseconds "$llvm_passes")" \
        "$(fastest opt_milliseconds no-op-module)"
done | awk '
    { llvm = $5 - $6; logarithms += log(llvm / $2)
      printf "%-12s %9.2f %9.0f %8.0fx %10.2fx\n", $1, $2, llvm, llvm / $2, $4 / 1000 }
    END { printf "%-32s %8.0fx\n", "geometric mean", exp(logarithms / NR) }'
