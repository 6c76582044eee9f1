#include "watchdog/unwind/space.h"

#include <fcntl.h>
#include <string.h>

#include "watchdog/evidence/calls.h"
#include "watchdog/probe/proc/procfile.h"
#include "watchdog/recorder/notes.h"

#define MOST_SPACES 4096

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    const char *key; /* "INODE PATH", interned; NULL when anonymous */
};

struct space {
    struct spaces *spaces;
    int pid;
    uint64_t image;
    bool fresh; /* read for this very question */
    GArray *regions;
    char *program; /* its path, or NULL */
};

struct spaces {
    GHashTable *by_pid;
    GHashTable *modules; /* by key */
};

static void space_free(void *pointer)
{
    g_array_unref(((struct space *)pointer)->regions);
    g_free(((struct space *)pointer)->program);
    g_free(pointer);
}

struct spaces *spaces_new(void)
{
    struct spaces *spaces = g_new(struct spaces, 1);
    *spaces =
        (struct spaces){g_hash_table_new_full(NULL, NULL, NULL, space_free), g_hash_table_new(NULL, NULL)};
    return spaces;
}

static void on_mapping(const struct procfile_mapping *mapping, void *context)
{
    if (!mapping->executable)
        return;
    bool named = *mapping->path == '/' || strcmp(mapping->path, "[vdso]") == 0;
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %s", mapping->inode, mapping->path);
    struct region region = {mapping->start, mapping->end, mapping->offset,
                            named ? g_intern_string(key) : NULL};
    g_array_append_val(((struct space *)context)->regions, region);
}

static void read_regions(struct space *space)
{
    g_array_set_size(space->regions, 0);
    procfile_each_mapping(space->pid, on_mapping, space);
    space->fresh = true;
}

struct space *spaces_get(struct spaces *spaces, int pid, uint64_t image)
{
    struct space *space = g_hash_table_lookup(spaces->by_pid, GINT_TO_POINTER(pid));
    if (space && space->image == image) {
        space->fresh = false;
        return space;
    }
    if (g_hash_table_size(spaces->by_pid) == MOST_SPACES)
        g_hash_table_remove_all(spaces->by_pid);
    space = g_new(struct space, 1);
    g_autofree char *program_link = g_strdup_printf("/proc/%d/exe", pid);
    *space = (struct space){spaces,
                            pid,
                            image,
                            false,
                            g_array_new(FALSE, FALSE, sizeof(struct region)),
                            g_file_read_link(program_link, NULL)};
    g_hash_table_insert(spaces->by_pid, GINT_TO_POINTER(pid), space);
    read_regions(space);
    return space;
}

static const char *path_of(const struct region *region)
{
    return region->key ? strchr(region->key, ' ') + 1 : "";
}

