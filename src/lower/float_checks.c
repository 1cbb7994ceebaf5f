/* Keeps the careful forms of float_careful.c off the usual path. A run of arithmetic within a block is done by the
 * device's own instructions, while its operands are tested. One rare branch then does the run again, carefully:
 *
 *     p = a * b;          ->    p = a * b;  s = p + c;
 *     s = p + c;                if (is_small(a) || is_small(b) || is_small(p) || is_small(c))
 *                                   s = careful_add(careful_multiply(a, b), c);
 *
 * A small number is not zero, and is at most the square root of the least normal one, which for f32 is 2^-63. If no
 * operand is small, no sum, product or fma reads or makes a subnormal. An operand goes untested where the bounds of
 * float_bounds.h show the same. Halves have too few exponents for that, so their runs take the branch whenever the
 * device flushes them. A run with an fma also takes it if the device does not fuse. */
#include "lower/float_bounds.h"
#include "lower/float_lowering.h"

enum {
    /* The operands of a run stay in registers until its end, and all of it is written twice. */
    MAX_CHECKED_IN_RUN = 16,
    MAX_RUN_LENGTH = 96,
    MAX_OPERANDS = 3,
    SMALL_KEYS = 1 << 30 /* See build_key(). It is the same for f32 and f64. */
};

/* A run holds the operations that it checks, and the pure instructions between them that use their results. */
typedef struct member {
    ir_value value;
    unsigned checked_doubts; /* Those that the run's branch answers. */
    unsigned tested;         /* A bit for each operand. */
    bool starts_run;
} member;

typedef struct value_plan {
    int bound;
    int bound_in_run; /* If the tests of run number `bounding_run` pass. */
    uint32_t bounding_run;
    uint32_t run; /* The last that it was a member of. */
    ir_value copy;
} value_plan;

typedef struct checker {
    float_lowering *lowering;
    ir_function *function;
    value_plan *facts;
    ARRAY(member) members; /* Of all runs, in order. */
    uint32_t run;          /* The number of the open run, from 1. */
    uint32_t length;
    uint32_t checked_count;
} checker;

static void read_bounds(const checker *state, ir_value value, bool in_run, int *bounds)
{
    for (uint32_t i = 0; i < ir_at(state->function, value)->operand_count && i < MAX_OPERANDS; i++) {
        ir_value operand = ir_operand(state->function, value, i);
        const value_plan *facts = &state->facts[operand];
        if (ir_is_constant(state->function, operand))
            bounds[i] = bound_of_constant(ir_at(state->function, operand));
        else
            bounds[i] = in_run && facts->bounding_run == state->run ? facts->bound_in_run : facts->bound;
    }
}

static void assume_bound(checker *state, ir_value value, int bound)
{
    state->facts[value].bound_in_run = bound;
    state->facts[value].bounding_run = state->run;
}

/* The instructions after the last checked one need not be written twice. A comparison alone needs no run, because its
 * careful form is shorter than the tests and the branch. */
static void end_run(checker *state)
{
    for (; state->length && !array_last(&state->members).checked_doubts; state->length--)
        state->members.count--;
    if (state->length == 1 && ir_op_of(state->function, array_last(&state->members).value) == IR_FCOMPARE)
        state->members.count--;
    state->length = state->checked_count = 0;
    state->run++;
}

/* Chooses the operands to test, those with the lowest bounds first. can_check() has shown that enough will do. */
static void choose_tests(checker *state, member *added)
{
    const ir_function *function = state->function;
    uint32_t count = ir_at(function, added->value)->operand_count;
    int small = least_normal_exponent(ir_type_of(function, ir_operand(function, added->value, 0))) / 2;
    int bounds[MAX_OPERANDS] = {0};
    read_bounds(state, added->value, true, bounds);
    while (!bounds_rule_out_flushing(function, added->value, bounds)) {
        uint32_t lowest = count;
        for (uint32_t i = 0; i < count; i++) {
            if (!ir_is_constant(function, ir_operand(function, added->value, i)) &&
                bounds[i] < (lowest == count ? small : bounds[lowest]))
                lowest = i;
        }
        added->tested |= 1U << lowest;
        assume_bound(state, ir_operand(function, added->value, lowest), small);
        read_bounds(state, added->value, true, bounds);
    }
}

