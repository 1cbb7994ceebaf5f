/* Prints the IR in the form that print.h shows. Values and blocks keep their names from the PTX, made unique. */
#include "ir/print.h"

#include "abi/reflection.h"
#include "ir/spelling.h"
#include "ir/stage.h"
#include "support/bits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_DECIMAL = 0xffff
};

typedef struct namer {
    text name;
    map uses;
    uint32_t unnamed;
} namer;

typedef struct printer {
    text *out;
    arena *scratch;
    const char **symbols;
    const char **functions;
    /* These describe the function that is being printed. */
    const ir_function *function;
    const char **values;
    const char **blocks;
    const char **variables;
} printer;

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

/* Turns `wanted` into a name that is one token for the parser, and that `names` has not returned before. If there is no
 * wanted name, the result is a number. */
static const char *unique_name(namer *names, const char *wanted)
{
    text *name = &names->name;
    name->bytes.count = 0;
    if (wanted && *wanted == '%')
        wanted++;
    if (!wanted || !*wanted) {
        text_printf(name, "%u", ++names->unnamed);
    } else {
        for (const char *c = wanted; *c; c++)
            text_append(name, is_letter(*c) || (c > wanted && *c >= '0' && *c <= '9') ? c : "_", 1);
        uint32_t use = ++*map_slot(name->memory, &names->uses, name->bytes.items, name->bytes.count);
        if (use > 1)
            text_printf(name, ".%u", use);
    }
    return arena_string(name->memory, name->bytes.items, name->bytes.count);
}

/* A call or a matrix operation has no value, but needs a name if IR_RESULT or IR_FRAGMENT instructions refer to it. */
static bool needs_name(const ir_function *function, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    ir_op next = ir_op_of(function, instruction->next);
    return instruction->type != IR_VOID || next == IR_RESULT || next == IR_FRAGMENT;
}

static void name_function(printer *state, arena *memory)
{
    const ir_function *function = state->function;
    state->values = arena_new_array(memory, const char *, function->value_count);
    state->blocks = arena_new_array(memory, const char *, function->blocks.count);
    state->variables = arena_new_array(memory, const char *, function->variables.count);
    namer values = {{memory}};
    namer blocks = {{memory}};
    for (uint32_t i = 0; i < function->variables.count; i++)
        state->variables[i] = unique_name(&values, function->variables.items[i].name);
    ir_for_each_block (function, block) {
        const char *name = ir_block_at(function, block)->name;
        state->blocks[block] = unique_name(&blocks, name || block != IR_ENTRY_BLOCK ? name : "entry");
        ir_for_each_instruction (function, block, value) {
            if (needs_name(function, value))
                state->values[value] = unique_name(&values, ir_at(function, value)->name);
        }
    }
}

static void print_constant(text *out, ir_type type, uint64_t bits)
{
    int64_t number = sign_extend(bits, ir_type_bits(type));
    if (!ir_type_is_float(type) && bits <= LARGEST_DECIMAL)
        text_printf(out, "%" PRIu64, bits);
    else if (!ir_type_is_float(type) && number < 0 && number >= -LARGEST_DECIMAL)
        text_printf(out, "%" PRId64, number);
    else
        text_printf(out, "0x%" PRIx64, bits);
}

static void print_operand(const printer *state, ir_value user, uint32_t index)
{
    ir_value value = ir_operand(state->function, user, index);
    const ir_instruction *operand = ir_at(state->function, value);
    bool is_literal = operand->op == IR_CONSTANT || operand->op == IR_UNDEFINED;
    if (is_literal && operand->type != ir_type_of(state->function, user)) {
        ir_spell_type(operand->type, state->out);
        text_printf(state->out, " ");
    }
    if (operand->op == IR_CONSTANT)
        print_constant(state->out, operand->type, operand->immediate);
    else if (operand->op == IR_UNDEFINED)
        text_printf(state->out, "undefined");
    else if (operand->op == IR_ARGUMENT)
        text_printf(state->out, "argument %" PRIu64, operand->immediate);
    else if (operand->op == IR_ADDRESS)
        text_printf(state->out, "@%s", state->symbols[operand->immediate]);
    else
        text_printf(state->out, "%%%s", state->values[value] ? state->values[value] : "<removed>");
}

