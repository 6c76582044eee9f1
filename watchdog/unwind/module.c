#include "watchdog/unwind/module.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/auxv.h>

#include "watchdog/recorder/notes.h"

static const struct {
    enum code code;
    const char *names;
} known_libraries[] = {
    {CODE_SYSTEM, "@(lib@(c|pthread|rt|dl)[.-]*|ld[.-]*|\\[vdso\\])"},
    {CODE_OPENMP, "lib@(gomp|omp|iomp5|nvomp|craymp)[.-]*"},
    {CODE_MPI,
     "@(lib@(open-pal|open-rte|pmix|pmi|pmi2)[.-]*|libmca_common_*|mca_*|pmix_mca_*|" RECORDER_LIBRARY ")"},
    {CODE_TRANSPORT,
     "lib@(uc[cmpst][._]*|fabric.*|*-fi.so*|psm*|ibverbs.*|mlx*|rdmacm.*|hcoll.*|cxi.*|xpmem.*)"},
};

static enum code code_of(const struct module *module, bool is_program)
{
    if (is_program)
        return CODE_PROGRAM;
    for (size_t i = 0; i < G_N_ELEMENTS(known_libraries); i++)
        if (fnmatch(known_libraries[i].names, module->name, FNM_EXTMATCH) == 0)
            return known_libraries[i].code;
    bool named_as_mpi = g_str_has_prefix(module->name, "libmpi") || g_str_has_prefix(module->name, "libfmpi");
    return named_as_mpi && (module->symbols.implements_mpi || !module->elf) ? CODE_MPI : CODE_LIBRARY;
}

/* The kernel maps the same one into every process, so ours will do. */
static Elf *open_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_memory(memcpy(g_malloc(size), header, size), size);
}

struct module *module_new(const char *path, int fd, bool is_program)
{
    struct module *module = g_new0(struct module, 1);
    module->path = g_strdup(path);
    module->name = strrchr(module->path, '/') ? strrchr(module->path, '/') + 1 : module->path;
    module->fd = fd;
    elf_version(EV_CURRENT);
    module->elf = strcmp(path, "[vdso]") == 0 ? open_vdso()
                  : fd >= 0                   ? elf_begin(fd, ELF_C_READ_MMAP, NULL)
                                              : NULL;
    module->unwind_table = module->elf ? dwarf_getcfi_elf(module->elf) : NULL;
    module->symbols = symbols_read(module->elf);
    module->code = code_of(module, is_program);
    module->is_python = fnmatch("?(lib|platform-)python?([0-9]*)", module->name, FNM_EXTMATCH) == 0;
    module->exports = g_hash_table_new(g_str_hash, g_str_equal);
    return module;
}

static uint64_t translate(const struct module *module, uint64_t position, bool from_file)
{
    GElf_Phdr segment;
    for (int i = 0; module->elf && gelf_getphdr(module->elf, i, &segment); i++) {
        uint64_t inside = position - (from_file ? segment.p_offset : segment.p_vaddr);
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz)
            return inside + (from_file ? segment.p_vaddr : segment.p_offset);
    }
    return position;
}

uint64_t module_address(const struct module *module, uint64_t file_offset)
{
    return translate(module, file_offset, true);
}

uint64_t module_file_offset(const struct module *module, uint64_t address)
{
    return translate(module, address, false);
}

uint64_t module_mapped_address(const struct module *module, uint64_t file_offset)
{
    /* The mapping starts at a page, which may still belong to the segment before. */
    GElf_Phdr segment;
    for (int i = 0; module->elf && gelf_getphdr(module->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            file_offset < segment.p_offset + segment.p_filesz)
            return segment.p_vaddr - segment.p_offset + file_offset;
    return file_offset;
}

enum code module_code_at(const struct module *module, uint64_t address)
{
    if (module->code > CODE_LIBRARY || !module->symbols.implements_mpi || !module->symbols.complete)
        return module->code;
    const struct symbol *symbol = symbols_find(&module->symbols, address);
    if (symbol && symbol->of_mpi)
        return CODE_MPI;
    /* Without a symbol it is a stub of the linker's. Only a fully static program holds the C library. */
    return !symbol || (symbol->reserved && module->symbols.needed->len == 0) ? CODE_SYSTEM : CODE_PROGRAM;
}

#if defined(__x86_64__)

static const unsigned char *bytes_at(const struct module *module, uint64_t address, size_t count)
{
    size_t size = 0;
    const char *file = module->elf ? elf_rawfile(module->elf, &size) : NULL;
    uint64_t offset = module_file_offset(module, address);
    return file && offset < size && count <= size - offset ? (const unsigned char *)file + offset : NULL;
}

/* An instruction that ends at END holds the distance to its target in its last four bytes. */
static uint64_t target_of(const unsigned char *distance_bytes, uint64_t end)
{
    int32_t distance;
    memcpy(&distance, distance_bytes, sizeof distance);
    return end + (uint64_t)(int64_t)distance;
}

const char *module_callee(const struct module *module, uint64_t return_address)
{
    enum {
        LONGEST_STUB = 11
    };
    const unsigned char *call = bytes_at(module, return_address - 6, 6);
    if (call && memcmp(call, "\xff\x15", 2) == 0)
        return g_hash_table_lookup(module->symbols.slots,
                                   GSIZE_TO_POINTER(target_of(call + 2, return_address)));
    if (!call || call[1] != 0xe8)
        return NULL;
    uint64_t target = target_of(call + 2, return_address);
    const struct symbol *direct = symbols_find(&module->symbols, target);
    if (direct)
        return direct->name;
    /* A stub is an indirect jump, perhaps after endbr64 and a bnd prefix. */
    const unsigned char *stub = bytes_at(module, target, LONGEST_STUB);
    const unsigned char *jump = stub ? memmem(stub, LONGEST_STUB - 4, "\xff\x25", 2) : NULL;
    if (!jump)
        return NULL;
    uint64_t slot = target_of(jump + 2, target + (uint64_t)(jump + 6 - stub));
    return g_hash_table_lookup(module->symbols.slots, GSIZE_TO_POINTER(slot));
}

#else

const char *module_callee(G_GNUC_UNUSED const struct module *module, G_GNUC_UNUSED uint64_t return_address)
{
    return NULL;
}

#endif

uint64_t module_export(struct module *module, const char *name)
{
    if (!g_hash_table_contains(module->exports, name))
        g_hash_table_insert(module->exports, (void *)name,
                            GSIZE_TO_POINTER(symbols_export(module->elf, name)));
    return GPOINTER_TO_SIZE(g_hash_table_lookup(module->exports, name));
}

bool module_needs(const struct module *module, const struct module *library)
{
    /* libfoo.so.1 is found as libfoo.so.1.2.3, or as libfoo-1.2.so. */
    size_t stem = strcspn(library->name, ".-");
    for (unsigned i = 0; i < module->symbols.needed->len; i++) {
        const char *needed = module->symbols.needed->pdata[i];
        if (strcspn(needed, ".-") == stem && strncmp(needed, library->name, stem) == 0)
            return true;
    }
    return false;
}
