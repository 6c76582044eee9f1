#include "src/report/page/stacktree.h"

#include "src/base/text.h"
#include "src/queue/protocol/wire.h"
#include "src/report/page/html.h"

#define MOST_FRAMES 256
#define MOST_RANGES 8
#define MOST_OPEN_BRANCHES 8

struct branch {
    char *label;
    bool is_leaf; /* the label says what the ranks do, and is no frame */
    bool suspect;
    GArray *ranks;
    GPtrArray *children;
    GHashTable *by_label;
};

static void branch_free(void *pointer)
{
    struct branch *branch = pointer;
    g_hash_table_unref(branch->by_label);
    g_ptr_array_unref(branch->children);
    g_array_unref(branch->ranks);
    g_free(branch->label);
    g_free(branch);
}

static struct branch *branch_new(const char *label)
{
    struct branch *branch = g_new(struct branch, 1);
    *branch = (struct branch){g_strdup(label), .ranks = g_array_new(FALSE, FALSE, sizeof(int)),
                              .children = g_ptr_array_new_with_free_func(branch_free),
                              .by_label = g_hash_table_new(g_str_hash, g_str_equal)};
    return branch;
}

static struct branch *descend(struct branch *parent, const char *label, const json_t *rank)
{
    struct branch *branch = g_hash_table_lookup(parent->by_label, label);
    if (!branch) {
        branch = branch_new(label);
        g_ptr_array_add(parent->children, branch);
        g_hash_table_insert(parent->by_label, branch->label, branch);
    }
    g_array_append_val(branch->ranks, (int){(int)CLAMP(wire_integer(rank, "rank"), 0, G_MAXINT - 1)});
    branch->suspect |= json_is_true(json_object_get(rank, "suspect"));
    return branch;
}

static char *frame_label(const json_t *frame)
{
    g_autofree char *module = g_path_get_basename(html_text(frame, "module"));
    const char *function = json_get_text(frame, "function");
    if (!function)
        return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", module, wire_integer(frame, "offset"));
    if (!json_get_text(frame, "file"))
        return g_strdup_printf("%s (%s)", function, module);
    g_autofree char *file = g_path_get_basename(html_text(frame, "file"));
    return g_strdup_printf("%s (%s:%" G_GINT64_FORMAT ")", function, file, wire_integer(frame, "line"));
}

/* The index after the native main or, if the stack shows none, after Python's outermost frame. */
static size_t end_of_program(const json_t *stack, size_t innermost)
{
    size_t count = MIN(json_array_size(stack), MOST_FRAMES);
    size_t end = count;
    for (size_t i = innermost; i < count; i++) {
        const json_t *frame = json_array_get(stack, i);
        if (json_object_get(frame, "python"))
            end = i + 1;
        else if (g_str_equal(html_text(frame, "function"), "main"))
            return i + 1;
    }
    return end;
}

/* Ranks that spin in one MPI call are each somewhere else in its insides, so those frames are left out. And
 * so are the C library's above main. */
static void add_rank(struct branch *root, const json_t *rank)
{
    const json_t *stack = json_object_get(rank, "stack");
    size_t innermost = json_get_text(rank, "call") ? (size_t)MAX(wire_integer(rank, "own_frame"), 0) : 0;
    size_t end = end_of_program(stack, innermost);
    struct branch *branch = root;
    for (size_t i = end; i > innermost; i--) {
        g_autofree char *label = frame_label(json_array_get(stack, i - 1));
        branch = descend(branch, label, rank);
    }
    descend(branch, html_text(rank, "doing"), rank)->is_leaf = true;
}

static int compare_branches(const void *left_pointer, const void *right_pointer)
{
    const struct branch *left = *(struct branch *const *)left_pointer;
    const struct branch *right = *(struct branch *const *)right_pointer;
    return left->suspect != right->suspect ? right->suspect - left->suspect
                                           : (int)right->ranks->len - (int)left->ranks->len;
}

static void add_ranks(GString *page, struct branch *branch)
{
    g_autoptr(GString) ranges = g_string_new(NULL);
    text_append_ranges(ranges, &g_array_index(branch->ranks, int, 0), branch->ranks->len, MOST_RANGES);
    if (branch->ranks->len == 1)
        html_add(page, " <span class='ranks'>rank %s</span>", ranges->str);
    else
        html_add(page, " <span class='ranks'>%u ranks: %s</span>", branch->ranks->len, ranges->str);
}

static void add_children(GString *page, struct branch *parent);

/* Frames that all its ranks share are not indented. */
static void add_branch(GString *page, struct branch *first)
{
    struct branch *branch = first;
    html_add(page, "<li>");
    for (;; branch = branch->children->pdata[0]) {
        html_add(page, "<div class='%s'>%s",
                 !branch->is_leaf  ? "frame"
                 : branch->suspect ? "leaf suspect"
                                   : "leaf",
                 branch->label);
        if (branch == first)
            add_ranks(page, branch);
        html_add(page, "%s</div>",
                 branch->is_leaf && branch->suspect ? " \u2190 the others wait for this" : "");
        if (branch->children->len != 1)
            break;
    }
    if (branch->children->len > 0)
        add_children(page, branch);
    html_add(page, "</li>\n");
}

static void add_children(GString *page, struct branch *parent)
{
    unsigned count = parent->children->len;
    g_ptr_array_sort(parent->children, compare_branches);
    html_add(page, "<ul class='stacks'>");
    for (unsigned i = 0; i < count; i++) {
        if (i == MOST_OPEN_BRANCHES)
            html_add(page, "</ul><details><summary>%u more</summary><ul class='stacks'>", count - i);
        add_branch(page, parent->children->pdata[i]);
    }
    html_add(page, "</ul>");
    if (count > MOST_OPEN_BRANCHES)
        html_add(page, "</details>");
}

void stacktree_add(GString *page, const json_t *ranks)
{
    struct branch *root = branch_new("");
    for (size_t i = 0; i < json_array_size(ranks); i++)
        add_rank(root, json_array_get(ranks, i));
    add_children(page, root);
    branch_free(root);
}
