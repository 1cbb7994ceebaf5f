#!/usr/bin/env bash
# usage: tests/docs/tutorial.sh BUILD_FOLDER [NVCC]
# Installs the build in a scratch folder, and follows docs/tutorial.md there as a reader would. With NVCC it follows the
# page's parts that run nvcc, and without it the others. It reads the page's fenced blocks like this:
#   - One that follows "Save this as `NAME`:" is a file.
#   - One that follows "These lines are from `PATH`" must have only lines of that file.
#   - In a `console` block, "$ " starts a command, and the other lines are what it must print. Spacing does not count, and
#     "..." stands for anything.

set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$1")
with_nvcc=$(($# > 1))
if ((with_nvcc)); then
    if [[ ! -x $2 ]]; then
        echo "skipped: this part of the tutorial needs nvcc"
        exit 77
    fi
    PATH=$(dirname "$2"):$PATH
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "docs/tutorial.md: $*" >&2
    exit 1
}

# Writes the page's files to work/, and its commands to steps/PART-LINE.sh with their output in PART-LINE.expected. An
# excerpt goes to steps/PART-LINE.excerpt, after the path of its file.
extract() {
    awk '
        function step(suffix) { return sprintf("steps/%02d-%04d.%s", part, NR, suffix) }
        function quoted_after(words) {
            return match(paragraph, words " `[^`]+`") ? substr(paragraph, RSTART + length(words) + 2, RLENGTH - length(words) - 3) : ""
        }
        /^```/ && kind { kind = paragraph = ""; next }
        /^```console/ { kind = "console"; next }
        /^```/ {
            kind = "text"
            if (name = quoted_after("ave this as")) out = "work/" name
            else if (name = quoted_after("These lines are from")) print name > (out = step("excerpt"))
            else { print "docs/tutorial.md:" NR ": nothing checks this block" > "/dev/stderr"; exit 1 }
            next
        }
        kind == "text" { print > out; next }
        kind == "console" && /^\$ / { command = step("sh"); printf "" > (out = step("expected")); sub(/^\$ /, ""); in_command = 1 }
        kind == "console" && in_command { print > command; in_command = /\\$/; next }
        kind == "console" { print > out; next }
        /^## / { part++ }
        { paragraph = paragraph " " $0 }
    ' "$root/docs/tutorial.md"
}

without_spacing() {
    sed -E 's/[[:space:]]+/ /g; s/^ //; s/ $//' "$@"
}

# check_excerpt FILE
check_excerpt() {
    local source strays
    source=$(head -n 1 "$1")
    strays=$(tail -n +2 "$1" | without_spacing | grep -vFx -f <(without_spacing "$root/$source")) || true
    [[ -z $strays ]] || fail "$source does not have: $strays"
}

# run_step FILE: in this shell, so that later commands see the variables that it sets.
run_step() {
    local expected found
    sed '1s/^/$ /' "$1"
    # shellcheck source=/dev/null
    source "$1" >"$scratch/output" 2>&1 || fail "that command failed: $(<"$scratch/output")"
    cat "$scratch/output"
    expected=$(without_spacing "${1%.sh}.expected")
    found=$(without_spacing "$scratch/output")
    local pattern
    pattern=$(sed -E 's/[][\\*?()]/\\&/g; s/\.\.\./*/g' <<<"$expected")
    # shellcheck disable=SC2053
    [[ $found == $pattern ]] || fail "expected that command to print: $expected"
}

cd "$scratch"
mkdir work steps
extract
for excerpt in steps/*.excerpt; do
    check_excerpt "$excerpt"
done

# Naming the component keeps CMake from overwriting the list of files of a real installation.
cmake --install "$build" --prefix "$scratch/installed" --component Unspecified >/dev/null
libraries=$(dirname "$(find "$scratch/installed" -name libptx2spv.so)")
export PATH=$scratch/installed/bin:$PATH PKG_CONFIG_PATH=$libraries/pkgconfig
export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

cd work
count=0
for step in "$scratch"/steps/*.sh; do
    uses_nvcc=0
    ! grep -q '^nvcc ' "${step%-*}"-*.sh || uses_nvcc=1
    if ((uses_nvcc == with_nvcc)); then
        run_step "$step"
        count=$((count + 1))
    fi
done
((count > 0)) || fail "found no command to run"
