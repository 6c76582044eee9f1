/* One cell of a timeline's heat map, as a letter. doc/maintainers/formats.md describes the timeline. */
#pragma once

#include <glib.h>

#define HEAT_UNSEEN '.'
#define HEAT_STEPS_A_CORE 20

static inline char heat_letter(double cores)
{
    if (cores >= 1.5)
        return (char)('A' + MIN((int)(MIN(cores, 100) + 0.5), 26) - 1);
    return (char)('a' + (int)(CLAMP(cores, 0, 1) * HEAT_STEPS_A_CORE + 0.5));
}

/* Below 0 for a cell that was not seen. */
static inline double heat_cores(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A' + 1;
    return letter >= 'a' && letter <= 'z' ? (double)(letter - 'a') / HEAT_STEPS_A_CORE : -1;
}
