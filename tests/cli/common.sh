# shellcheck shell=bash
# What the command line's tests share. Each takes the program's path, and works in an empty folder with kernels.ptx.

set -euo pipefail

program=$(realpath "$1")
scratch=$(mktemp -d)
cp "$(dirname "${BASH_SOURCE[0]}")/kernels.ptx" "$scratch"
cd "$scratch"
failures=0
trap 'status=$?; rm -rf "$scratch"; exit $((status || failures))' EXIT

complain() {
    echo "line ${BASH_LINENO[-2]}: $*" >&2
    failures=$((failures + 1))
}

# exits STATUS TEXT ARGUMENT...: the program exits so, with the text on standard error. It leaves stdout and stderr.
exits() {
    local expected=$1 text=$2 status=0
    shift 2
    "$program" "$@" >stdout 2>stderr || status=$?
    if ((status != expected)) || [[ $(<stderr) != *"$text"* ]]; then
        complain "expected status $expected and '$text' of 'ptx2spv $*', found $status and: $(<stderr)"
    fi
}

succeeds() {
    exits 0 "" "$@"
}

holds() {
    "$@" || complain "this does not hold: $*"
}

# has_bytes FILE HEX
has_bytes() {
    local found
    found=$(od -An -v -tx1 "$1" | tr -d ' \n')
    [[ $found == "${2// /}" ]] || complain "expected $2 in $1, found $found"
}

# write_ptx FILE TEXT
write_ptx() {
    printf '.version 7.0\n.target sm_75\n.address_size 64\n%s\n' "$2" >"$1"
}

# write_npy FILE DICTIONARY BYTES: version 1, with a header of 128 bytes as NumPy writes it.
write_npy() {
    printf '\x93NUMPY\x01\x00\x76\x00%-117s\n%b' "$2" "$3" >"$1"
}

one_and_two='\x00\x00\x80\x3f\x00\x00\x00\x40'
printf '%b' "$one_and_two" >x.bin
