#include "src/report/page/graph_picture.h"

#include "src/queue/protocol/wire.h"
#include "src/report/page/html.h"

#define MOST_BOXES 16
#define ROW 56
#define BOX_LEFT 44
#define BOX_WIDTH 104
#define BOX_HEIGHT 28

/* The index in CORE of the rank that ENTRY waits for, or -1. */
static int target_of(const json_t *core, int count, const json_t *entry)
{
    for (int i = 0; i < count; i++)
        if (json_equal(json_object_get(json_array_get(core, (size_t)i), "rank"),
                       json_object_get(entry, "waits_for")))
            return i;
    return -1;
}

/* Down to the next box, dashed where ranks are left out between them; or round the left to an earlier one. */
static void add_arrow(GString *page, int from, int to)
{
    int middle = BOX_LEFT + BOX_WIDTH / 2;
    int end = to * ROW + BOX_HEIGHT / 2 - 4;
    if (to < 0 || to > from)
        html_add(page, "<path class='edge%s' d='M%d %dv%d'/><path class='tip' d='M%d %dl-5 -9h10z'/>",
                 to < 0 ? " gap" : "", middle, from * ROW + BOX_HEIGHT, ROW - BOX_HEIGHT - 8, middle,
                 (from + 1) * ROW);
    else
        html_add(page, "<path class='edge' d='M%d %dH12V%dH%d'/><path class='tip' d='M%d %dl-9 -5v10z'/>",
                 BOX_LEFT, from * ROW + BOX_HEIGHT / 2 + 8, end, BOX_LEFT - 8, BOX_LEFT, end);
}

void graph_picture_add(GString *page, const json_t *finding)
{
    const json_t *core = json_object_get(finding, "core");
    int count = (int)MIN(json_array_size(core), MOST_BOXES);
    if (count == 0)
        return;
    html_add(page,
             "<h3>Who waits for whom</h3>\n<p>%s.</p>\n<svg class='graph' height='%d' role='img' "
             "aria-label='The wait-for graph'>\n",
             html_text(finding, "text"), (count - 1) * ROW + BOX_HEIGHT + 2);
    for (int i = 0; i < count; i++) {
        const json_t *entry = json_array_get(core, (size_t)i);
        bool waits = json_is_integer(json_object_get(entry, "waits_for"));
        html_add(page,
                 "<rect class='%s' x='%d' y='%d' width='%d' height='%d' rx='5'/><text class='rank' x='%d' "
                 "y='%d'>rank %" G_GINT64_FORMAT "</text><text x='%d' y='%d'>%s</text>",
                 waits ? "waiter" : "root", BOX_LEFT, i * ROW, BOX_WIDTH, BOX_HEIGHT,
                 BOX_LEFT + BOX_WIDTH / 2, i * ROW + 19, wire_integer(entry, "rank"),
                 BOX_LEFT + BOX_WIDTH + 14, i * ROW + 19, html_text(entry, "text"));
        if (waits)
            add_arrow(page, i, target_of(core, count, entry));
        html_add(page, "\n");
    }
    html_add(page, "</svg>\n<p class='legend'>An arrow leads from a rank to one that it waits for.</p>\n");
}
