/* Lifts asynchronous copies (PTX ISA, "cp.async"). A copy may complete at any time before it is waited for, so here it
 * is an ordinary load and store. Committing a group and waiting for one then have nothing to do. */
#include "ptx/lift.h"

enum {
    WORD_BYTES = 4,
    MAX_COPY_BYTES = 16
};

typedef struct copy {
    ir_value source;
    uint32_t word_count;
    /* The IR variables that collect the copied words. They start at zero. */
    uint32_t words[MAX_COPY_BYTES / WORD_BYTES];
} copy;

#define GLOBAL ((ir_mode){.space = IR_SPACE_GLOBAL})

static ir_value load_all(ir_builder *builder, const copy *job)
{
    return ir_build_load(builder, ir_vector_type(IR_I32, job->word_count), GLOBAL, job->source);
}

/* Branches to `otherwise` if `condition` is false, and continues lifting in a new block if it is true. */
static void begin_if(lifter *state, ir_value condition, ir_block otherwise)
{
    ir_builder *builder = &state->builder;
    ir_block inside = ir_add_block(builder->function, NULL);
    ir_build_branch(builder, condition, inside, otherwise);
    lift_enter_block(state, inside);
}

/* Loads only the first `size` bytes, since the rest may not be readable. A loop reads them one at a time, last to
 * first, and shifts each in at the low end. */
static void load_part(lifter *state, const copy *job, ir_value size, ir_block done)
{
    ir_builder *builder = &state->builder;
    uint32_t unread = ir_add_variable(builder->function, IR_I32, "unread");
    ir_block loop = ir_add_block(builder->function, "partial_copy");
    ir_build_set(builder, unread, size);
    ir_build_jump(builder, loop);
    lift_enter_block(state, loop);
    ir_value left = ir_build_get(builder, unread);
    begin_if(state, ir_build_compare_constant(builder, IR_NOT_EQUAL, left, 0), done);
    left = ir_build_with_constant(builder, IR_SUB, left, 1);
    ir_build_set(builder, unread, left);
    ir_value address = ir_build_binary(builder, IR_ADD, job->source, ir_build_resize(builder, IR_I64, left, false));
    ir_value carry = ir_build_resize(builder, IR_I32, ir_build_load(builder, IR_I8, GLOBAL, address), false);
    for (uint32_t i = 0; i < job->word_count; i++) {
        ir_value word = ir_build_get(builder, job->words[i]);
        ir_value shifted = ir_build_with_constant(builder, IR_SHL, word, 8);
        ir_build_set(builder, job->words[i], ir_build_binary(builder, IR_OR, shifted, carry));
        carry = ir_build_with_constant(builder, IR_USHR, word, 24);
    }
    ir_build_jump(builder, loop);
}

static bool is_all_or_nothing(const ir_function *function, const copy *job, ir_value size)
{
    const ir_instruction *source = ir_at(function, size);
    return source->op == IR_CONSTANT && source->immediate % ((uint64_t)job->word_count * WORD_BYTES) == 0;
}

/* Recognises a source size that is either zero or the whole copy, which needs no loop over bytes:
 *
 *     selp.b32 %r1, 16, 0, %p;
 *     cp.async.cg.shared.global [%r2], [%rd1], 16, %r1;
 */
static bool may_be_partial(const ir_function *function, const copy *job, ir_value size)
{
    if (ir_op_of(function, size) != IR_SELECT)
        return !is_all_or_nothing(function, job, size);
    return !is_all_or_nothing(function, job, ir_operand(function, size, 1)) ||
           !is_all_or_nothing(function, job, ir_operand(function, size, 2));
}

/* `limit` is either the number of source bytes to read, or a predicate that is true if none should be. The remaining
 * bytes are zero. */