/* Whether tests can answer the operation's doubt of subnormals. The careful forms of a negation, a magnitude and a
 * narrowing to f32 cost no more than a test, and a tiny constant would fail every one. */
static bool can_check(const checker *state, ir_value value)
{
    const ir_function *function = state->function;
    const ir_instruction *instruction = ir_at(function, value);
    ir_type source = ir_type_of(function, ir_operand(function, value, 0));
    if (instruction->op == IR_FNEG || instruction->op == IR_FABS || (source == IR_F64 && instruction->type == IR_F32))
        return false;
    int bounds[MAX_OPERANDS] = {0};
    read_bounds(state, value, false, bounds);
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        int small = least_normal_exponent(source) / 2;
        if (!ir_is_constant(function, ir_operand(function, value, i)) && bounds[i] < small)
            bounds[i] = small;
    }
    return bounds_rule_out_flushing(function, value, bounds);
}

static bool uses_run(const checker *state, ir_value value)
{
    for (uint32_t i = 0; state->length && i < ir_at(state->function, value)->operand_count; i++) {
        if (state->facts[ir_operand(state->function, value, i)].run == state->run)
            return true;
    }
    return false;
}

/* Returns the doubts that a run can answer, after clearing any that the operands' bounds do. */
static unsigned checkable_doubts(checker *state, ir_value value)
{
    int bounds[MAX_OPERANDS] = {0};
    read_bounds(state, value, false, bounds);
    state->facts[value].bound = bound_of_result(state->function, value, bounds);
    if (float_doubts_at(state->lowering, value) && bounds_rule_out_flushing(state->function, value, bounds))
        state->lowering->value_doubts.items[value] &= FLOAT_FUSING_DOUBT;
    unsigned doubts = float_doubts_at(state->lowering, value);
    bool needs_tests = doubts & (float_subnormal_doubt(IR_F32) | float_subnormal_doubt(IR_F64));
    return !needs_tests || can_check(state, value) ? doubts : 0;
}

static void plan(checker *state, ir_value value)
{
    const ir_function *function = state->function;
    member added = {value, checkable_doubts(state, value)};
    if (ir_has_effect(function, value, IR_COLLECTIVE | IR_TERMINATOR) || state->length == MAX_RUN_LENGTH ||
        (added.checked_doubts && state->checked_count == MAX_CHECKED_IN_RUN))
        end_run(state);
    if (!added.checked_doubts && !uses_run(state, value))
        return;
    if (!ir_is_pure(function, value) || ir_op_of(function, value) == IR_BUILTIN) {
        end_run(state);
        return;
    }
    if (added.checked_doubts & (float_subnormal_doubt(IR_F32) | float_subnormal_doubt(IR_F64)))
        choose_tests(state, &added);
    int bounds[MAX_OPERANDS] = {0};
    read_bounds(state, value, true, bounds);
    assume_bound(state, value, bound_of_result(function, value, bounds));
    state->facts[value].run = state->run;
    state->checked_count += added.checked_doubts != 0;
    added.starts_run = !state->length++;
    array_push(state->lowering->scratch, &state->members, added);
}

/* The top word of twice the bits, less one. That drops the sign and makes zero the largest, so the least key of a run
 * shows whether any of its operands is small. */
static ir_value build_key(ir_builder *builder, ir_value x)
{
    ir_value key = ir_build_with_constant(builder, IR_SHL, ir_build_bits(builder, x), 1);
    key = ir_build_with_constant(builder, IR_SUB, key, 1);
    if (ir_type_of(builder->function, key) == IR_I64)
        key = ir_build_with_constant(builder, IR_USHR, key, 32);
    return ir_build_resize(builder, IR_I32, key, false);
}

/* Copies a member at the cursor, with the latest copies of its run's members as operands. */
static ir_value copy_member(checker *state, ir_value value, unsigned doubts)
{
    ir_function *function = state->function;
    float_set_doubts(state->lowering, doubts);
    ir_value copy = ir_build_copy(state->lowering->builder, value);
    float_set_doubts(state->lowering, 0);
    for (uint32_t i = 0; i < ir_at(function, copy)->operand_count; i++) {
        const value_plan *operand = &state->facts[ir_operand(function, value, i)];
        if (operand->run == state->facts[value].run)
            ir_at(function, copy)->operands[i] = operand->copy;
    }
    return state->facts[value].copy = copy;
}

/* What must hold of one float type for a run's results to stand. */
typedef struct type_check {
    ir_value least_key;
    bool needs_fusing;
} type_check;

