# shellcheck shell=bash
# Checks yawatch's table of MPI calls against a real MPI.

# knows_calls_of LIBRARY...: they are the C and Fortran libraries of one MPI.
knows_calls_of() {
    nm --dynamic --defined-only --without-symbol-versions "$@" | awk '$2 ~ /^[TWi]$/ { print $3 }' |
        sort -u | "$BUILDDIR/tests/programs/call-names" >names
    awk '$1 ~ /^PMPI_[A-Z][a-z]/ && $1 == "P" $2 { print $2, $3 }' names >calls
    (($(grep -c known calls) > 100))

    grep -v '^#' "$SRCDIR/tests/fixtures/calls-without-kind.txt" >patterns
    awk '$2 == "other" { print $1 }' calls | { grep -vxEf patterns || true; } >unsorted
    echo "calls that are neither in the table nor left out on purpose: $(paste -s unsorted)"
    [[ ! -s unsorted ]]

    # A binding is a call's name between a prefix and suffixes. Words such as "init" make it another call.
    awk 'NR == FNR { calls[tolower($1)] = $2; next }
        { stem = tolower($1) }
        sub(/^(p?mpi|pmpir)_/, "mpi_", stem) && !($2 != "-" && tolower($2) in calls) {
            do if (calls[stem] == "known") print $1; while (sub(/_[^_]*$/, "", stem))
        }' calls names | { grep -viE '_(get|init|start|pack|test|put)_[a-z]{3}|_(init|fn)(_|$)' || true; } >unnamed
    echo "bindings that do not lead to their call: $(paste -s unnamed)"
    [[ ! -s unnamed ]]
    (($(grep -ci '^[a-z]*_recv[^ ]* MPI_Recv ' names) >= 6))
}
