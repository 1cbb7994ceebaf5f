# shellcheck shell=bash
# Bash completion for ptx2spv. Commands and options come from the program's own --help.

_ptx2spv_choices() {
    local program=$1 command=$2 previous=$3 word=$4
    case $previous in
    --emit) echo spv spvasm json c ir dot hip hsaco ;;
    --backend) echo vulkan hip interp ;;
    --scheduling) echo auto lockstep independent ;;
    --target) echo vulkan1.2 vulkan1.3 device gfx900 gfx90a gfx942 gfx1030 gfx1100 gfx1201 ;;
    *)
        if [[ $word == -* ]]; then
            "$program" ${command:+"$command"} --help | sed -n 's/^ \{2,6\}\(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p'
        elif ((COMP_CWORD == 1)); then
            _ptx2spv_commands "$program"
        fi
        ;;
    esac
}

_ptx2spv_commands() {
    "$1" --help | sed -n '/^Other commands/,/^$/s/^  \([a-z]\{1,\}\) .*/\1/p'
}

# Where nothing is offered, the shell completes file names.
_ptx2spv() {
    local program=$1 word=$2 previous=$3 command
    command=$(_ptx2spv_commands "$program" | grep -xF -- "${COMP_WORDS[1]}")
    mapfile -t COMPREPLY < <(compgen -W "$(_ptx2spv_choices "$program" "$command" "$previous" "$word")" -- "$word")
    if ((COMP_CWORD == 1 && ${#COMPREPLY[@]} > 0)); then
        compopt -o filenames 2>/dev/null
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
    fi
}

complete -o default -F _ptx2spv ptx2spv
