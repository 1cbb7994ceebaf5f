/* Logical SPIR-V gives a variable one type, so local memory, the push constants and, where the target has no explicit
 * layout, shared memory are arrays of words. This makes every load and store in them one of a whole word. */
#include "lower/passes.h"
#include "lower/subword.h"
#include "support/bits.h"

enum {
    MAX_WORDS = IR_MAX_TYPE_BITS / 32
};

typedef struct word_lowering {
    const pass_context *pass;
    ir_function *kernel;
    bool has_partial_shared_stores;
} word_lowering;

static bool is_shared_access(const ir_function *kernel, ir_value value)
{
    return ir_accesses_memory(kernel, value) && ir_at(kernel, value)->mode.space == IR_SPACE_SHARED;
}

/* Words have 64 bits where some access must move 64 at once, or where none moves less. */
static void choose_shared_word(word_lowering *state)
{
    const target *device = state->pass->target;
    if (target_has(device, FEATURE_SHARED_LAYOUT) && target_has(device, FEATURE_SHARED_LAYOUT8) &&
        target_has(device, FEATURE_SHARED_LAYOUT16))
        return;
    uint64_t narrowest = IR_MAX_TYPE_BITS;
    uint64_t narrowest_store = IR_MAX_TYPE_BITS;
    bool needs_wide = false;
    ir_for_each_value (state->kernel, value) {
        if (!is_shared_access(state->kernel, value))
            continue;
        unsigned bits = ir_type_bits(ir_accessed_type(state->kernel, value));
        narrowest = min_u64(narrowest, bits);
        if (ir_op_of(state->kernel, value) != IR_LOAD)
            narrowest_store = min_u64(narrowest_store, bits);
        bool can_split =
            ir_op_of(state->kernel, value) <= IR_STORE && !target_has(device, FEATURE_SHARED_INT64_ATOMICS);
        needs_wide |= bits == 64 && ir_at(state->kernel, value)->mode.order != IR_ORDER_WEAK && !can_split;
    }
    ir_layout *layout = &state->kernel->module->layout;
    layout->shared_word_bits = needs_wide || narrowest >= 64 ? 64 : 32;
    state->has_partial_shared_stores = narrowest_store < layout->shared_word_bits;
}

static void lower_wide(ir_builder *builder, ir_value value, ir_type word)
{
    ir_function *kernel = builder->function;
    const ir_instruction *access = ir_at(kernel, value);
    uint32_t count = ir_type_bits(ir_accessed_type(kernel, value)) / ir_type_bits(word);
    ir_value words[MAX_WORDS] = {0};
    if (access->op == IR_STORE)
        ir_build_split(builder, ir_operand(kernel, value, 1), words, count);
    for (uint32_t i = 0; i < count; i++) {
        ir_value address = ir_operand(kernel, value, 0);
        if (ir_is_constant(kernel, address))
            address =
                ir_constant(kernel, IR_I32, ir_at(kernel, address)->immediate + (uint64_t)i * ir_type_bytes(word));
        else if (i)
            address = ir_build_with_constant(builder, IR_ADD, address, (uint64_t)i * ir_type_bytes(word));
        if (access->op == IR_STORE)
            ir_build_store(builder, access->mode, address, words[i]);
        else
            words[i] = ir_build_load(builder, word, access->mode, address);
    }
    if (access->op == IR_LOAD)
        ir_replace(kernel, value, ir_build_join(builder, access->type, words, count));
}

/* Other threads may be writing the rest of a shared word, so there a store is an atomic exchange, and a load is atomic
 * too, which keeps it from being a data race. */
static void lower_narrow(const word_lowering *state, ir_builder *builder, ir_value value, ir_type word)
{
    ir_function *kernel = state->kernel;
    ir_mode mode = ir_at(kernel, value)->mode;
    if (mode.space == IR_SPACE_SHARED && state->has_partial_shared_stores && mode.order == IR_ORDER_WEAK) {
        mode.flags |= IR_MERGEABLE;
        mode.order = IR_ORDER_RELAXED;
        mode.scope = IR_SCOPE_BLOCK;
    }
    ir_type type = ir_accessed_type(kernel, value);
    ir_value address = ir_operand(kernel, value, 0);
    bool is_store = ir_op_of(kernel, value) == IR_STORE;
    if (is_store && mode.space == IR_SPACE_SHARED) {
        mode.kind = IR_ATOMIC_EXCHANGE;
        ir_value bits = ir_build_bitcast(builder, ir_integer_type(ir_type_bits(type)), ir_operand(kernel, value, 1));
        ir_build(builder, IR_ATOMIC, ir_type_of(kernel, bits), mode, IR_OPERANDS(address, bits));
        return;
    }
    subword part = subword_locate(builder, address, type, word);
    ir_value whole = ir_build_load(builder, word, mode, part.address);
    if (is_store)
        ir_build_store(builder, mode, part.address,
                       subword_insert(builder, &part, whole, ir_operand(kernel, value, 1)));
    else
        ir_replace(kernel, value, subword_extract(builder, &part, whole));
}

bool lower_words(const pass_context *pass)
{
    word_lowering state = {pass, ir_kernel(pass->module)};
    ir_function *kernel = state.kernel;
    choose_shared_word(&state);
    bool changed = false;
    ir_for_each_value (kernel, value) {
        const ir_instruction *access = ir_at(kernel, value);
        if ((access->op != IR_LOAD && access->op != IR_STORE) || !ir_space_has_window(access->mode.space))
            continue;
        ir_type word = access->mode.space == IR_SPACE_SHARED ? ir_shared_word(pass->module) : IR_I32;
        ir_type type = ir_accessed_type(kernel, value);
        if (!word || type == word ||
            (access->mode.space == IR_SPACE_PARAM && target_can(pass->target, CAN_TYPE_PARAMETERS)))
            continue;
        ir_builder builder = ir_builder_before(kernel, value);
        if (ir_type_bits(type) >= ir_type_bits(word))
            lower_wide(&builder, value, word);
        else
            lower_narrow(&state, &builder, value, word);
        ir_remove(kernel, value);
        changed = true;
    }
    return changed;
}
