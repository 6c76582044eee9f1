# shellcheck shell=bash
# Completion for all of yawatch's commands. Options come from each one's --help, so they are never out of date.

_yawatch_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_yawatch_jobs() {
    yastatus 2>/dev/null | cut -d ' ' -f 1
}

_yawatch() {
    local name=${1##*/} word=$2 before=$3 i
    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        # What follows is another command's, which bash-completion knows if it is loaded.
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            declare -F _command_offset >/dev/null && _command_offset $((i + 1))
            return
        fi
    done
    if [[ $word == -* ]]; then
        _yawatch_offer "$("$name" --help 2>/dev/null | sed -nE 's/^ +(-., )?(--[a-z][a-z-]*).*/\2/p')" "$word"
        return
    fi
    case $name:$before in
    *:--breakpoints) _yawatch_offer 'auto perf ptrace off' "$word" ;;
    *:--trace) _yawatch_offer 'auto on off' "$word" ;;
    yahistory:--by) _yawatch_offer 'user account partition program node' "$word" ;;
    *:--signal) _yawatch_offer 'TERM INT HUP USR1 USR2' "$word" ;;
    yactl:"$1") _yawatch_offer 'hold release priority rerun purge' "$word" ;;
    yasub:--after | yasub:--after-any | yastatus:-j | yastatus:--jobs | yacancel:* | yactl:*)
        _yawatch_offer "$(_yawatch_jobs)" "$word"
        ;;
    yareport:"$1") [[ $word != [0-9]* ]] || _yawatch_offer "$(_yawatch_jobs)" "$word" ;;
    yawatch:"$1" | yasub:"$1") mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
    esac
}

complete -o default -F _yawatch yawatch yasub yastatus yacancel yactl yaqueued yareport yahistory yanodes yasetnode yasubmit
