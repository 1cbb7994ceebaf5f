# shellcheck shell=bash
# What the scripts in tools/ share: paths, installing Debian packages, and building.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
deps=$(realpath -m "${PTX2SPV_DEPS:-$root/.deps}")
export PTX2SPV_DEPS=$deps

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

fail() {
    say "error: $*"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# usage STATUS: prints the comment at the top of the running script, and exits.
usage() {
    sed -n '2,/^$/s/^# \{0,1\}//p' "$0" >&$(($1 == 0 ? 1 : 2))
    exit "$1"
}

# help_if_asked ARGUMENT...
help_if_asked() {
    case ${1-} in -h | --help) usage 0 ;; esac
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        fail "this needs root, and sudo is not installed. As root, run: $*"
    fi
}

update_package_lists() {
    if [[ -z ${package_lists_updated-} ]]; then
        # A third party's broken source must not stop an install from Debian's own.
        as_root apt-get -qq update >&2 || say "some package lists could not be updated"
        package_lists_updated=yes
    fi
}

apt_get() {
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 \
        "$@" >/dev/null
}

# is_installed PACKAGE: also true where another package provides it.
is_installed() {
    dpkg-query -W -f '${db:Status-Status} , ${Package}, ${Provides},\n' |
        grep -E "^installed .*, ${1//+/\\+}[ ,]" >/dev/null
}

# install_packages PACKAGE...
install_packages() {
    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    if ((${#missing[@]} > 0)); then
        say "installing Debian packages: ${missing[*]}"
        apt_get install "${missing[@]}"
    fi
}

# install_groups GROUP...: the groups are those of packages.txt.
install_groups() {
    local group line packages=()
    while read -r group line; do
        if [[ " $* " == *" $group "* ]]; then
            read -ra line <<<"$line"
            packages+=("${line[@]}")
        fi
    done <"$root/tools/lib/packages.txt"
    if have apt-get; then
        install_packages "${packages[@]}"
    else
        say "this is not Debian, so nothing is installed; it needs the equivalents of: ${packages[*]}"
    fi
}

# configure DIRECTORY CMAKE_OPTION...: a directory that is already configured keeps its generator.
configure() {
    local directory=$1 generator=()
    shift
    [[ -f $directory/CMakeCache.txt ]] || generator=(-G Ninja)
    cmake -S "$root" -B "$directory" "${generator[@]}" --log-level=NOTICE "$@" >&2
}

# build DIRECTORY [TARGET...]
build() {
    local directory=$1
    shift
    cmake --build "$directory" --parallel "$(nproc)" --target "${@:-all}" >&2
}
