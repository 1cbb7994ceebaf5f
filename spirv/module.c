#define SPV_ENABLE_UTILITY_CODE
#include "spirv/module.h"

#include <stdarg.h>
#include <stdio.h>

/* The header defines this function inline, so C requires one source file to provide its external definition. */
extern inline void SpvHasResultAndType(SpvOp opcode, bool *has_result, bool *has_type); /* NOLINT(readability-*) */

enum {
    CAUSE_CAPACITY = 256,
    WORD_BITS = 32
};

typedef struct reader {
    spirv_module *module;
    bool *is_guess; /* For each id, whether its definition is only a guess about an unknown instruction. */
    bool in_function;
    uint32_t block;            /* The block that is being read, or CFG_NONE. */
    uint32_t last_instruction; /* That block's latest instruction, not counting OpLine and OpNoLine. */
} reader;

void spirv_malformed(const spirv_module *module, uint32_t at, const char *format, ...)
{
    char cause[CAUSE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    context_fail(arena_context(module->memory), PTX2SPV_ERROR_INPUT, NO_LOCATION, "malformed SPIR-V at word %u: %s", at,
                 cause);
}

uint32_t spirv_word(const spirv_module *module, uint32_t at, uint32_t index)
{
    if (index >= spirv_length(module, at))
        spirv_malformed(module, at, "the instruction (opcode %u) has too few operands", spirv_op(module, at));
    return module->words[at + index];
}

const spirv_definition *spirv_find(const spirv_module *module, uint32_t user, uint32_t id)
{
    if (id >= module->bound || !module->ids[id].at)
        spirv_malformed(module, user, "%%%u is not defined", id);
    return &module->ids[id];
}

static void read_header(spirv_module *module, const void *bytes, size_t size)
{
    ptx2spv_context *context = arena_context(module->memory);
    if (size / sizeof(uint32_t) > UINT32_MAX / 2)
        context_fail(context, PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION, "the module is larger than 8 GiB");
    uint32_t *words = arena_copy(module->memory, bytes, size);
    module->words = words;
    module->count = (uint32_t)(size / sizeof *words);
    if (!module->count || (words[0] != SpvMagicNumber && __builtin_bswap32(words[0]) != SpvMagicNumber))
        context_fail(context, PTX2SPV_ERROR_INPUT, NO_LOCATION,
                     "this is not a SPIR-V binary: it does not start with the magic number 0x%08x", SpvMagicNumber);
    if (size % sizeof *words || module->count < SPIRV_HEADER_WORDS)
        spirv_malformed(module, module->count, "the module is cut short");
    for (uint32_t i = module->count; words[0] != SpvMagicNumber;) {
        i--;
        words[i] = __builtin_bswap32(words[i]);
    }
    module->bound = words[SPIRV_BOUND_WORD];
    if (!module->bound || module->bound > SPIRV_MAX_BOUND)
        spirv_malformed(module, SPIRV_BOUND_WORD, "the bound on ids is %u, and must be 1 to %d", module->bound,
                        SPIRV_MAX_BOUND);
}

static void define(reader *state, uint32_t at, uint32_t id, uint32_t type, bool is_guess)
{
    spirv_module *module = state->module;
    if (!id || id >= module->bound)
        spirv_malformed(module, at, "%%%u is outside the module's bound of %u", id, module->bound);
    if (module->ids[id].at && !state->is_guess[id])
        spirv_malformed(module, at, "%%%u is defined twice", id);
    module->ids[id] = (spirv_definition){at, type, state->block};
    state->is_guess[id] = is_guess;
}

static bool is_unused(const spirv_module *module, uint32_t id)
{
    return id && id < module->bound && !module->ids[id].at;
}

static bool may_be_type(const spirv_module *module, uint32_t id)
{
    return id < module->bound && module->ids[id].at && !module->ids[id].type && module->ids[id].block == CFG_NONE;
}

/* Guesses the result id of an instruction that is newer than our headers. If its operands start with a type and an
 * unused id, it is assumed to define a value. Outside functions, if they start with an unused id, it is assumed to
 * define a type. A later definition of the id by a known instruction overrides the guess. */
static void guess_result(reader *state, uint32_t at)
{
    spirv_module *module = state->module;
    const uint32_t *words = module->words + at;
    uint32_t length = spirv_length(module, at);
    bool is_value = length > 2 && may_be_type(module, words[1]) && is_unused(module, words[2]);
    bool is_type = length > 1 && !state->in_function && is_unused(module, words[1]);
    if ((is_value || is_type) && !spirv_id_operands(module->grammar, words))
        define(state, at, words[is_value ? 2 : 1], is_value ? words[1] : 0, true);
}

static void read_result(reader *state, uint32_t at)
{
    bool has_result;
    bool has_type;
    SpvHasResultAndType(spirv_op(state->module, at), &has_result, &has_type);
    if (has_result)
        define(state, at, spirv_word(state->module, at, 1 + has_type), has_type ? state->module->words[at + 1] : 0,
               false);
    else
        guess_result(state, at);
}

static bool is_known_terminator(SpvOp op)
{
    return (op >= SpvOpBranch && op <= SpvOpUnreachable) || op == SpvOpTerminateInvocation ||
           op == SpvOpIgnoreIntersectionKHR || op == SpvOpTerminateRayKHR || op == SpvOpEmitMeshTasksEXT;
}

/* An unknown instruction at the end of a block is assumed to be a terminator without successors. */
static void close_block(reader *state, uint32_t at)
{
    spirv_module *module = state->module;
    if (state->block == CFG_NONE)
        return;
    uint32_t last = state->last_instruction;
    if (!is_known_terminator(spirv_op(module, last)) && spirv_id_operands(module->grammar, module->words + last))
        spirv_malformed(module, at, "block %%%u has no terminator",
                        module->words[array_last(&module->blocks).label + 1]);
    array_last(&module->blocks).terminator = last;
    state->block = CFG_NONE;
}

static void read_layout(reader *state, uint32_t at)
{
    spirv_module *module = state->module;
    SpvOp op = spirv_op(module, at);
    if ((op == SpvOpLabel || op == SpvOpFunctionEnd) && !state->in_function)
        spirv_malformed(module, at, "%s stands outside any function", op == SpvOpLabel ? "OpLabel" : "OpFunctionEnd");
    if (op == SpvOpFunction) {
        if (state->in_function)
            spirv_malformed(module, at, "a function starts inside another");
        state->in_function = true;
        array_push(module->memory, &module->functions, (spirv_function){at, 0, module->blocks.count});
    } else if (op == SpvOpFunctionEnd) {
        close_block(state, at);
        state->in_function = false;
        array_last(&module->functions).end = at;
    } else if (op == SpvOpLabel) {
        close_block(state, at);
        state->block = module->blocks.count;
        state->last_instruction = at;
        array_push(module->memory, &module->blocks, (spirv_block){at});
        array_last(&module->functions).block_count++;
    } else if (state->block != CFG_NONE && op != SpvOpLine && op != SpvOpNoLine) {
        if (is_known_terminator(spirv_op(module, state->last_instruction)))
            spirv_malformed(module, at, "an instruction follows a block's terminator");
        state->last_instruction = at;
    }
}

spirv_module spirv_read(arena *memory, spirv_grammar *grammar, const void *bytes, size_t size)
{
    spirv_module module = {memory, grammar};
    read_header(&module, bytes, size);
    module.ids = arena_new_array(memory, spirv_definition, module.bound);
    reader state = {&module, arena_new_array(memory, bool, module.bound), .block = CFG_NONE};
    spirv_for_each (&module, SPIRV_HEADER_WORDS, module.count, at) {
        if (!spirv_length(&module, at))
            spirv_malformed(&module, at, "an instruction has a length of 0");
        if (spirv_length(&module, at) > module.count - at)
            spirv_malformed(&module, at, "the module is cut short inside an instruction");
        read_layout(&state, at);
        read_result(&state, at);
    }
    if (state.in_function)
        spirv_malformed(&module, module.count, "the module is cut short inside a function");
    return module;
}

uint32_t spirv_block_number(const spirv_module *module, const spirv_function *function, uint32_t label)
{
    if (label >= module->bound || !module->ids[label].at || spirv_op(module, module->ids[label].at) != SpvOpLabel)
        return CFG_NONE;
    uint32_t number = module->ids[label].block - function->first_block;
    return number < function->block_count ? number : CFG_NONE;
}

static spirv_targets switch_targets(const spirv_module *module, uint32_t at)
{
    uint32_t selector = spirv_word(module, at, 1);
    uint32_t type_id = spirv_find(module, at, selector)->type;
    if (!type_id || spirv_op(module, spirv_find(module, at, type_id)->at) != SpvOpTypeInt)
        spirv_malformed(module, at, "the selector of a switch, %%%u, is no integer", selector);
    uint32_t stride = spirv_word(module, module->ids[type_id].at, 2) > WORD_BITS ? 3 : 2;
    uint32_t length = spirv_length(module, at);
    if (length < 3 || (length - 3) % stride)
        spirv_malformed(module, at, "a switch does not have a label for each case and the default");
    return (spirv_targets){2, stride, (length - 3) / stride + 1};
}

spirv_targets spirv_targets_of(const spirv_module *module, uint32_t terminator)
{
    switch (spirv_op(module, terminator)) {
    case SpvOpBranch:
        return (spirv_targets){1, 1, 1};
    case SpvOpBranchConditional:
        spirv_find(module, terminator, spirv_word(module, terminator, 1));
        return (spirv_targets){2, 1, 2};
    case SpvOpSwitch:
        return switch_targets(module, terminator);
    default:
        return (spirv_targets){0};
    }
}

cfg_graph spirv_graph(arena *memory, const spirv_module *module, const spirv_function *function)
{
    cfg_pair_array edges = {0};
    for (uint32_t block = 0; block < function->block_count; block++) {
        uint32_t at = module->blocks.items[function->first_block + block].terminator;
        spirv_targets targets = spirv_targets_of(module, at);
        for (uint32_t i = 0; i < targets.count; i++) {
            uint32_t label = spirv_word(module, at, targets.first + i * targets.stride);
            uint32_t target = spirv_block_number(module, function, label);
            if (target == CFG_NONE)
                spirv_malformed(module, at, "a branch goes to %%%u, which is no block of its function", label);
            if (!target)
                spirv_malformed(module, at, "a branch goes to %%%u, the first block of its function", label);
            array_push(memory, &edges, (cfg_pair){block, target});
        }
    }
    return cfg_graph_from_edges(memory, function->block_count, edges.items, edges.count);
}
