/* The cure for QUIRK_TORN_GLOBAL_VECTORS and QUIRK_TORN_SHARED_VECTORS. On NVIDIA's devices a strong load or store is
 * seen whole up to 16 bytes, and CUB's scans count on that. Where the target may split one that is wider than its
 * atomics, the pieces move under a sequence lock. Its address chooses one of the program's locks for global memory, and
 * a block has one for its shared memory.
 *
 *     store:  do {
 *                 has_lock = !waiting_readers && !(atomic.or(sequence, 1) & 1);
 *                 store the pieces at (has_lock ? address : discarded);
 *                 atomic.add(sequence, has_lock);
 *             } while (!has_lock);
 *
 *     load:   read the pieces between two readings of `sequence`, which must be equal and even;
 *             if they are not { waiting_readers++;  repeat that until they are;  waiting_readers--; }
 *
 * A lock is taken and released with no branch between, so no compiler can leave a lane holding it while that lane waits
 * for the rest of its subgroup. A load writes nothing unless a store overlapped it, so threads that poll cannot starve
 * the store that they wait for. No store begins while a load is being repeated, so stores cannot starve a load. */
#include "ir/builder.h"
#include "ir/widest_atomic.h"
#include "lower/quirks/passes.h"
#include "support/bits.h"

#include <stddef.h>

enum {
    MAX_PIECES = IR_MAX_TYPE_BITS / 32,
    ONE_LOCK_BYTES = offsetof(sync_words, locks) + sizeof(sequence_lock)
};

/* One access, on its way under a lock. */
typedef struct locked_access {
    ir_builder builder;
    ir_value access;
    ir_mode mode;         /* Relaxed, in the access's space, with a scope that covers every user of the lock. */
    ir_mode lock_mode;    /* The same, for the lock's own words. */
    ir_scope fence_scope; /* Also covers the scope at which the access acquires or releases. */
    ir_type piece;
    uint32_t piece_count;
    ir_value discarded;
    ir_value sequence;
    ir_value waiting_readers;
} locked_access;

/* Without explicit layouts, lower_words() splits an access to shared memory whatever the driver would do. */
static bool may_tear(const target *device, const ir_function *kernel, ir_value value)
{
    const ir_instruction *access = ir_at(kernel, value);
    ir_space space = access->mode.space;
    if ((access->op != IR_LOAD && access->op != IR_STORE) || access->mode.order == IR_ORDER_WEAK ||
        access->mode.flags & IR_HINTED || !is_wider_than_atomics(device, kernel, value, space))
        return false;
    if (space == IR_SPACE_GLOBAL)
        return target_has_quirk(device, QUIRK_TORN_GLOBAL_VECTORS);
    return target_has_quirk(device, QUIRK_TORN_SHARED_VECTORS) || !target_has_all(device, SHARED_LAYOUT_FEATURES);
}

static ir_value word_constant(const locked_access *state, uint32_t bits)
{
    return ir_constant(state->builder.function, IR_I32, bits);
}

static ir_value update(locked_access *state, ir_atomic kind, ir_order order, ir_value address, ir_value operand)
{
    ir_mode mode = state->lock_mode;
    mode.kind = kind;
    mode.order = order;
    return ir_build(&state->builder, IR_ATOMIC, IR_I32, mode, IR_OPERANDS(address, operand));
}

static void fence(locked_access *state, ir_order order)
{
    ir_build(&state->builder, IR_FENCE, IR_VOID, (ir_mode){.order = order, .scope = state->fence_scope}, NULL, 0);
}

static ir_value piece_address(locked_access *state, ir_value address, uint32_t index)
{
    uint64_t offset = (uint64_t)index * ir_type_bytes(state->piece);
    return offset ? ir_build_with_constant(&state->builder, IR_ADD, address, offset) : address;
}

static ir_block begin_loop(ir_builder *builder, const char *name)
{
    ir_block loop = ir_add_block(builder->function, name);
    ir_build_jump(builder, loop);
    return builder->block = loop;
}

