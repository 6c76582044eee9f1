/* The table of a job's ranks. */
#include <inttypes.h>

#include "src/queue/client/status/phrase.h"
#include "src/queue/client/status/view.h"
#include "src/queue/protocol/wire.h"

static const struct table_column columns[] = {
    {"RANK", .numeric = true},        {"HOST", .narrowest = 8},
    {"PID", .numeric = true},         {"CPU", .numeric = true},
    {"RECENT CPU", .numeric = false}, {"STATE", .numeric = false},
    {"MEM", .numeric = true},         {"IN MPI", .numeric = true},
    {"CALL", .narrowest = 14},        {"WHERE", .narrowest = 16, .optional = 1},
};

static bool is_suspect(const json_t *holder, const json_t *rank)
{
    const json_t *suspects = json_object_get(holder, "suspects");
    for (size_t i = 0; i < json_array_size(suspects); i++)
        if (json_equal(json_array_get(suspects, i), json_object_get(rank, "rank")))
            return true;
    return false;
}

static void add_rank(struct table *table, const json_t *rank, bool suspect, char *chart)
{
    enum style style = suspect ? STYLE_WARNING : STYLE_PLAIN;
    bool is_script = json_is_true(json_object_get(rank, "is_script"));
    table_take(table, style,
               is_script ? g_strdup("script")
                         : g_strdup_printf("%s%" PRId64, suspect ? "*" : "", wire_integer(rank, "rank")));
    table_add(table, style, json_get_text(rank, "host"));
    table_take(table, style, g_strdup_printf("%" PRId64, wire_integer(rank, "pid")));
    table_take(table, style, g_strdup_printf("%.0f%%", wire_number(rank, "cpu")));
    table_take(table, STYLE_BUSY, chart);
    table_add(table, style, json_get_text(rank, "state"));
    table_take(table, style, phrase_bytes(wire_number(rank, "memory")));
    table_take(table, style,
               json_is_number(json_object_get(rank, "in_mpi"))
                   ? g_strdup_printf("%.0f%%", wire_number(rank, "in_mpi"))
                   : NULL);
    table_add(table, style, json_get_text(rank, "call"));
    table_add(table, style, json_get_text(rank, "where"));
}

void view_ranks(struct screen *screen, const json_t *holder, size_t most, view_chart_fn *chart, void *context)
{
    const json_t *ranks = json_object_get(holder, "ranks");
    size_t count = json_array_size(ranks);
    if (count == 0)
        return;
    size_t rows = count <= most ? count : MAX(most, 2) - 1;
    size_t suspects = json_array_size(json_object_get(holder, "suspects"));
    size_t others = rows == count ? count : rows - MIN(suspects, rows);
    size_t shown = 0;
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < count && shown < rows; i++) {
        const json_t *rank = json_array_get(ranks, i);
        bool suspect = is_suspect(holder, rank);
        if (!suspect && others == 0)
            continue;
        others -= !suspect;
        shown++;
        add_rank(table, rank, suspect, chart ? chart(rank, context) : NULL);
    }
    table_render(table, screen, 2);
    if (shown < count)
        screen_paragraph(screen, "  ", STYLE_FAINT, "and %zu more ranks", count - shown);
}
