# Turns preprocessed C declarations into C++ statements that print each constant, and the layout of each type.
# Members named "unused" or "reserved" stand for several of NVIDIA's.
BEGIN { RS = ";" }

function last_word(text) {
    sub(/ *(\[.*)?$/, "", text)
    sub(/.*[^A-Za-z0-9_]/, "", text)
    return text
}

{ gsub(/[ \t\n]+/, " ") }

/^ ?enum \{/ {
    count = split($0, items, ",")
    for (i = 1; i <= count; i++)
        if (sub(/ = .*/, "", items[i]))
            print "CONSTANT(" last_word(items[i]) ")"
    next
}

/^ ?typedef / && !/[{(]/ {
    count = split($0, items, ",")
    for (i = 1; i <= count; i++)
        print "TYPE(" last_word(items[i]) ")"
    next
}

{
    for (opened = gsub(/\{/, ""); opened > 0; opened--)
        starts[++depth] = members + 1
    if (!depth)
        next
    if (!/\}/) {
        count = split($0, items, ",")
        for (i = 1; i <= count; i++)
            if (last_word(items[i]) !~ /^(unused|reserved)$/)
                paths[++members] = last_word(items[i])
        next
    }
    for (i = starts[depth--]; i <= members; i++) {
        if (depth && last_word($0) != "")
            paths[i] = last_word($0) "." paths[i]
        else if (!depth)
            print "MEMBER(" last_word($0) ", " paths[i] ")"
    }
    if (!depth) {
        print "TYPE(" last_word($0) ")"
        members = 0
    }
}