/* Through /proc, which reaches a deleted program and the mounts of a container. */
static struct module *load_module(const struct space *space, const struct region *region)
{
    const char *path = path_of(region);
    g_autofree char *program_link = g_strdup_printf("/proc/%d/exe", space->pid);
    bool is_program = g_strcmp0(space->program, path) == 0;
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", space->pid, path);
    g_autofree char *mapped =
        g_strdup_printf("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", space->pid,
                        region->start, region->end);
    /* map_files needs privileges. A process that called chroot shows paths as we see them. */
    const char *ways[] = {is_program ? program_link : mapped, inside, path};
    int fd = -1;
    for (size_t i = 0; *path == '/' && fd < 0 && i < G_N_ELEMENTS(ways); i++)
        fd = open(ways[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    g_autofree char *name =
        g_strndup(path, strlen(path) - (g_str_has_suffix(path, " (deleted)") ? strlen(" (deleted)") : 0));
    return module_new(name, fd, is_program);
}

static struct module *module_of(const struct space *space, const struct region *region)
{
    struct module *module = g_hash_table_lookup(space->spaces->modules, region->key);
    if (!module && region->key) {
        module = load_module(space, region);
        g_hash_table_insert(space->spaces->modules, (void *)region->key, module);
    }
    return module;
}

bool space_locate(struct space *space, uint64_t address, struct location *location)
{
    for (unsigned i = 0; i < space->regions->len; i++) {
        const struct region *region = &g_array_index(space->regions, struct region, i);
        if (address < region->start || address >= region->end)
            continue;
        location->module = module_of(space, region);
        location->address = location->module
                                ? module_address(location->module, address - region->start + region->offset)
                                : address;
        return true;
    }
    if (space->fresh)
        return false;
    read_regions(space);
    return space_locate(space, address, location);
}

uint64_t space_python_symbol(struct space *space, const char *name)
{
    /* The program comes first, since it may hold its own copy of a library's variable. */
    for (int in_library = 0; in_library <= 1; in_library++) {
        for (unsigned i = 0; i < space->regions->len; i++) {
            const struct region *region = &g_array_index(space->regions, struct region, i);
            bool wanted = in_library ? strstr(path_of(region), "/libpython") != NULL
                                     : g_strcmp0(path_of(region), space->program) == 0;
            struct module *module = wanted ? module_of(space, region) : NULL;
            uint64_t address = module ? module_export(module, name) : 0;
            if (address)
                return region->start - module_mapped_address(module, region->offset) + address;
        }
    }
    return 0;
}

const char *space_other_python(const struct space *space)
{
    for (unsigned i = 0; i < space->regions->len; i++) {
        const char *path = path_of(&g_array_index(space->regions, struct region, i));
        if (strstr(path, "/libpypy"))
            return "PyPy";
        if (strstr(path, "/libpythonvm."))
            return "GraalPy";
    }
    return NULL;
}

static GHashTable *imported_calls(const struct space *space)
{
    GHashTable *imports = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < space->regions->len; i++) {
        const struct module *module = module_of(space, &g_array_index(space->regions, struct region, i));
        if (!module || module->code > CODE_LIBRARY)
            continue;
        g_autoptr(GList) symbols = g_hash_table_get_values(module->symbols.slots);
        for (const GList *symbol = symbols; symbol; symbol = symbol->next)
            g_hash_table_add(imports, symbol->data);
    }
    return imports;
}

struct entry_point {
    int rarity;
    uint64_t address;
};

static int compare_entry_points(const void *left_pointer, const void *right_pointer)
{
    const struct entry_point *left = left_pointer;
    const struct entry_point *right = right_pointer;
    return left->rarity != right->rarity
               ? left->rarity - right->rarity
               : (left->address > right->address) - (left->address < right->address);
}

/* One function may have several names. */
static size_t list_addresses(GArray *entries, uint64_t *addresses, size_t most)
{
    size_t count = 0;
    g_array_sort(entries, compare_entry_points);
    for (unsigned i = 0; i < entries->len && count < most; i++) {
        uint64_t address = g_array_index(entries, struct entry_point, i).address;
        if (count == 0 || addresses[count - 1] != address)
            addresses[count++] = address;
    }
    return count;
}

/* Nothing imports these, since they are virtual. A wait always follows a start, so it needs no breakpoint. */
static void add_other_calls(GArray *entries, const struct region *region, const struct module *module,
                            bool polls)
{
    for (unsigned i = 0; i < module->symbols.other_calls->len; i++) {
        const struct symbol *symbol = &g_array_index(module->symbols.other_calls, struct symbol, i);
        uint64_t inside = module_file_offset(module, symbol->address) - region->offset;
        char name[64];
        if (symbol->global && inside < region->end - region->start &&
            calls_name_outside_mpi(symbol->name, name, sizeof name) &&
            calls_kind(name) == (polls ? CALL_POLL : CALL_START))
            g_array_append_vals(entries, &(struct entry_point){calls_rarity(name), region->start + inside},
                                1);
    }
}

size_t space_entry_points(struct space *space, bool polls, uint64_t *addresses, size_t most)
{
    g_autoptr(GHashTable) imports = imported_calls(space);
    /* With MPI linked statically or found by dlsym, nothing is imported and any call may be in use. */
    bool any = g_hash_table_size(imports) == 0;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry_point));
    for (unsigned i = 0; i < space->regions->len; i++) {
        const struct region *region = &g_array_index(space->regions, struct region, i);
        const struct module *module = module_of(space, region);
        if (module)
            add_other_calls(entries, region, module, polls);
        /* What enters the recorder goes on into MPI. */
        if (!module || !module->symbols.implements_mpi || strcmp(module->name, RECORDER_LIBRARY) == 0)
            continue;
        GHashTableIter calls;
        void *symbol, *address;
        g_hash_table_iter_init(&calls, module->symbols.mpi_calls);
        while (g_hash_table_iter_next(&calls, &symbol, &address)) {
            char name[64];
            uint64_t inside = module_file_offset(module, GPOINTER_TO_SIZE(address)) - region->offset;
            bool used = any ? g_str_has_prefix(symbol, "PMPI_") && !g_str_has_suffix(symbol, "_c") &&
                                  g_ascii_islower(((char *)symbol)[6])
                            : g_hash_table_contains(imports, symbol);
            if (used && inside < region->end - region->start &&
                calls_name_of_symbol(symbol, name, sizeof name) &&
                (polls ? calls_kind(name) == CALL_POLL : calls_shows_progress(name)))
                g_array_append_vals(entries,
                                    &(struct entry_point){calls_rarity(name), region->start + inside}, 1);
        }
    }
    return list_addresses(entries, addresses, most);
}
