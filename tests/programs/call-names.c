/* For each symbol on standard input, prints it, the MPI call that yawatch takes it for or "-", and whether
 * that call has a kind. */
#include <stdio.h>

#include "watchdog/evidence/calls.h"

int main(void)
{
    char symbol[1024];
    while (scanf("%1023s", symbol) == 1) {
        char name[80] = "-";
        calls_name_of_symbol(symbol, name, sizeof name);
        printf("%s %s %s\n", symbol, name, calls_kind(name) == CALL_OTHER ? "other" : "known");
    }
    return 0;
}
