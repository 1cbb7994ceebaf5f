/* Decides whether a kernel treats its wmma fragments as opaque, so that they may hold cooperative matrices in the
 * device's own layout. PTX leaves the layout unspecified, and so only allows code that treats all elements alike. But
 * many programs know NVIDIA's layout and use it:
 *
 *     for (i...) c.x[i] = alpha * c.x[i] + d.x[i];    // opaque, if alpha is uniform
 *     c.x[0] += c.x[1];                               // not: it mixes two registers
 *     out[lane] = c.x[0];                             // not: an element escapes
 *
 * This is a taint analysis. Each value is marked with its origins, the fragment registers that it depends on through
 * data or, for a phi, through the branches that choose its operand. Such a value may be combined only with other values
 * that have origins, and with warp-uniform ones. It may end only in the same register of a fragment that a wmma reads.
 *
 * It is not a proof. It does not check that every register goes through the same operations, so `c.x[i] *= i` passes,
 * and gives wrong results. */
#include "warp/matrices/lowering.h"

enum {
    COOPMAT_ALIGNMENT = 16 /* Of a coopmat's rows, in bytes. */
};

/* A set of fragment registers. There are MATRIX_MAX_REGISTERS bits for each of A, B, an f32 accumulator and an f16
 * one. */
typedef uint64_t origin_set;

/* An extra bit for `block_origins`: the block is under a divergent branch whose condition comes from no fragment. */
#define FROM_LANE ((origin_set)1 << 63)

typedef struct tracer {
    const ir_function *function;
    const uniformity_analysis *analysis;
    arena *memory;
    origin_set *origins;        /* For each value. */
    origin_set *block_origins;  /* For each block: the origins of the branch conditions that control it. */
    origin_set *branch_origins; /* For each position: the origins of its branch that `block_origins` has so far. */
    uint32_t *seen_in;          /* For each block: the number of the last walk that visited it. */
    uint32_t walks;
    u32_array reached; /* The blocks that the last walk_sides() visited. */
} tracer;

bool is_square_wmma(const ir_instruction *instruction)
{
    if (instruction->op < IR_MATRIX_PRODUCT || instruction->op > IR_MATRIX_STORE)
        return false;
    matrix_form form = matrix_form_of(instruction);
    return form.m == WARP_COOPMAT_SIDE && form.n == WARP_COOPMAT_SIDE && form.k == WARP_COOPMAT_SIDE &&
           matrix_element_is_float(form.elements[MATRIX_A]);
}

/* Whether the device has a cooperative matrix operation for a square wmma. A stride that is not constant is assumed to
 * keep the rows aligned. */
static bool device_can_run(const ir_function *function, ir_value value, unsigned products)
{
    const ir_instruction *instruction = ir_at(function, value);
    matrix_form form = matrix_form_of(instruction);
    bool is_product = instruction->op == IR_MATRIX_PRODUCT;
    matrix_element sum = form.elements[MATRIX_D];
    bool needs_half_sums = sum == ELEMENT_F16 && (is_product || form.role >= MATRIX_C);
    if (form.elements[MATRIX_A] == ELEMENT_BF16 || form.elements[MATRIX_C] != sum ||
        !(products & (needs_half_sums ? COOPMAT_F16_F16 : COOPMAT_F16_F32)))
        return false;
    if (is_product)
        return true;
    const ir_instruction *stride = ir_at(function, ir_operand(function, value, 1));
    return instruction->mode.space != IR_SPACE_GENERIC &&
           (stride->op != IR_CONSTANT || stride->immediate * matrix_element_bits(sum) / 8 % COOPMAT_ALIGNMENT == 0);
}

static origin_set origin_of(matrix_role role, matrix_element element, uint64_t index)
{
    unsigned group = role <= MATRIX_B ? role : MATRIX_C + (element == ELEMENT_F16);
    return (origin_set)1 << (group * (uint64_t)MATRIX_MAX_REGISTERS + index);
}

/* The transfer function: a value's origins, from those of its operands. */
static origin_set derive(const tracer *state, ir_value value)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    if (instruction->op == IR_FRAGMENT) {
        const ir_instruction *source = ir_at(state->function, ir_operand(state->function, value, 0));
        if (!is_square_wmma(source))
            return 0;
        matrix_form form = matrix_form_of(source);
        matrix_role role = source->op == IR_MATRIX_LOAD ? form.role : MATRIX_D;
        return origin_of(role, form.elements[role], instruction->immediate);
    }
    origin_set origins = instruction->op == IR_PHI ? state->block_origins[instruction->block] & ~FROM_LANE : 0;
    for (uint32_t i = 0; ir_is_pure(state->function, value) && i < instruction->operand_count; i++)
        origins |= state->origins[ir_operand(state->function, value, i)];
    return origins;
}