static int compare_edges(const void *a, const void *b)
{
    const ir_edge *left = a;
    const ir_edge *right = b;
    if (left->block != right->block)
        return left->block < right->block ? -1 : 1;
    return (left->index > right->index) - (left->index < right->index);
}

/* The operands are sorted by predecessor, so that the text does not depend on the order in which edges were added. */
static void print_phi_operands(const printer *state, ir_value phi)
{
    const ir_function *function = state->function;
    const ir_edge_array *predecessors = &ir_block_at(function, ir_at(function, phi)->block)->predecessors;
    ir_edge *sorted = arena_copy(state->scratch, predecessors->items, predecessors->count * sizeof *sorted);
    qsort(sorted, predecessors->count, sizeof *sorted, compare_edges);
    for (uint32_t i = 0; i < predecessors->count; i++) {
        text_printf(state->out, "%s [%s: ", i ? "," : "", state->blocks[sorted[i].block]);
        print_operand(state, phi, ir_block_at(function, sorted[i].block)->successors.items[sorted[i].index].index);
        text_printf(state->out, "]");
    }
}

static void print_immediate(const printer *state, const ir_instruction *instruction)
{
    ir_op op = instruction->op;
    bool has_axis = op == IR_SPECIAL && instruction->mode.kind <= IR_SPECIAL_GRID_SIZE;
    if (op == IR_GET || op == IR_SET)
        text_printf(state->out, " #%%%s", state->variables[instruction->immediate]);
    else if (op == IR_CALL || op == IR_BUILTIN)
        text_printf(state->out, " #@%s", state->functions[instruction->immediate]);
    else if (instruction->immediate || has_axis || op == IR_EXTRACT || op == IR_RESULT || op == IR_GOTO ||
             op == IR_JOIN || op == IR_FRAGMENT)
        text_printf(state->out, " #%" PRIu64, instruction->immediate);
}

static void print_instruction(const printer *state, ir_value value)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    text *out = state->out;
    text_printf(out, "    ");
    if (state->values[value])
        text_printf(out, "%%%s = ", state->values[value]);
    text_printf(out, "%s", ir_ops[instruction->op].name);
    ir_spell_mode(instruction->op, instruction->mode, out);
    if (instruction->type != IR_VOID) {
        text_printf(out, " ");
        ir_spell_type(instruction->type, out);
    }
    print_immediate(state, instruction);
    if (instruction->op == IR_PHI)
        print_phi_operands(state, value);
    for (uint32_t i = 0; instruction->op != IR_PHI && i < instruction->operand_count; i++) {
        text_printf(out, i ? ", " : " ");
        print_operand(state, value, i);
    }
    const ir_edge_array *successors = &ir_block_at(state->function, instruction->block)->successors;
    for (uint32_t i = 0; !instruction->next && i < successors->count; i++)
        text_printf(out, "%s%s", i ? ", " : " -> ", state->blocks[successors->items[i].block]);
    text_printf(out, "\n");
}

static void print_block(const printer *state, ir_block block)
{
    const ir_block_data *data = ir_block_at(state->function, block);
    text_printf(state->out, "%s:", state->blocks[block]);
    if (data->merge != IR_NO_BLOCK)
        text_printf(state->out, " merge %s", state->blocks[data->merge]);
    if (data->continue_target != IR_NO_BLOCK)
        text_printf(state->out, " continue %s", state->blocks[data->continue_target]);
    text_printf(state->out, "\n");
    ir_for_each_instruction (state->function, block, value)
        print_instruction(state, value);
}