static ir_value build_verdict(float_lowering *lowering, const type_check *checks, unsigned doubts)
{
    static const ir_type types[FLOAT_WIDTH_COUNT] = {[FLOAT_16] = IR_F16, [FLOAT_32] = IR_F32, [FLOAT_64] = IR_F64};
    ir_builder *builder = lowering->builder;
    float_set_doubts(lowering, doubts);
    ir_value stands =
        float_may_flush(lowering, IR_F16) ? float_keeps_halves(lowering) : float_constant(lowering, IR_PRED, true);
    for (float_width width = 0; width < FLOAT_WIDTH_COUNT; width++) {
        if (checks[width].needs_fusing)
            stands = float_build_both(lowering, stands, float_fuses(lowering, types[width]));
        if (!checks[width].least_key)
            continue;
        ir_value passes =
            ir_build_compare_constant(builder, IR_GREATER | IR_EQUAL, checks[width].least_key, SMALL_KEYS);
        ir_value keeps = float_keeps_subnormals(lowering, types[width]);
        passes = float_build_choice(lowering, keeps, float_constant(lowering, IR_PRED, true), passes);
        stands = float_build_both(lowering, stands, passes);
    }
    float_set_doubts(lowering, 0);
    return stands;
}

/* Builds the usual path beside the members, and returns whether its results stand. */
static ir_value build_usual_path(checker *state, const member *first, const member *end)
{
    ir_function *function = state->function;
    ir_builder *builder = state->lowering->builder;
    type_check checks[FLOAT_WIDTH_COUNT] = {0};
    unsigned doubts = 0;
    for (const member *each = first; each < end; each++) {
        *builder = ir_builder_before(function, each->value);
        ir_value copy = copy_member(state, each->value,
                                    each->checked_doubts ? 0 : state->lowering->value_doubts.items[each->value]);
        type_check *check = &checks[float_width_of(ir_type_of(function, ir_operand(function, copy, 0)))];
        for (uint32_t i = 0; each->tested >> i; i++) {
            if (!(each->tested >> i & 1))
                continue;
            ir_value key = build_key(builder, ir_operand(function, copy, i));
            check->least_key = check->least_key ? ir_build_binary(builder, IR_UMIN, check->least_key, key) : key;
        }
        check->needs_fusing |= each->checked_doubts & FLOAT_FUSING_DOUBT;
        doubts |= each->checked_doubts;
    }
    return build_verdict(state->lowering, checks, doubts);
}

static void build_run(checker *state, const member *first, const member *end)
{
    ir_function *function = state->function;
    ir_builder *builder = state->lowering->builder;
    ir_value stands = build_usual_path(state, first, end);
    ir_value usual[MAX_RUN_LENGTH];
    ir_block rest = ir_open_gap(builder);
    ir_block careful = ir_add_block(function, "careful");
    ir_build_branch(builder, stands, rest, careful);
    builder->block = careful;
    for (const member *each = first; each < end; each++) {
        usual[each - first] = state->facts[each->value].copy;
        copy_member(state, each->value, state->lowering->value_doubts.items[each->value]);
    }
    ir_build_jump(builder, rest);
    for (const member *each = first; each < end; each++) {
        ir_value phi = ir_build_phi(builder, rest, ir_type_of(function, each->value));
        ir_at(function, phi)->operands[0] = usual[each - first];
        ir_at(function, phi)->operands[1] = state->facts[each->value].copy;
        ir_replace(function, each->value, phi);
    }
}

void float_check_runs(float_lowering *lowering)
{
    ir_function *function = lowering->builder->function;
    checker state = {lowering, function, arena_new_array(lowering->scratch, value_plan, function->value_count),
                     .run = 1};
    for (ir_value value = 0; value < function->value_count; value++)
        state.facts[value].bound = NO_BOUND;
    ir_sort_blocks(function);
    ir_for_each_block (function, block) {
        ir_for_each_instruction (function, block, value)
            plan(&state, value);
    }
    /* From the last to the first, which is the order for gaps. It also leaves each run the operands that it was planned
     * with, as only earlier runs replace those. */
    for (uint32_t end = state.members.count, first = end; first--;) {
        if (state.members.items[first].starts_run) {
            build_run(&state, &state.members.items[first], &state.members.items[end]);
            end = first;
        }
    }
}
