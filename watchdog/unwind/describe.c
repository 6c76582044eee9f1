#include "watchdog/unwind/describe.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef HAVE_CXA_DEMANGLE
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);
#endif

static Dwfl_Module *open_debug(const struct module *module)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    /* The C library's debug file takes long to unpack, and its lines help nobody. */
    if (module->fd < 0 || module->code == CODE_SYSTEM)
        return NULL;
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *debug = dwfl_report_elf(session, module->name, module->path, dup(module->fd), 0, true);
    dwfl_report_end(session, NULL, NULL);
    return debug;
}

/* The line may belong to a function that was inlined. */
static const char *inlined_function(Dwfl_Module *debug, uint64_t address)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(debug, address, &bias);
    Dwarf_Die *scopes = NULL;
    int count = unit ? dwarf_getscopes(unit, address - bias, &scopes) : 0;
    const char *name = NULL;
    for (int i = 0; !name && i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++)
        if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine)
            name = dwarf_diename(&scopes[i]);
    free(scopes);
    return name;
}

static void set_function(struct frame_description *description, const char *symbol)
{
    char *readable = NULL;
#ifdef HAVE_CXA_DEMANGLE
    readable = g_str_has_prefix(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
#endif
    g_strlcpy(description->function, readable ? readable : symbol, sizeof description->function);
    free(readable);
}

static void describe(const struct module *module, uint64_t address, struct frame_description *description)
{
    const struct symbol *symbol = symbols_find(&module->symbols, address);
    const char *function = module->debug ? inlined_function(module->debug, address) : NULL;
    if (!function && symbol)
        function = symbol->name;
    GElf_Off inside;
    GElf_Sym entry;
    const char *nearest = !function && module->debug ? dwfl_module_addrinfo(module->debug, address, &inside,
                                                                            &entry, NULL, NULL, NULL)
                                                     : NULL;
    set_function(description, function ? function : nearest && inside < entry.st_size ? nearest : "");
    g_strlcpy(description->module, module->name, sizeof description->module);
    Dwfl_Line *line = module->debug ? dwfl_module_getsrc(module->debug, address) : NULL;
    const char *file = line ? dwfl_lineinfo(line, NULL, &description->line, NULL, NULL, NULL) : NULL;
    if (file) {
        size_t excess = strlen(file) - MIN(strlen(file), sizeof description->file - 1);
        g_strlcpy(description->file, file + excess, sizeof description->file);
    }
}

struct frame_description describe_location(const struct location *location)
{
    struct module *module = location->module;
    if (!module)
        return (struct frame_description){.offset = location->address};
    if (!module->descriptions) {
        module->descriptions = g_hash_table_new(NULL, NULL);
        module->debug = open_debug(module);
    }
    struct frame_description *description =
        g_hash_table_lookup(module->descriptions, GSIZE_TO_POINTER(location->address));
    if (!description) {
        description = g_new0(struct frame_description, 1);
        description->offset = location->address;
        describe(module, location->address, description);
        g_hash_table_insert(module->descriptions, GSIZE_TO_POINTER(location->address), description);
    }
    return *description;
}
