#include "src/queue/requests/selection.h"

#include "src/queue/protocol/wire.h"

bool selection_read(const struct request *request, struct selection *selection, GError **error)
{
    GArray *ids = ranges_unpack(json_object_get(request->body, "ids"), error);
    if (!ids)
        return false;
    *selection =
        (struct selection){request->queue->store, ids, json_get_text(request->body, "label"), ids->len > 0};
    if (!selection->by_id)
        g_array_append_vals(ids, &(struct range){1, RANGES_LARGEST_ID}, 1);
    return true;
}

void selection_clear(struct selection *selection)
{
    g_clear_pointer(&selection->ids, g_array_unref);
}

static bool stop_at_first(G_GNUC_UNUSED const struct job *job, G_GNUC_UNUSED void *context)
{
    return false;
}

void selection_check(const struct selection *selection, json_t *reply)
{
    for (unsigned i = 0; selection->by_id && i < selection->ids->len; i++) {
        struct store_filter filter = {.ids = ranges_at(selection->ids, i)};
        if (store_each_job(selection->store, &filter, stop_at_first, NULL)) {
            g_autofree char *ids = ranges_format(filter.ids);
            wire_remark(reply, "complaints", "there is no job %s", ids);
        }
    }
    if (selection->label && selection_each(selection, false, 0, stop_at_first, NULL))
        wire_remark(reply, "complaints", "no %sjob has the label '%s'", selection->by_id ? "such " : "",
                    selection->label);
}

bool selection_each(const struct selection *selection, bool unfinished, int64_t after, store_visitor *visit,
                    void *context)
{
    for (unsigned i = 0; i < selection->ids->len; i++) {
        struct range range = ranges_at(selection->ids, i);
        if (range.last <= after)
            continue;
        struct store_filter filter = {
            {MAX(range.first, after + 1), range.last}, selection->label, unfinished};
        if (!store_each_job(selection->store, &filter, visit, context))
            return false;
        after = range.last;
    }
    return true;
}

bool selection_names(const struct selection *selection, int64_t id)
{
    unsigned low = 0;
    for (unsigned high = selection->ids->len; low < high;) {
        unsigned middle = (low + high) / 2;
        if (ranges_at(selection->ids, middle).first < id)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < selection->ids->len && ranges_at(selection->ids, low).first == id; low++)
        if (ranges_at(selection->ids, low).last == id)
            return true;
    return false;
}

int64_t selection_last_unfinished(const struct selection *selection)
{
    int64_t id = 0;
    for (unsigned i = selection->ids->len; !id && i > 0; i--) {
        struct store_filter filter = {ranges_at(selection->ids, i - 1), selection->label, true};
        id = store_last_unfinished(selection->store, &filter);
    }
    return id;
}