static void print_types(text *out, const char *before, const ir_type_array *types)
{
    text_printf(out, "%s(", before);
    for (uint32_t i = 0; i < types->count; i++) {
        text_printf(out, "%s", i ? ", " : "");
        ir_spell_type(types->items[i], out);
    }
    text_printf(out, ")");
}

static void print_function(printer *state, const ir_function *function)
{
    text *out = state->out;
    state->function = function;
    name_function(state, state->scratch);
    text_printf(out, "%sfunction @%s", out->bytes.count ? "\n" : "", state->functions[function->index]);
    print_types(out, "", &function->parameters);
    if (function->results.count)
        print_types(out, " -> ", &function->results);
    if (function->address)
        text_printf(out, " address 0x%" PRIx64, function->address);
    text_printf(out, "%s {\n", function->structured ? " structured" : "");
    for (uint32_t i = 0; i < function->variables.count; i++) {
        text_printf(out, "    variable %%%s ", state->variables[i]);
        ir_spell_type(function->variables.items[i].type, out);
        text_printf(out, "\n");
    }
    ir_for_each_block (function, block)
        print_block(state, block);
    text_printf(out, "}\n");
}

static void print_symbol(const printer *state, const ir_module *module, uint32_t index)
{
    const ir_symbol *symbol = &module->symbols.items[index];
    text space = {state->scratch};
    ir_spell_mode(IR_LOAD, (ir_mode){.space = symbol->space}, &space);
    text_printf(state->out, "symbol @%s %s size %" PRIu64 " align %u", state->symbols[index],
                symbol->space ? text_string(&space) + 1 : "?", symbol->size, symbol->alignment);
    if (symbol->offset)
        text_printf(state->out, " offset %" PRIu64, symbol->offset);
    if (symbol->owner < module->functions.count && module->functions.items[symbol->owner])
        text_printf(state->out, " owner @%s", state->functions[symbol->owner]);
    text_printf(state->out, "%s%s\n", symbol->dynamic ? " dynamic" : "", symbol->is_added ? " added" : "");
}

static void print_header(const ir_module *module, text *out)
{
    if (module->parameter_bytes)
        text_printf(out, "parameters %u\n", module->parameter_bytes);
    if (module->sync_words_offset)
        text_printf(out, "sync_words %llu\n", (unsigned long long)module->sync_words_offset);
    if (module->max_threads)
        text_printf(out, "max_threads %u\n", module->max_threads);
    if (module->is_before_sm_70)
        text_printf(out, "before_sm_70\n");
    for (uint32_t rest = module->stage; rest; rest &= rest - 1)
        text_printf(out, "%s %s%s", rest == module->stage ? "stage" : "", ir_stage_name(rest),
                    rest & (rest - 1) ? "" : "\n");
#define PRINT_FIELD(name)    \
    if (module->layout.name) \
        text_printf(out, "layout " #name " %u\n", (unsigned)module->layout.name);
    IR_LAYOUT_FIELDS(PRINT_FIELD)
#undef PRINT_FIELD
    for (hidden_kind which = 0; which < HIDDEN_COUNT; which++) {
        if (module->layout.hidden_offsets[which] != NOT_PASSED)
            text_printf(out, "layout %s %u\n", hidden_names[which], module->layout.hidden_offsets[which]);
    }
}

void ir_print(const ir_module *module, text *out)
{
    printer state = {out, arena_create_child(out->memory)};
    namer names = {{state.scratch}};
    state.symbols = arena_new_array(state.scratch, const char *, module->symbols.count);
    state.functions = arena_new_array(state.scratch, const char *, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const ir_function *function = module->functions.items[i];
        state.functions[i] = function ? unique_name(&names, function->name) : "<dropped>";
    }
    print_header(module, out);
    for (uint32_t i = 0; i < module->symbols.count; i++) {
        state.symbols[i] = unique_name(&names, module->symbols.items[i].name);
        print_symbol(&state, module, i);
    }
    array_for_each (&module->functions, function) {
        if (*function)
            print_function(&state, *function);
    }
    arena_destroy(state.scratch);
}
