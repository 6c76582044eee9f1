#include "src/report/page/picture.h"

#include "src/queue/client/status/phrase.h"
#include "src/queue/protocol/wire.h"
#include "src/record/heat.h"
#include "src/report/page/heatmap.h"
#include "src/report/page/html.h"

/* Heights are pixels, so that no rank is scaled away; widths are percentages of the page. */
#define OUTPUT_TOP 42
#define OUTPUT_HEIGHT 60
#define ERRORS_TOP 110
#define PROGRESS_TOP 134
#define LANE_HEIGHT 16
#define HEAT_TOP 158
#define HEAT_HEIGHT 320
#define TALLEST_ROW 24
#define LABEL_HEIGHT 14
#define MOST_TICKS 8
/* Far more than yawatch writes. */
#define MOST_COLUMNS 2000
#define MOST_ROWS 8192
#define MOST_CELLS 1000000

struct picture {
    GString *page;
    const json_t *attempt;
    const json_t *strip;
    double from;
    double until;
    double step;
    size_t columns;
    size_t rows;
    size_t row_height;
    size_t bottom;
};

static double x_of_time(const struct picture *picture, double time)
{
    return 100 * CLAMP((time - picture->from) / (picture->until - picture->from), 0, 1);
}

static double x_of_column(const struct picture *picture, double column)
{
    return x_of_time(picture, picture->from + column * picture->step);
}

static void add_label(const struct picture *picture, size_t middle, const char *class, const char *text)
{
    html_add(picture->page, "<text x='-8' y='%zu' class='left %s'>%s</text>", middle + 4, class, text);
}

static void add_box(const struct picture *picture, double column, double end, int top, const char *class)
{
    double x = x_of_column(picture, column);
    html_add(picture->page, "<rect x='%.2f%%' width='%.2f%%' y='%d' height='%d' class='%s'/>", x,
             x_of_column(picture, end) - x, top, LANE_HEIGHT, class);
}

static void add_axis(const struct picture *picture)
{
    static const double round_steps[] = {1,   2,   5,    10,   15,   30,    60,    120,  300,
                                         600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    double step = 86400;
    for (size_t i = G_N_ELEMENTS(round_steps);
         i-- > 0 && (picture->until - picture->from) / round_steps[i] <= MOST_TICKS;)
        step = round_steps[i];
    while ((picture->until - picture->from) / step > MOST_TICKS)
        step *= 2;
    for (int64_t tick = (int64_t)(picture->from / step); (double)tick * step <= picture->until; tick++) {
        double x = x_of_time(picture, (double)tick * step);
        g_autofree char *label = phrase_seconds((double)tick * step);
        if ((double)tick * step >= picture->from && x < 97)
            html_add(picture->page,
                     "<line x1='%.2f%%' x2='%.2f%%' y1='36' y2='%zu' class='grid'/>"
                     "<text x='%.2f%%' y='32' class='tick'>%s</text>",
                     x, x, picture->bottom + 4, x, label);
    }
}

static void add_output(const struct picture *picture)
{
    const json_t *output = json_object_get(picture->strip, "output");
    double least = picture->from > 0 ? json_number_value(json_array_get(output, 0)) : 0;
    double most = json_number_value(json_array_get(output, picture->columns - 1));
    g_autofree char *amount =
        most - least < 1024 ? g_strdup_printf("%.0f bytes", most - least) : phrase_bytes(most - least);
    add_label(picture, OUTPUT_TOP + OUTPUT_HEIGHT / 2 - 7, "", "output");
    add_label(picture, OUTPUT_TOP + OUTPUT_HEIGHT / 2 + 7, "faint", amount);
    html_add(picture->page,
             "<svg y='%d' height='%d' viewBox='0 0 100 1' preserveAspectRatio='none'><polygon class='output' "
             "points='0,1",
             OUTPUT_TOP, OUTPUT_HEIGHT);
    for (size_t i = 0; i < picture->columns; i++) {
        double y =
            1 - CLAMP((json_number_value(json_array_get(output, i)) - least) / MAX(most - least, 1), 0, 1);
        html_add(picture->page, " %.2f,%.3f %.2f,%.3f", x_of_column(picture, (double)i), y,
                 x_of_column(picture, (double)i + 1), y);
    }
    html_add(picture->page, " 100,1'/></svg>");
}

static void add_errors(const struct picture *picture)
{
    const json_t *columns = json_object_get(picture->strip, "errors");
    const json_t *signatures = json_object_get(picture->attempt, "signatures");
    add_label(picture, ERRORS_TOP + LANE_HEIGHT / 2, "", "errors");
    for (size_t i = 0; i < MIN(json_array_size(columns), picture->columns); i++) {
        double column = json_number_value(json_array_get(columns, i));
        add_box(picture, column, column + 1, ERRORS_TOP, "error");
    }
    /* The root cause is drawn last, and so on top. */
    for (size_t i = MIN(json_array_size(signatures), PICTURE_MOST_ERRORS); i-- > 0;) {
        const json_t *signature = json_array_get(signatures, i);
        double time = wire_number(signature, "time") - wire_number(picture->attempt, "started");
        double x = x_of_time(picture, time);
        if (time >= picture->from)
            html_add(picture->page,
                     "<g class='mark'><title>%s</title><circle cx='%.2f%%' cy='%d' r='9'/><text x='%.2f%%' "
                     "y='%d'>%zu</text></g>",
                     html_text(signature, "text"), x, ERRORS_TOP + LANE_HEIGHT / 2, x,
                     ERRORS_TOP + LANE_HEIGHT / 2 + 4, i + 1);
    }
}

static const char *progress_class(char quiet)
{
    return heat_cores(quiet) < 0 ? NULL : heat_cores(quiet) > 0.5 ? "quiet" : "working";
}

static void add_progress(const struct picture *picture)
{
    const char *quiet = html_text(picture->strip, "quiet");
    add_label(picture, PROGRESS_TOP + LANE_HEIGHT / 2, "", "progress");
    for (size_t first = 0, end = 0; first < picture->columns && quiet[first]; first = end) {
        const char *class = progress_class(quiet[first]);
        while (quiet[end] && g_strcmp0(progress_class(quiet[end]), class) == 0)
            end++;
        if (class)
            add_box(picture, (double)first, (double)end, PROGRESS_TOP, class);
    }
}

static size_t middle_of_row(const struct picture *picture, size_t row)
{
    return HEAT_TOP + row * picture->row_height + picture->row_height / 2;
}

/* Does nothing where it would cover an earlier label. */
static void label_rank(const struct picture *picture, GArray *taken, size_t rank, const char *class)
{
    size_t row = rank / (size_t)MAX(wire_integer(picture->strip, "ranks_a_row"), 1);
    size_t middle = middle_of_row(picture, row);
    for (unsigned i = 0; i < taken->len; i++)
        if (MAX(g_array_index(taken, size_t, i), middle) - MIN(g_array_index(taken, size_t, i), middle) <
            LABEL_HEIGHT)
            return;
    if (row >= picture->rows)
        return;
    g_autofree char *text = g_strdup_printf("rank %zu%s", rank, *class ? " \u25b6" : "");
    add_label(picture, middle, class, text);
    g_array_append_val(taken, middle);
}

static void add_heat(const struct picture *picture)
{
    g_autofree char *image = heatmap_image(json_object_get(picture->strip, "cpu"), picture->columns);
    size_t height = picture->rows * picture->row_height;
    /* The last column is not over yet, and the inner svg cuts it off. */
    html_add(picture->page,
             "<svg y='%d' height='%zu'><image width='%.2f%%' height='%zu' preserveAspectRatio='none' "
             "href='%s'/></svg>",
             HEAT_TOP, height,
             100 * (double)picture->columns * picture->step / (picture->until - picture->from), height,
             image);
    g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(size_t));
    const json_t *suspects = json_object_get(picture->attempt, "suspects");
    for (size_t i = 0; i < json_array_size(suspects); i++)
        label_rank(picture, taken, (size_t)json_integer_value(json_array_get(suspects, i)), "suspect");
    size_t stride = 1;
    while (picture->row_height < LABEL_HEIGHT && stride * picture->row_height < 3 * (size_t)LABEL_HEIGHT)
        stride *= 2;
    for (size_t row = 0; row < picture->rows; row += stride)
        label_rank(picture, taken, row * (size_t)MAX(wire_integer(picture->strip, "ranks_a_row"), 1), "");
}

