#include "src/report/page/heatmap.h"

#include "src/record/heat.h"

#define UNSEEN_COLOUR 0xffffff
#define HEADERS_SIZE 54
#define PALETTE_SIZE 128

double heatmap_most_cores(const json_t *rows)
{
    double most = 1;
    for (size_t i = 0; i < json_array_size(rows); i++)
        for (const char *letter = json_string_value(json_array_get(rows, i)); letter && *letter; letter++)
            most = MAX(most, heat_cores(*letter));
    return most;
}

/* Lightness rises all the way, so that it reads in grey and without colour vision too. */
unsigned heatmap_colour(double share)
{
    static const unsigned stops[] = {0x1b1740, 0x2f5f9b, 0x33a08c, 0x9ccb6a, 0xf6e08a};
    size_t spans = G_N_ELEMENTS(stops) - 1;
    double position = CLAMP(share, 0, 1) * (double)spans;
    size_t span = MIN((size_t)position, spans - 1);
    unsigned colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double from = stops[span] >> shift & 0xff;
        double to = stops[span + 1] >> shift & 0xff;
        colour |= (unsigned)(from + (to - from) * (position - (double)span) + 0.5) << shift;
    }
    return colour;
}

static void add_word(GByteArray *file, size_t value)
{
    guint32 word = GUINT32_TO_LE((guint32)value);
    g_byte_array_append(file, (const guint8 *)&word, sizeof word);
}

/* A BMP whose palette is indexed by the letters themselves. Its rows are padded, and go from the bottom up.
 */
char *heatmap_image(const json_t *rows, size_t columns)
{
    size_t height = json_array_size(rows);
    size_t stride = (columns + 3) / 4 * 4;
    size_t start = HEADERS_SIZE + 4 * PALETTE_SIZE;
    const size_t one_plane_of_8_bits = 1 | 8 << 16;
    const size_t headers[] = {start + stride * height,
                              0,
                              start,
                              40,
                              columns,
                              height,
                              one_plane_of_8_bits,
                              0,
                              0,
                              0,
                              0,
                              PALETTE_SIZE,
                              0};
    g_autoptr(GByteArray) file = g_byte_array_append(g_byte_array_new(), (const guint8 *)"BM", 2);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        add_word(file, headers[i]);
    double most = heatmap_most_cores(rows);
    for (int letter = 0; letter < PALETTE_SIZE; letter++) {
        double cores = heat_cores((char)letter);
        add_word(file, cores < 0 ? UNSEEN_COLOUR : heatmap_colour(cores / most));
    }
    for (size_t i = height; i-- > 0;) {
        const json_t *row = json_array_get(rows, i);
        for (size_t k = 0; k < stride; k++) {
            guint8 letter = k < json_string_length(row) ? (guint8)json_string_value(row)[k] : HEAT_UNSEEN;
            g_byte_array_append(file, &(guint8){letter < PALETTE_SIZE ? letter : HEAT_UNSEEN}, 1);
        }
    }
    g_autofree char *encoded = g_base64_encode(file->data, file->len);
    return g_strconcat("data:image/bmp;base64,", encoded, NULL);
}
