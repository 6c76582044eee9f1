#include "src/queue/client/table.h"

#include <string.h>

#include "src/base/text.h"

#define GAP 2
/* One long command would otherwise pad every row of a piped table to its length. */
#define WIDEST 200

struct cell {
    const char *text;
    enum style style;
};

struct table {
    const struct table_column *columns;
    unsigned count;
    int *widths; /* of the widest cell */
    GArray *cells;
    GStringChunk *texts;
};

struct table *table_new(const struct table_column *columns, unsigned count)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){columns, count, g_new0(int, count),
                            g_array_new(FALSE, FALSE, sizeof(struct cell)), g_string_chunk_new(4096)};
    return table;
}

void table_free(struct table *table)
{
    g_free(table->widths);
    g_array_unref(table->cells);
    g_string_chunk_free(table->texts);
    g_free(table);
}

void table_add(struct table *table, enum style style, const char *text)
{
    g_autofree char *printable = g_strchomp(text_printable(text ? text : "", -1));
    struct cell cell = {g_string_chunk_insert(table->texts, printable), style};
    int *width = &table->widths[table->cells->len % table->count];
    int columns = screen_columns(printable);
    *width = CLAMP(columns, *width, WIDEST);
    g_array_append_val(table->cells, cell);
}

void table_take(struct table *table, enum style style, char *text)
{
    table_add(table, style, text);
    g_free(text);
}

static int narrowest(const struct table *table, const int *widths, unsigned column)
{
    int limit = table->columns[column].narrowest;
    return limit ? MIN(limit, widths[column]) : widths[column];
}

static void drop_columns(const struct table *table, int *widths, int room)
{
    for (;;) {
        int needed = -GAP;
        int *dropped = NULL;
        int most_optional = 0;
        for (unsigned i = 0; i < table->count; i++) {
            needed += widths[i] ? narrowest(table, widths, i) + GAP : 0;
            if (widths[i] && table->columns[i].optional > most_optional) {
                most_optional = table->columns[i].optional;
                dropped = &widths[i];
            }
        }
        if (needed <= room || !dropped)
            return;
        *dropped = 0;
    }
}

/* The most optional column gives way first; among equals, the widest. */
static void cut_columns(const struct table *table, int *widths, int room)
{
    int needed = -GAP;
    for (unsigned i = 0; i < table->count; i++)
        needed += widths[i] ? widths[i] + GAP : 0;
    for (; needed > room; needed--) {
        int *narrowed = NULL;
        int best = 0;
        for (unsigned i = 0; i < table->count; i++) {
            int score = table->columns[i].optional * 2 * WIDEST + widths[i];
            if (widths[i] > narrowest(table, widths, i) && score > best) {
                best = score;
                narrowed = &widths[i];
            }
        }
        if (!narrowed)
            return;
        --*narrowed;
    }
}

static int add_cell(struct screen *screen, struct cell cell, bool indexed, int width)
{
    const char *index = indexed && g_str_has_suffix(cell.text, "]") ? strrchr(cell.text, '[') : NULL;
    if (!index || screen_columns(index) >= width)
        return screen_add(screen, cell.style, cell.text, width);
    g_autofree char *name = g_strndup(cell.text, (size_t)(index - cell.text));
    int shown = screen_add(screen, cell.style, name, width - screen_columns(index));
    return shown + screen_add(screen, cell.style, index, width - shown);
}

/* CELLS is NULL for the titles. Spaces are owed until there is text, so that no line ends in them. */
static void render_row(const struct table *table, const int *widths, const struct cell *cells,
                       struct screen *screen, int indent)
{
    int owed = indent;
    int used = 0;
    for (unsigned i = 0; i < table->count; i++) {
        if (!widths[i])
            continue;
        struct cell cell = cells ? cells[i] : (struct cell){table->columns[i].title, STYLE_TITLE};
        int lead = table->columns[i].numeric ? MAX(widths[i] - screen_columns(cell.text), 0) : 0;
        int taken = 0;
        if (*cell.text && used + owed + lead < screen->width) {
            for (owed += lead; owed > 0; owed--, used++)
                g_string_append_c(screen->text, ' ');
            int shown =
                add_cell(screen, cell, table->columns[i].indexed, MIN(widths[i], screen->width - used));
            used += shown;
            taken = lead + shown;
        }
        owed += widths[i] - taken + GAP;
    }
    g_string_append_c(screen->text, '\n');
}

void table_render(const struct table *table, struct screen *screen, int indent)
{
    g_autofree int *widths = g_new0(int, table->count);
    for (unsigned i = 0; i < table->count; i++)
        if (table->widths[i] || (table->cells->len == 0 && !table->columns[i].optional))
            widths[i] = MAX(table->widths[i], screen_columns(table->columns[i].title));
    drop_columns(table, widths, screen->width - indent);
    cut_columns(table, widths, screen->width - indent);
    render_row(table, widths, NULL, screen, indent);
    for (unsigned first = 0; first + table->count <= table->cells->len; first += table->count)
        render_row(table, widths, &g_array_index(table->cells, struct cell, first), screen, indent);
}