/* The fence is also the one that a store.release needs. */
static void lower_store(locked_access *state)
{
    ir_builder *builder = &state->builder;
    ir_function *kernel = builder->function;
    ir_value pieces[MAX_PIECES];
    ir_build_split(builder, ir_operand(kernel, state->access, 1), pieces, state->piece_count);
    ir_block rest = ir_open_gap(builder);
    ir_block loop = begin_loop(builder, "locked_store");
    ir_value waiting = ir_build_load(builder, IR_I32, state->lock_mode, state->waiting_readers);
    ir_value may_try = ir_build_compare_constant(builder, IR_EQUAL, waiting, 0);
    ir_value bit = ir_build_select(builder, may_try, word_constant(state, 1), word_constant(state, 0));
    ir_value old = update(state, IR_ATOMIC_OR, IR_ORDER_RELAXED, state->sequence, bit);
    ir_value taken = ir_build_binary(builder, IR_AND, ir_build_unary(builder, IR_NOT, old), bit);
    ir_value has_lock = ir_build_compare_constant(builder, IR_NOT_EQUAL, taken, 0);
    fence(state, IR_ORDER_ACQUIRE_RELEASE);
    ir_value address = ir_build_select(builder, has_lock, ir_operand(kernel, state->access, 0), state->discarded);
    for (uint32_t i = 0; i < state->piece_count; i++)
        ir_build_store(builder, state->mode, piece_address(state, address, i), pieces[i]);
    update(state, IR_ATOMIC_ADD, IR_ORDER_RELEASE, state->sequence, taken);
    ir_build_branch(builder, has_lock, rest, loop);
    ir_remove(kernel, state->access);
}

/* Returns whether no store overlapped the reading of `pieces`. The fence is also the one that a load.acquire needs. */
static ir_value try_load(locked_access *state, ir_value *pieces)
{
    ir_builder *builder = &state->builder;
    ir_mode acquiring = state->lock_mode;
    acquiring.order = IR_ORDER_ACQUIRE;
    ir_value before = ir_build_load(builder, IR_I32, acquiring, state->sequence);
    ir_value address = ir_operand(builder->function, state->access, 0);
    for (uint32_t i = 0; i < state->piece_count; i++)
        pieces[i] = ir_build_load(builder, state->piece, state->mode, piece_address(state, address, i));
    fence(state, IR_ORDER_ACQUIRE);
    ir_value after = ir_build_load(builder, IR_I32, state->lock_mode, state->sequence);
    return ir_build_compare(builder, IR_EQUAL, after, ir_build_with_constant(builder, IR_AND, before, ~UINT32_C(1)));
}

static void lower_load(locked_access *state)
{
    ir_builder *builder = &state->builder;
    ir_function *kernel = builder->function;
    ir_value first[MAX_PIECES] = {0};
    ir_value repeated[MAX_PIECES] = {0};
    ir_value is_whole = try_load(state, first);
    ir_block rest = ir_open_gap(builder);
    ir_block overlapped = ir_add_block(kernel, "overlapped");
    ir_build_branch(builder, is_whole, rest, overlapped);
    builder->block = overlapped;
    update(state, IR_ATOMIC_ADD, IR_ORDER_RELAXED, state->waiting_readers, word_constant(state, 1));
    ir_block loop = begin_loop(builder, "repeated_load");
    ir_block done = ir_add_block(kernel, NULL);
    ir_build_branch(builder, try_load(state, repeated), done, loop);
    builder->block = done;
    update(state, IR_ATOMIC_ADD, IR_ORDER_RELAXED, state->waiting_readers, word_constant(state, UINT32_MAX));
    ir_close_gap(builder, rest);
    ir_value pieces[MAX_PIECES];
    for (uint32_t i = 0; i < state->piece_count; i++) {
        pieces[i] = ir_build_phi(builder, rest, state->piece);
        ir_at(kernel, pieces[i])->operands[0] = first[i];
        ir_at(kernel, pieces[i])->operands[1] = repeated[i];
    }
    ir_type type = ir_type_of(kernel, state->access);
    ir_replace(kernel, state->access, ir_build_join(builder, type, pieces, state->piece_count));
}

static ir_mode relaxed_in(ir_space space)
{
    return (ir_mode){.space = space,
                     .order = IR_ORDER_RELAXED,
                     .scope = space == IR_SPACE_SHARED ? IR_SCOPE_BLOCK : IR_SCOPE_DEVICE};
}