static void add_legend(const struct picture *picture)
{
    enum {
        SHADES = 4
    };
    double most = heatmap_most_cores(json_object_get(picture->strip, "cpu"));
    g_autofree char *step = phrase_seconds(picture->step);
    html_add(picture->page, "<p class='legend'>CPU of a rank:");
    for (int i = 0; i <= SHADES; i++)
        html_add(picture->page, " <span><i style='background:#%06x'></i>%.0f%%</span>",
                 heatmap_colour((double)i / SHADES), 100 * most * i / SHADES);
    html_add(picture->page,
             " <span><i></i>not seen</span> <span><i class='working'></i>progress</span> "
             "<span><i class='quiet'></i>no progress</span> <span>A column is %s.</span>",
             step);
    if (wire_integer(picture->strip, "ranks_a_row") > 1)
        html_add(picture->page, " A row is the least busy of %" G_GINT64_FORMAT " ranks.",
                 wire_integer(picture->strip, "ranks_a_row"));
    html_add(picture->page, "</p>\n");
}

void picture_add(GString *page, const json_t *attempt, const json_t *strip)
{
    struct picture picture = {page,
                              attempt,
                              strip,
                              .from = wire_number(strip, "from"),
                              .until = wire_number(strip, "until"),
                              .step = wire_number(strip, "step"),
                              .columns = json_array_size(json_object_get(strip, "output")),
                              .rows = json_array_size(json_object_get(strip, "cpu"))};
    if (picture.from < 0 || picture.until <= picture.from || picture.until > 1e9 || picture.step <= 0 ||
        picture.columns == 0 || picture.columns > MOST_COLUMNS || picture.rows > MOST_ROWS ||
        picture.rows * picture.columns > MOST_CELLS) {
        html_add(page, "<p class='faint'>This timeline is damaged, and is not drawn.</p>\n");
        return;
    }
    picture.row_height = CLAMP(HEAT_HEIGHT / MAX(picture.rows, 1), 1, TALLEST_ROW);
    picture.bottom = HEAT_TOP + picture.rows * picture.row_height;
    g_autofree char *end = phrase_seconds(picture.until);
    add_legend(&picture);
    html_add(page,
             "<div class='picture'><svg height='%zu' role='img' aria-label='Output, errors, progress and CPU "
             "by rank over time'>",
             picture.bottom + 8);
    add_axis(&picture);
    add_output(&picture);
    add_progress(&picture);
    if (picture.rows > 0)
        add_heat(&picture);
    html_add(page,
             "<line x1='100%%' x2='100%%' y1='2' y2='%zu' class='verdict'/>"
             "<text x='100%%' dx='-6' y='14' class='left verdict'>%s at %s</text>",
             picture.bottom + 4, html_text(attempt, "verdict"), end);
    add_errors(&picture);
    html_add(page, "</svg></div>\n");
}
