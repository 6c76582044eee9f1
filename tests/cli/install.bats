#!/usr/bin/env bats
# What make install and make dist give. tests/packages/run tries the packages themselves.

load queue

setup_file() {
    MAKEFLAGS='' make -s -C "$BUILDDIR" install DESTDIR="$BATS_FILE_TMPDIR/stage" >/dev/null
    mv "$(dirname "$(find "$BATS_FILE_TMPDIR/stage" -type d -name bin)")" "$BATS_FILE_TMPDIR/moved here"
    export INSTALLED="$BATS_FILE_TMPDIR/moved here"
}

# completes WORD...: what Tab offers for the last one.
completes() {
    # shellcheck disable=SC2034
    local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY
    _yawatch "$1" "${*: -1}" "${*: -2:1}"
    echo "${COMPREPLY[*]}"
}

@test "an install that was moved finds its own signatures, helpers and queue" {
    PATH=$INSTALLED/bin:$PATH
    printf '[mine]\ncause = setup\npattern = only this install knows\n' >"$INSTALLED/share/yawatch/signatures/mine.conf"
    # shellcheck disable=SC2016
    yasub --after-error 0.3s --grace 1s -- sh -c 'until readlink /proc/$PPID/exe | grep yakeeper; do :; done
        echo only this install knows; exec sleep 999'
    refused 1 'job 1: stall' yastatus --wait
    job_is 1 '.attempts[0] | "\(.cause) \(.ranks[0].stack != [])"' 'setup true'
    grep -xF "$INSTALLED/libexec/yawatch/yakeeper" yawatch-1.1.out
}

@test "every command has a man page with examples, which names all its options" {
    for command in "$INSTALLED"/bin/*; do
        page=$(sed 's/\\-/-/g' "$INSTALLED/share/man/man1/${command##*/}.1")
        [[ $page == *'.SH EXAMPLES'* ]]
        # yasub's page refers to yawatch's for the options that it passes on.
        [[ $command != */yasub ]] || page+=$(sed 's/\\-/-/g' "$INSTALLED/share/man/man1/yawatch.1")
        for option in $("$command" --help | sed -nE 's/^ +(-., )?(--[a-z][a-z-]*).*/\2/p' | grep -vE 'help|version'); do
            [[ $page == *"$option"* ]] || { echo "${command##*/} $option is not in its page" && false; }
        done
    done
}

@test "the installed manual's links lead somewhere" {
    [[ -s $INSTALLED/share/doc/yawatch/doc/tutorial.md ]]
    "$SRCDIR/tests/programs/check-links.py" "$INSTALLED/share/doc/yawatch"
}

@test "completion offers options, actions and job ids" {
    for command in "$INSTALLED"/bin/*; do
        # shellcheck disable=SC1090
        source "$INSTALLED/share/bash-completion/completions/${command##*/}"
        complete -p "${command##*/}"
    done
    yasub --hold --array 1-10 true
    [[ $(completes yawatch --dea) == --deadlock ]]
    [[ $(completes yasub --after) == *--after-any*--after-error* ]]
    [[ $(completes yactl re) == 'release rerun' ]]
    [[ $(completes yacancel 1) == '1 10' ]]
    [[ $(completes yareport 1) == '1 10' ]]
    [[ $(completes yawatch -- mpirun --dea) == '' ]]
}

@test "the tarball lacks no file of the repository, and the packages have its version" {
    version=$(yawatch --version | cut -d ' ' -f 2)
    grep -F "yawatch ($version)" "$SRCDIR/debian/changelog"
    grep -xE "Version: +$version" "$SRCDIR/packaging/yawatch.spec"
    grep -F "yawatch $version" "$INSTALLED/share/modulefiles/yawatch/$version.lua"
    [[ -e $SRCDIR/.git ]] || skip "this is the tarball"
    MAKEFLAGS='' make -s -C "$BUILDDIR" distdir distdir="$PWD/dist"
    git -c safe.directory="$SRCDIR" -C "$SRCDIR" ls-files ':!.ci' ':!.gitignore' >tracked
    [[ -s tracked ]]
    (cd dist && xargs -d '\n' ls -d) <tracked >/dev/null
}