/* The block in which the threads that diverge at a position reconverge, or IR_NO_BLOCK if they never do. */
static ir_block join_of(const uniformity_analysis *analysis, uint32_t position)
{
    const linear_order *order = &analysis->order;
    uint32_t join = analysis->joins.ignoring_exits[position];
    if (join == CFG_NONE)
        return IR_NO_BLOCK;
    return order->block_at[order->block_at[join] == IR_NO_BLOCK ? order->loop_start[order->loop_at[join]] : join];
}

static bool block_has(const ir_function *function, ir_block block,
                      bool (*is_sought)(const ir_function *function, ir_value value))
{
    ir_for_each_instruction (function, block, value) {
        if (is_sought(function, value))
            return true;
    }
    return false;
}

static bool is_wmma_at(const ir_function *function, ir_value value)
{
    return is_square_wmma(ir_at(function, value));
}

/* Adds a block to `reached`, unless it is there. Each side of a branch is a walk of its own, numbered from
 * `first_walk`. Returns true if another side's walk has visited the block. */
static bool visit(tracer *state, ir_block block, uint32_t first_walk)
{
    if (state->seen_in[block] >= first_walk)
        return state->seen_in[block] != state->walks;
    state->seen_in[block] = state->walks;
    array_push(state->memory, &state->reached, block);
    return false;
}

/* Lists in `reached` the blocks from a branch up to and including its reconvergence point. With `stops_at_wmma` it does
 * not go past a block that has a wmma. Returns whether two sides of the branch reach a common block. */
static bool walk_sides(tracer *state, uint32_t position, bool stops_at_wmma)
{
    const cfg_lists *successors = &state->analysis->order.graph.successors;
    ir_block join = join_of(state->analysis, position);
    uint32_t first_walk = state->walks + 1;
    bool sides_meet = false;
    state->reached.count = 0;
    cfg_for_each (successors, state->analysis->order.block_at[position], side) {
        uint32_t done = state->reached.count;
        state->walks++;
        for (sides_meet |= visit(state, *side, first_walk); done < state->reached.count; done++) {
            ir_block block = state->reached.items[done];
            if (block == join || (stops_at_wmma && block_has(state->function, block, is_wmma_at)))
                continue;
            cfg_for_each (successors, block, next)
                sides_meet |= visit(state, *next, first_walk);
        }
    }
    return sides_meet;
}

static void spread_to_blocks(tracer *state, origin_set origins)
{
    array_for_each (&state->reached, block)
        state->block_origins[*block] |= origins;
}

/* The condition of the branch or switch at a position, or IR_NO_VALUE if it has none. */
static ir_value condition_at(const tracer *state, uint32_t position)
{
    const linear_order *order = &state->analysis->order;
    ir_block block = order->block_at[position];
    if (block == IR_NO_BLOCK || cfg_length(&order->graph.successors, block) < 2)
        return IR_NO_VALUE;
    return ir_operand(state->function, ir_terminator(state->function, block), 0);
}

static bool trace_position(tracer *state, uint32_t position)
{
    bool changed = false;
    ir_for_each_instruction (state->function, state->analysis->order.block_at[position], value) {
        origin_set origins = derive(state, value);
        changed |= origins != state->origins[value];
        state->origins[value] = origins;
    }
    origin_set origins = state->origins[condition_at(state, position)];
    if (origins == state->branch_origins[position])
        return changed;
    state->branch_origins[position] = origins;
    walk_sides(state, position, false);
    spread_to_blocks(state, origins);
    return true;
}

/* Propagates origins to a fixed point, and then marks the blocks under divergent branches with FROM_LANE. A whole warp
 * must reach a wmma together. So a branch whose sides cannot reconverge without passing one is taken to be uniform,
 * even if the uniformity analysis cannot prove it:
 *
 *     for (k = start; k < end; k += 16)    // `end` may look divergent
 *         wmma::mma_sync(c, a, b, c);
 */
static void trace(tracer *state)
{
    const linear_order *order = &state->analysis->order;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t position = 0; position < order->count; position++)
            changed |= order->block_at[position] != IR_NO_BLOCK && trace_position(state, position);
    }
    for (uint32_t position = 0; position < order->count; position++) {
        ir_value condition = condition_at(state, position);
        if (!condition || state->origins[condition] ||
            uniformity_at(state->analysis, condition, position).level != DIVERGENT)
            continue;
        if (walk_sides(state, position, true))
            spread_to_blocks(state, FROM_LANE);
    }
}

/* Whether an operand of `user` comes only from the `allowed` registers or, if it comes from none, is warp-uniform. */
static bool is_only_from(const tracer *state, ir_value user, ir_value value, origin_set allowed)
{
    origin_set origins = state->origins[value];
    uint32_t position = state->analysis->order.position[ir_at(state->function, user)->block];
    return origins ? !(origins & ~allowed) : uniformity_at(state->analysis, value, position).level != DIVERGENT;
}

/* The origins that register `index` of a fragment may have: that same register and, for an accumulator, those that hold
 * the same elements in the other precision. Programs often convert between the two, element by element:
 *
 *     for (i...) half_c.x[i] = __float2half(float_c.x[i]);
 */
