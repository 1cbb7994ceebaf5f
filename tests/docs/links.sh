#!/usr/bin/env bash
# Every link of every Markdown file leads to a file and a heading, and every page that code names exists.

set -euo pipefail
cd "$(dirname "$0")/../.."
failures=0

complain() {
    echo "$*" >&2
    failures=$((failures + 1))
}

# project_files FIND_TEST...
project_files() {
    find . -mindepth 1 \( -path './build*' -o -name .deps -o -name .git \) -prune -o -type f "$@" -print
}

# prose PAGE: the lines outside fenced blocks.
prose() {
    awk '/^ *```/ { fenced = !fenced; next } !fenced' "$1"
}

# anchors PAGE: its headings, as GitHub names them in links.
anchors() {
    prose "$1" | sed -n -E '/^#+ / { s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; p }' | tr '[:upper:]' '[:lower:]'
}

# check_link PAGE LINK
check_link() {
    local path=${2%%#*} target=$1
    [[ -z $path ]] || target=$(dirname "$1")/$path
    if [[ ! -e $target ]]; then
        complain "$1: the link to '$2' leads to no file"
    elif [[ $2 == *#* ]] && ! anchors "$target" | grep -Fx -- "${2#*#}" >/dev/null; then
        complain "$1: the link to '$2' leads to no heading"
    fi
}

links=0
while read -r page; do
    while read -r link; do
        [[ $link == *://* ]] || check_link "$page" "$link"
        links=$((links + 1))
    done < <(prose "$page" | grep -oP '\]\(\K[^) ]+(?=\))')
done < <(project_files -name '*.md')

names=0
while IFS=: read -r file page; do
    [[ -f $page ]] || complain "$file: there is no $page"
    names=$((names + 1))
done < <(project_files | xargs -d '\n' grep -IHoE '\bdocs/[[:alnum:]/_-]+\.(md|svg)')

((links > 0 && names > 0)) || complain "found nothing to check"
echo "checked $links links and $names names of pages"
((failures == 0))