static ir_value load_with_zero_fill(lifter *state, copy *job, ir_value limit)
{
    ir_builder *builder = &state->builder;
    ir_function *function = builder->function;
    for (uint32_t i = 0; i < job->word_count; i++) {
        job->words[i] = ir_add_variable(function, IR_I32, "copied");
        ir_build_set(builder, job->words[i], ir_constant(function, IR_I32, 0));
    }
    bool is_size = ir_type_of(function, limit) != IR_PRED;
    ir_value is_whole = is_size ? ir_build_compare_constant(builder, IR_GREATER | IR_EQUAL, limit,
                                                            (uint64_t)job->word_count * WORD_BYTES)
                                : ir_build_unary(builder, IR_NOT, limit);
    ir_block done = ir_add_block(function, NULL);
    ir_block otherwise = is_size && may_be_partial(function, job, limit) ? ir_add_block(function, NULL) : done;
    begin_if(state, is_whole, otherwise);
    ir_value whole = load_all(builder, job);
    for (uint32_t i = 0; i < job->word_count; i++)
        ir_build_set(builder, job->words[i], ir_build_extract(builder, whole, i));
    ir_build_jump(builder, done);
    if (otherwise != done) {
        lift_enter_block(state, otherwise);
        load_part(state, job, limit, done);
    }
    lift_enter_block(state, done);
    ir_value words[COUNT_OF(job->words)];
    for (uint32_t i = 0; i < job->word_count; i++)
        words[i] = ir_build_get(builder, job->words[i]);
    return ir_build_vector(builder, words, job->word_count);
}

/* The fourth operand is a source size or an ignore-source predicate, unless it is the cache policy. Returns IR_NO_VALUE
 * if there is no limit. */
static ir_value read_limit(lifter *state)
{
    if (!lift_has_operand(state, 3))
        return IR_NO_VALUE;
    unsigned bits = lift_register_bits(state, lift_operand(state, 3));
    bool has_policy = lift_accept(state, "L2::cache_hint");
    if (has_policy && lift_has_operand(state, 4)) {
        lift_read(state, 4, PTX_B64);
    } else if (has_policy && bits != 1 && bits != 32) {
        lift_read(state, 3, PTX_B64);
        return IR_NO_VALUE;
    }
    return lift_read(state, 3, bits == 1 ? PTX_PRED : PTX_U32);
}

static void lift_copy_to_shared(lifter *state, ir_builder *builder)
{
    static const lift_choice caches[] = {{"ca"}, {"cg"}, {NULL}};
    static const lift_choice destinations[] = {{"shared"}, {"shared::cta"}, {NULL}};
    static const lift_choice sources[] = {{"global"}, {NULL}};
    lift_require(state, caches);
    lift_require(state, destinations);
    lift_require(state, sources);
    uint64_t size = lift_integer_constant(state, 2);
    if (size != 4 && size != 8 && size != MAX_COPY_BYTES)
        lift_invalid(state, "a copy has 4, 8 or 16 bytes");
    ir_mode mode = {0};
    copy job = {lift_address(state, lift_operand(state, 1), PTX_SPACE_GLOBAL, &mode), (uint32_t)size / WORD_BYTES};
    ir_value destination = lift_address(state, lift_operand(state, 0), PTX_SPACE_SHARED, &mode);
    ir_value limit = read_limit(state);
    lift_cache_hints(state, state->statement->operand_count);
    ir_build_store(builder, mode, destination,
                   limit ? load_with_zero_fill(state, &job, limit) : load_all(builder, &job));
}

static void lift_copy(lifter *state, ir_builder *builder)
{
    static const lift_choice asynchronous[] = {{"async"}, {NULL}};
    lift_require(state, asynchronous);
    if (lift_accept(state, "bulk"))
        lift_unsupported(state, LIFT_NEWER_THAN_SM_89);
    if (lift_accept(state, "wait_group"))
        lift_integer_constant(state, 0);
    else if (lift_accept(state, "mbarrier"))
        lift_arrive_for_copies(state);
    else if (!lift_accept(state, "commit_group") && !lift_accept(state, "wait_all"))
        lift_copy_to_shared(state, builder);
}

const lift_rule lift_copy_rules[] = {
    {"cp", 0, lift_copy},
    {0},
};
