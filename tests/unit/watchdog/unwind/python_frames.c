/* A Python 3.11 of two frames, made up in our own memory. */
#include "watchdog/unwind/python_frames.h"

#include <fcntl.h>
#include <unistd.h>

#include "tests/unit/unit.h"

struct heap {
    uint64_t runtime[8], interpreter[4], thread[24], cframe[2];
    uint64_t frames[2][10], code[26], name[8], table[5];
};

static uint64_t at(const void *pointer)
{
    return (uintptr_t)pointer;
}

static void fill(struct heap *heap, struct python_process *python)
{
    *heap = (struct heap){
        .runtime[5] = at(heap->interpreter),
        .interpreter[2] = at(heap->thread),
        .thread = {[7] = at(heap->cframe), [20] = 77},
        .cframe[1] = at(heap->frames[0]),
        .frames = {{[4] = at(heap->code), [6] = at(heap->frames[1]), [7] = at(heap->code + 23) + 2},
                   {[4] = at(heap->code), [7] = at(heap->code + 23)}},
        .code =
            {[1] = 0xc0de, [9] = 40, [14] = at(heap->name), [15] = at(heap->name), [17] = at(heap->table)},
        .name = {[2] = 2, [4] = 0x64, [6] = 'g' | 'o' << 8},
        .table = {[1] = 0xb17e, [2] = 4, [4] = 0x02e802e8}};
    python->runtime = at(heap->runtime);
}

static bool read_stack(const struct python_process *python, struct python_stack *stack)
{
    static struct python_copy copy = {.most = PYTHON_COPY_FRAMES};
    copy.chain = python_process_chain(python, 77);
    python_copy_take(getpid(), &copy);
    return python_frames_read(python, &copy, true, stack);
}

TEST(damaged_memory_gives_all_frames_or_none)
{
    static struct heap heap;
    static struct python_stack stack;
    struct python_process python = {open("/proc/self/mem", O_RDONLY), .code_type = 0xc0de,
                                    .bytes_type = 0xb17e};
    python_layout_find(11, (unsigned char[PYTHON_PUBLISHED_BYTES]){0}, &python.layout);
    fill(&heap, &python);
    CU_ASSERT(read_stack(&python, &stack) && stack.count == 2);
    CU_ASSERT(stack.frames[0].description.line == 42 && stack.frames[1].description.line == 41);
    ASSERT_TEXT(stack.frames[0].description.function, "go");
    g_autoptr(GRand) rand = g_rand_new_with_seed(3);
    int refused = 0;
    for (int trial = 0; trial < 1500; trial++) {
        uint64_t *words = heap.runtime;
        int count = sizeof heap / sizeof *words;
        uint64_t values[] = {0, 1, UINT64_MAX, g_rand_int(rand),
                             at(&heap) + 8 * (uint64_t)g_rand_int_range(rand, 0, count)};
        fill(&heap, &python);
        memcpy((char *)&heap + sizeof *words * (size_t)g_rand_int_range(rand, 0, count), &values[trial % 5],
               sizeof *words);
        bool is_whole = read_stack(&python, &stack);
        CU_ASSERT(is_whole ? stack.count <= 2 : stack.count == 0);
        refused += !is_whole;
    }
    CU_ASSERT(refused > 100);
    fill(&heap, &python);
    heap.thread[1] = heap.interpreter[0] = at(heap.thread);
    CU_ASSERT_EQUAL(python_process_chain(&python, 78).start, 0);
    close(python.memory);
}

TEST(a_version_is_read_only_if_it_is_known)
{
    struct python_layout layout;
    unsigned char published[PYTHON_PUBLISHED_BYTES] = "xdebugpy";
    CU_ASSERT_EQUAL(python_layout_find(8, published, &layout), PYTHON_UNKNOWN);
    CU_ASSERT_EQUAL(python_layout_find(15, published, &layout), PYTHON_UNKNOWN);
    CU_ASSERT_EQUAL(python_layout_find(13, published, &layout), PYTHON_SUPPORTED);
    published[233] = 1;
    CU_ASSERT_EQUAL(python_layout_find(13, published, &layout), PYTHON_UNKNOWN);
    published[16] = 1;
    CU_ASSERT_EQUAL(python_layout_find(14, published, &layout), PYTHON_FREE_THREADED);
}