static void lower_access(const pass_context *pass, ir_value access, ir_value words)
{
    ir_function *kernel = ir_kernel(pass->module);
    ir_mode own = ir_at(kernel, access)->mode;
    locked_access state = {ir_builder_before(kernel, access), access, relaxed_in(own.space), .discarded = words};
    ir_builder *builder = &state.builder;
    state.mode.flags = own.flags & IR_SPACE_TESTED;
    state.lock_mode = state.mode;
    state.lock_mode.flags |= IR_INDEPENDENT;
    state.fence_scope = own.order == IR_ORDER_RELAXED ? state.mode.scope : max_u64(own.scope, state.mode.scope);
    state.piece = widest_atomic(pass->target, own.space);
    state.piece_count = ir_type_bits(ir_accessed_type(kernel, access)) / ir_type_bits(state.piece);
    state.sequence = ir_build_with_constant(builder, IR_ADD, words, offsetof(sync_words, locks));
    if (own.space == IR_SPACE_GLOBAL) {
        ir_value unit = ir_build_with_constant(builder, IR_USHR, ir_operand(kernel, access, 0),
                                               (uint64_t)__builtin_ctz(SYNC_ALIGNMENT));
        ir_value index = ir_build_with_constant(builder, IR_AND, unit, SYNC_LOCK_COUNT - 1);
        ir_value offset = ir_build_with_constant(builder, IR_MUL, index, sizeof(sequence_lock));
        state.sequence = ir_build_binary(builder, IR_ADD, state.sequence, offset);
    }
    state.waiting_readers =
        ir_build_with_constant(builder, IR_ADD, state.sequence, offsetof(sequence_lock, waiting_readers));
    pass_remark(pass, builder->location, "this access takes a lock, as %s might split it; weak accesses need none",
                pass->target->name);
    (ir_op_of(kernel, access) == IR_STORE ? lower_store : lower_load)(&state);
}

/* The program's sync_words in global memory. In shared memory, as much of them as holds one lock is added to the
 * block's, and starts undefined. */
static ir_value add_locks(ir_function *kernel, ir_space space)
{
    bool is_shared = space == IR_SPACE_SHARED;
    ir_symbol added = {"locks",
                       .space = space,
                       .size = is_shared ? ONE_LOCK_BYTES : sizeof(sync_words),
                       .alignment = SYNC_ALIGNMENT,
                       .offset = is_shared ? 0 : kernel->module->sync_words_offset,
                       .owner = IR_NO_FUNCTION,
                       .is_added = is_shared};
    return ir_address(kernel, ir_add_symbol(kernel->module, added));
}

/* Every thread passes the start of the kernel, where each clears the block's lock and waits for the others. */
static void clear_shared_lock(ir_function *kernel, ir_value words)
{
    ir_builder builder = ir_builder_before(kernel, ir_block_at(kernel, IR_ENTRY_BLOCK)->first);
    for (size_t offset = offsetof(sync_words, locks); offset < ONE_LOCK_BYTES; offset += sizeof(uint32_t)) {
        ir_value address = ir_build_with_constant(&builder, IR_ADD, words, offset);
        ir_build_store(&builder, relaxed_in(IR_SPACE_SHARED), address, ir_constant(kernel, IR_I32, 0));
    }
    ir_build(&builder, IR_BARRIER, IR_VOID, (ir_mode){.flags = IR_NATIVE}, NULL, 0);
}

static bool is_strong(const ir_instruction *instruction)
{
    return instruction->mode.order != IR_ORDER_WEAK;
}

bool lower_torn_vectors(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (!ir_has_any(kernel, is_strong))
        return false;
    arena *scratch = pass_scratch(pass);
    ir_value words[IR_SPACE_SHARED + 1] = {0};
    u32_array values = ir_list_backward(scratch, kernel);
    array_for_each (&values, value) {
        if (!may_tear(pass->target, kernel, *value))
            continue;
        ir_space space = ir_at(kernel, *value)->mode.space;
        if (!words[space])
            words[space] = add_locks(kernel, space);
        lower_access(pass, *value, words[space]);
    }
    if (words[IR_SPACE_SHARED])
        clear_shared_lock(kernel, words[IR_SPACE_SHARED]);
    arena_destroy(scratch);
    return words[IR_SPACE_GLOBAL] || words[IR_SPACE_SHARED];
}