static origin_set allowed_in(const matrix_form *form, matrix_role role, uint64_t index)
{
    origin_set own = origin_of(role, form->elements[role], index);
    if (role <= MATRIX_B)
        return own;
    if (form->elements[role] == ELEMENT_F32)
        return own | origin_of(role, ELEMENT_F16, index / 2);
    return own | origin_of(role, ELEMENT_F32, 2 * index) | origin_of(role, ELEMENT_F32, 2 * index + 1);
}

/* Checks the fragment that starts at operand `first` of a wmma. A constant register must equal the first register, as
 * after fill_fragment(), because different constants would depend on the layout. */
static bool takes_opaque_fragment(const tracer *state, ir_value user, matrix_role role, uint32_t first)
{
    matrix_form form = matrix_form_of(ir_at(state->function, user));
    ir_value leading = ir_operand(state->function, user, first);
    for (uint32_t i = 0; i < matrix_registers(&form, role); i++) {
        ir_value operand = ir_operand(state->function, user, first + i);
        bool is_constant_pattern = operand != leading && ir_is_constant(state->function, operand);
        if (is_constant_pattern || !is_only_from(state, user, operand, allowed_in(&form, role, i)))
            return false;
    }
    return true;
}

static bool has_effect(const ir_function *function, ir_value value)
{
    ir_op op = ir_op_of(function, value);
    return !ir_is_pure(function, value) && op != IR_JUMP && op != IR_BRANCH;
}

/* Whether a branch controls anything but pure instructions. If it does not, a branch on an element only selects a
 * value, which the origins of its phis account for:
 *
 *     if (c.x[i] < 0) c.x[i] = 0;    // opaque
 *     if (c.x[i] < 0) *flag = 1;     // not
 */
static bool decides_an_effect(tracer *state, ir_block branching)
{
    uint32_t position = state->analysis->order.position[branching];
    walk_sides(state, position, false);
    array_for_each (&state->reached, block) {
        if (*block != join_of(state->analysis, position) && block_has(state->function, *block, has_effect))
            return true;
    }
    return false;
}

/* Whether an instruction uses fragment registers only in the ways that the top of this file allows. */
static bool keeps_opaque(tracer *state, ir_value value)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    if (instruction->op == IR_PHI && state->origins[value] && state->block_origins[instruction->block] & FROM_LANE)
        return false;
    if (instruction->op == IR_BRANCH && state->origins[ir_operand(state->function, value, 0)])
        return !decides_an_effect(state, instruction->block);
    if (is_square_wmma(instruction) && instruction->op == IR_MATRIX_PRODUCT) {
        return takes_opaque_fragment(state, value, MATRIX_A, 0) &&
               takes_opaque_fragment(state, value, MATRIX_B, MATRIX_MAX_REGISTERS) &&
               takes_opaque_fragment(state, value, MATRIX_C, 2 * MATRIX_MAX_REGISTERS);
    }
    if (is_square_wmma(instruction))
        return instruction->op == IR_MATRIX_LOAD || takes_opaque_fragment(state, value, MATRIX_D, 2);
    for (uint32_t i = 0; instruction->op != IR_FRAGMENT && i < instruction->operand_count; i++) {
        ir_value operand = ir_operand(state->function, value, i);
        if (state->origins[value] ? !is_only_from(state, value, operand, UINT64_MAX) : state->origins[operand] != 0)
            return false;
    }
    return true;
}

bool fragments_can_hold_coopmats(const warp_lowering *warps, const uniformity_analysis *analysis)
{
    const coopmat_support *coopmats = &warps->pass->target->coopmats;
    const ir_function *function = warps->function;
    bool has_product = false;
    ir_for_each_value (function, value) {
        if (!is_square_wmma(ir_at(function, value)))
            continue;
        if (!coopmats->factor_length || !device_can_run(function, value, coopmats->products))
            return false;
        has_product |= ir_op_of(function, value) == IR_MATRIX_PRODUCT;
    }
    if (!has_product)
        return false;
    tracer state = {function,
                    analysis,
                    warps->scratch,
                    .origins = arena_new_array(warps->scratch, origin_set, function->value_count),
                    .block_origins = arena_new_array(warps->scratch, origin_set, analysis->order.graph.count),
                    .branch_origins = arena_new_array(warps->scratch, origin_set, analysis->order.count),
                    .seen_in = arena_new_array(warps->scratch, uint32_t, analysis->order.graph.count)};
    trace(&state);
    ir_for_each_value (function, value) {
        if (analysis->order.position[ir_at(function, value)->block] == CFG_NONE || keeps_opaque(&state, value))
            continue;
        pass_remark(warps->pass, ir_at(function, value)->location,
                    "this may depend on which lane holds what of a wmma fragment, so fragments keep NVIDIA's "
                    "layout, which is slower; treating all their elements alike avoids that");
        return false;
    }
    return true;
}
