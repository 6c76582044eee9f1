#include "watchdog/unwind/unwind.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#define DEEPEST_EXPRESSION 16

struct walk {
    const struct snapshot *snapshot;
    const unsigned char *stack;
    const struct machine_state *callee;
    uint64_t frame_address;
    bool ran_off_copy;
};

static bool load(struct walk *walk, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - walk->snapshot->stack_address;
    if (offset >= walk->snapshot->stack_length || walk->snapshot->stack_length - offset < sizeof *value) {
        walk->ran_off_copy |= address > walk->snapshot->stack_address;
        return false;
    }
    memcpy(value, walk->stack + offset, sizeof *value);
    return true;
}

static bool read_register(const struct walk *walk, uint64_t number, uint64_t offset, uint64_t *value)
{
    if (number >= MACHINE_REGISTERS || !(walk->callee->known >> number & 1))
        return false;
    *value = walk->callee->registers[number] + offset;
    return true;
}

static bool operand(const struct walk *walk, const Dwarf_Op *op, uint64_t *value)
{
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return read_register(walk, (uint64_t)(op->atom - DW_OP_breg0), op->number, value);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return read_register(walk, op->number, op->atom == DW_OP_bregx ? op->number2 : 0, value);
    bool literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;
    *value = literal                            ? (uint64_t)op->atom - DW_OP_lit0
             : op->atom == DW_OP_call_frame_cfa ? walk->frame_address
                                                : op->number;
    return literal || op->atom == DW_OP_call_frame_cfa ||
           (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* The operations that compilers, linkers' stubs and signal frames use. */
static bool evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    uint64_t values[DEEPEST_EXPRESSION];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (op->atom == DW_OP_plus_uconst && depth > 0)
            values[depth - 1] += op->number;
        else if (depth < DEEPEST_EXPRESSION && operand(walk, op, &values[depth]))
            depth++;
        else if (depth > 1 && combine(op->atom, &values[depth - 2], values[depth - 1]))
            depth--;
        else if (op->atom != DW_OP_stack_value && op->atom != DW_OP_drop &&
                 !(op->atom == DW_OP_deref && depth > 0 && load(walk, values[depth - 1], &values[depth - 1])))
            return false;
        depth -= op->atom == DW_OP_drop && depth > 0;
    }
    *result = depth > 0 ? values[depth - 1] : 0;
    return depth > 0;
}

enum rule {
    RULE_UNDEFINED,
    RULE_FAILED,
    RULE_FOUND,
};

static enum rule recover(struct walk *walk, Dwarf_Frame *rules, int number, uint64_t *value)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(rules, number, room, &ops, &count) != 0)
        return RULE_FAILED;
    /* Some versions of libdw forget that rbx is callee-saved. */
    if (count == 0 && ops && !(MACHINE_CALLEE_SAVED >> number & 1))
        return RULE_UNDEFINED;
    if (count == 0)
        return read_register(walk, (uint64_t)number, 0, value) ? RULE_FOUND : RULE_FAILED;
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;
    return evaluate(walk, ops, count, value) && (is_value || load(walk, *value, value)) ? RULE_FOUND
                                                                                        : RULE_FAILED;
}

/* RULE_UNDEFINED at the thread's first frame. INTERRUPTED: the caller did not call, but got a signal. */
static enum rule step(struct walk *walk, Dwarf_Frame *rules, struct machine_state *caller, bool *interrupted)
{
    Dwarf_Op *ops;
    size_t count;
    int return_register = dwarf_frame_info(rules, NULL, NULL, interrupted);
    if (return_register < 0 || return_register >= MACHINE_REGISTERS ||
        dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(walk, ops, count, &walk->frame_address))
        return RULE_FAILED;
    *caller = (struct machine_state){.registers[MACHINE_STACK_POINTER] = walk->frame_address,
                                     .known = 1U << MACHINE_STACK_POINTER};
    for (int number = 0; number < MACHINE_REGISTERS; number++)
        if ((*interrupted || MACHINE_CALLEE_SAVED >> number & 1) &&
            recover(walk, rules, number, &caller->registers[number]) == RULE_FOUND)
            caller->known |= 1U << number;
    enum rule found = recover(walk, rules, return_register, &caller->program_counter);
#if defined(__aarch64__)
    caller->program_counter &= (UINT64_C(1) << 48) - 1; /* without its authentication code */
#endif
    caller->registers[return_register] = caller->program_counter;
    caller->known |= *interrupted ? 0 : 1U << return_register;
    return found == RULE_FOUND && caller->program_counter == 0 ? RULE_UNDEFINED : found;
}

/* A stop delivers a pending signal first, so samples often find its handler, just entered or all but empty.
 */
static bool is_bare_handler(const struct trace *trace)
{
    return trace->count == 2 && trace->frames[1].state.registers[MACHINE_STACK_POINTER] -
                                        trace->frames[0].state.registers[MACHINE_STACK_POINTER] <=
                                    sizeof(uint64_t);
}

void unwind(struct space *space, const struct snapshot *snapshot, const unsigned char *stack,
            struct trace *trace)
{
    struct walk walk = {.snapshot = snapshot, .stack = stack};
    struct machine_state state = snapshot->state;
    enum rule outcome = RULE_FOUND;
    /* After a system call, the program counter may be just past the end of its function. */
    bool exact = state.syscall < 0;
    trace->count = 0;
    while (outcome == RULE_FOUND && trace->count < UNWIND_FRAMES) {
        struct frame *frame = &trace->frames[trace->count];
        outcome = RULE_FAILED;
        if (!space_locate(space, state.program_counter - !exact, &frame->location))
            break;
        const struct module *module = frame->location.module;
        frame->state = state;
        frame->code = module ? module_code_at(module, frame->location.address) : CODE_PROGRAM;
        trace->count++;
        walk.callee = &frame->state;
        walk.ran_off_copy = false;
        Dwarf_Frame *rules;
        if (module && module->unwind_table &&
            dwarf_cfi_addrframe(module->unwind_table, frame->location.address, &rules) == 0) {
            outcome = step(&walk, rules, &state, &exact);
            free(rules);
            if (outcome == RULE_FOUND && exact && is_bare_handler(trace))
                trace->count = 0;
        }
    }
    trace->complete = outcome == RULE_UNDEFINED;
    trace->truncated = outcome == RULE_FAILED && walk.ran_off_copy;
}

const char *unwind_function(const struct frame *frame)
{
    const struct module *module = frame->location.module;
    const struct symbol *symbol = module ? symbols_find(&module->symbols, frame->location.address) : NULL;
    return symbol ? symbol->name : "";
}
