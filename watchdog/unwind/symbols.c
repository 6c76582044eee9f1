#include "watchdog/unwind/symbols.h"

#include <stdlib.h>
#include <string.h>

#include "watchdog/evidence/calls.h"

static bool is_call(const char *symbol)
{
    char name[8];
    return calls_name_of_symbol(symbol, name, sizeof name);
}

/* Not MPI_ or mpi_: programs name their own functions so, and every real call has a PMPI alias. */
static bool has_mpi_prefix(const char *name)
{
    static const char *const prefixes[] = {
        "PMPI",  "pmpi_", "MPIR_", "MPID", "MPII_", "MPIC_", "MPIU", "MPIO", "MPL_", "ADIO",   "PMI", "pmix_",
        "ompi_", "opal_", "orte_", "mca_", "yaks",  "ucp_",  "uct_", "ucs_", "ofi_", "hwloc_", "psm"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (*name == *prefixes[i] && g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

static void read_functions(struct symbols *symbols, Elf *elf, Elf_Data *data, const GElf_Shdr *header)
{
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        const char *name = elf_strptr(elf, header->sh_link, entry.st_name);
        if (!name || GELF_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_shndx == SHN_UNDEF)
            continue;
        struct symbol symbol = {.address = entry.st_value,
                                .size = entry.st_size,
                                .name = name,
                                .global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
                                .of_mpi = has_mpi_prefix(name),
                                .reserved = name[0] == '_' && name[1] != 'Z' && name[1] != 'Q' &&
                                            !strstr(name, "_MOD_")};
        g_array_append_val(symbols->functions, symbol);
        char call[8];
        if (calls_name_outside_mpi(name, call, sizeof call))
            g_array_append_val(symbols->other_calls, symbol);
        if (symbol.global && is_call(name)) {
            g_hash_table_insert(symbols->mpi_calls, (void *)name, GSIZE_TO_POINTER(entry.st_value));
            symbols->implements_mpi |= g_ascii_tolower(*name) == 'p';
        }
    }
}

static void read_slots(struct symbols *symbols, Elf *elf, Elf_Data *data, const GElf_Shdr *header)
{
    Elf_Scn *table = elf_getscn(elf, header->sh_link);
    Elf_Data *entries = elf_getdata(table, NULL);
    GElf_Shdr table_header;
    GElf_Rela relocation;
    GElf_Sym entry;
    for (int i = 0; gelf_getshdr(table, &table_header) && gelf_getrela(data, i, &relocation); i++) {
        int index = (int)GELF_R_SYM(relocation.r_info);
        const char *name = index && gelf_getsym(entries, index, &entry) && entry.st_shndx == SHN_UNDEF
                               ? elf_strptr(elf, table_header.sh_link, entry.st_name)
                               : NULL;
        if (name && is_call(name))
            g_hash_table_insert(symbols->slots, GSIZE_TO_POINTER(relocation.r_offset), (void *)name);
    }
}

static void read_needed(struct symbols *symbols, Elf *elf, Elf_Data *data, const GElf_Shdr *header)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        char *name = entry.d_tag == DT_NEEDED ? elf_strptr(elf, header->sh_link, entry.d_un.d_val) : NULL;
        if (name)
            g_ptr_array_add(symbols->needed, name);
    }
}

static int compare_addresses(const void *left_pointer, const void *right_pointer)
{
    const struct symbol *left = left_pointer;
    const struct symbol *right = right_pointer;
    return (left->address > right->address) - (left->address < right->address);
}

static int alias_preference(const struct symbol *symbol)
{
    return is_call(symbol->name) * 2 + (*symbol->name != '_');
}

static void merge_aliases(GArray *functions)
{
    struct symbol *all = (struct symbol *)functions->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < functions->len; i++) {
        if (kept == 0 || all[kept - 1].address != all[i].address) {
            all[kept++] = all[i];
            continue;
        }
        struct symbol *first = &all[kept - 1];
        first->name = alias_preference(&all[i]) > alias_preference(first) ? all[i].name : first->name;
        first->size = MAX(first->size, all[i].size);
        first->global |= all[i].global;
        first->of_mpi |= all[i].of_mpi;
        first->reserved |= all[i].reserved;
    }
    g_array_set_size(functions, kept);
}

/* The linker keeps an archive's code together, so a file-local function between two of MPI's is MPI's. */
static void claim_local_functions(GArray *functions)
{
    struct symbol *all = (struct symbol *)functions->data;
    for (unsigned i = 0, last_known = 0; i < functions->len; i++) {
        if (!all[i].of_mpi && !all[i].global)
            continue;
        for (unsigned between = last_known; all[i].of_mpi && all[last_known].of_mpi && between < i; between++)
            all[between].of_mpi = true;
        last_known = i;
    }
}

struct symbols symbols_read(Elf *elf)
{
    struct symbols symbols = {.functions = g_array_new(FALSE, FALSE, sizeof(struct symbol)),
                              .mpi_calls = g_hash_table_new(g_str_hash, g_str_equal),
                              .other_calls = g_array_new(FALSE, FALSE, sizeof(struct symbol)),
                              .slots = g_hash_table_new(NULL, NULL),
                              .needed = g_ptr_array_new()};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         elf && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            read_functions(&symbols, elf, elf_getdata(section, NULL), &header);
        else if (header.sh_type == SHT_RELA)
            read_slots(&symbols, elf, elf_getdata(section, NULL), &header);
        else if (header.sh_type == SHT_DYNAMIC)
            read_needed(&symbols, elf, elf_getdata(section, NULL), &header);
        symbols.complete |= header.sh_type == SHT_SYMTAB;
    }
    g_array_sort(symbols.functions, compare_addresses);
    merge_aliases(symbols.functions);
    claim_local_functions(symbols.functions);
    return symbols;
}

static int compare_with_range(const void *address_pointer, const void *symbol_pointer)
{
    uint64_t address = *(const uint64_t *)address_pointer;
    const struct symbol *symbol = symbol_pointer;
    return address < symbol->address ? -1 : address - symbol->address >= MAX(symbol->size, 1);
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
    const GArray *functions = symbols->functions;
    return functions->len
               ? bsearch(&address, functions->data, functions->len, sizeof(struct symbol), compare_with_range)
               : NULL;
}

uint64_t symbols_export(Elf *elf, const char *name)
{
    GElf_Shdr header;
    GElf_Sym entry;
    for (Elf_Scn *section = NULL;
         elf && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        Elf_Data *data = header.sh_type == SHT_DYNSYM ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; data && gelf_getsym(data, i, &entry); i++)
            if (entry.st_shndx != SHN_UNDEF &&
                g_strcmp0(elf_strptr(elf, header.sh_link, entry.st_name), name) == 0)
                return entry.st_value;
    }
    return 0;
}
