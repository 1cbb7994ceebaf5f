/* Makes each load and store in local memory, in the push constants and in shared memory an access of one whole word.
 * Logical SPIR-V gives a variable a single type, so each of those spaces is declared as an array of words. A wider
 * access is split, and a narrower one extracts or inserts its part of a word.
 *
 * Shared memory is left alone if the target has explicit workgroup layout, and the push constants if it has
 * CAN_TYPE_PARAMETERS. */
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

/* Chooses the width of shared memory's words. It is 64 bits if some strong access or atomic must move 64 bits
 * indivisibly, or if no access is narrower than that. Otherwise it is 32. lower_torn_vectors() has already split each
 * strong load and store that is wider than the target's atomics. */
static void choose_shared_word(word_lowering *state)
{
    const target *device = state->pass->target;
    if (target_has_all(device, SHARED_LAYOUT_FEATURES))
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
        ir_mode mode = ir_at(state->kernel, value)->mode;
        needs_wide |= bits == 64 && mode.order != IR_ORDER_WEAK && !(mode.flags & IR_HINTED);
    }
    ir_layout *layout = &state->kernel->module->layout;
    layout->shared_word_bits = needs_wide || narrowest >= 64 ? 64 : 32;
    state->has_partial_shared_stores = narrowest_store < layout->shared_word_bits;
}

/* Splits an access of one or more whole words:
 *
 *     x = load.local i64 p    ->    x = join(load.local i32 p, load.local i32 p + 4)
 */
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

/* Lowers an access to a part of a word:
 *
 *     x = load i8 p          ->    x = trunc((load i32 p & ~3) >> 8 * (p & 3))
 *     store.local p, i8 x    ->    load the word, replace that byte, and store the word
 *
 * In shared memory, other threads may be writing the rest of the word. So a store becomes an atomic exchange of the
 * part, which lower_atomics() turns into a loop. If the kernel has such stores, a load is made atomic too, so that it
 * is not a data race with them. */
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
