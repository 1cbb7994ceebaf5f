# Compares two logs of against.sh, the other build's and then ours. A row is one kernel in one case, with all its
# dispatches added up.

FNR == 1 { side++ }

$1 == "group" {
    group = $2
    if (side == 1)
        groups[++group_count] = group
}

# The runtime's probes are named "main".
/^kernel=/ && $1 != "kernel=main" {
    kernel = $0
    sub(/^kernel=/, "", kernel)
    sub(/(<| instructions=).*/, "", kernel)
    sub(/.*::/, "", kernel)
    match($0, / instructions=[0-9]+/)
    pending_kernel[++pending] = kernel
    pending_count[pending] = substr($0, RSTART + 14, RLENGTH - 14)
}

$1 == "ok" {
    name = $0
    sub(/^ok +(.*\/)?/, "", name)
    sub(/ +[0-9]+ results.*| vulkan O2/, "", name)
    for (i = 1; i <= pending; i++) {
        row = name " | " pending_kernel[i]
        if (!(row in group_of))
            rows[++row_count] = row
        group_of[row] = group
        executed[side, row] += pending_count[i]
    }
    pending = 0
}

function add(to, row, ratio) {
    logarithms[to] += log(ratio)
    members[to]++
    if (ratio > worst[to]) {
        worst[to] = ratio
        worst_row[to] = row
    }
}

function print_summary(of) {
    printf "| %s | %d | %.3f | %.3f | %s |\n", of, members[of], exp(logarithms[of] / members[of]), worst[of], worst_row[of]
}

END {
    print "| case | kernel | theirs | ours | ratio |\n|---|---|--:|--:|--:|"
    for (i = 1; i <= row_count; i++) {
        row = rows[i]
        if (!executed[1, row] || !executed[2, row]) {
            print "skipped " row ", which only one build has" > "/dev/stderr"
            continue
        }
        ratio = executed[2, row] / executed[1, row]
        printf "| %s | %d | %d | %.3f |\n", row, executed[1, row], executed[2, row], ratio
        add(group_of[row], row, ratio)
        add("all", row, ratio)
    }
    print "\n| group | rows | geometric mean | worst | its case | its kernel |\n|---|--:|--:|--:|---|---|"
    for (i = 1; i <= group_count; i++)
        print_summary(groups[i])
    if (group_count > 1)
        print_summary("all")
}
