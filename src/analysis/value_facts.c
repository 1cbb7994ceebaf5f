/* The transfer functions of the uniformity analysis. Beyond "divergent operands give a divergent result", they track
 * two sets of bits. Knowing which bits of a value vary shows that `tid / 32` and `tid < 64` are uniform in a warp.
 * Knowing which bits of the lane index it depends on shows the same of the result of a butterfly reduction. */
#include "analysis/value_facts.h"

#include "support/bits.h"

/* The top of the lattice: a value that each lane gets for itself, and of which nothing is known. */
static const value_facts lane_input = {DIVERGENT, ALL_LANE_BITS, UINT64_MAX, UINT64_MAX};

static value_facts uniform_input(uniformity level)
{
    return (value_facts){level, .possible = UINT64_MAX};
}

/* The highest set bit and all below it. */
static uint64_t bits_below(uint64_t bits)
{
    return bits ? UINT64_MAX >> __builtin_clzll(bits) : 0;
}

/* The lowest set bit and all above it. */
static uint64_t bits_above(uint64_t bits)
{
    return bits | -bits;
}

/* The bits of one axis of the thread index that can differ within a warp. A warp is 32 consecutive threads, with x
 * counting fastest:
 *
 *     block 64 x 4: x varies in bits 0 to 4, and y not at all
 *     block  8 x 8: x varies in all its bits, and y in bits 0 and 1
 *     block 24 x 4: warps straddle the rows, so any bit may vary
 */
static uint64_t varying_in_thread_id(const block_shape *shape, uint64_t axis)
{
    if (!shape->size[0])
        return UINT64_MAX;
    uint32_t stride = axis == 0 ? 1 : shape->size[0] * (axis == 2 ? shape->size[1] : 1);
    if (stride % WARP_SIZE == 0)
        return 0;
    uint32_t span = stride * shape->size[axis];
    bool starts_aligned = WARP_SIZE % stride == 0 && (span % WARP_SIZE == 0 || span == shape->max_threads);
    return starts_aligned ? WARP_SIZE / stride - 1 : UINT64_MAX;
}

static value_facts of_special(const block_shape *shape, const ir_instruction *special)
{
    bool has_size = special->immediate < 3 && shape->size[special->immediate];
    uint32_t size = has_size ? shape->size[special->immediate] : MAX_BLOCK_THREADS;
    switch (special->mode.kind) {
    case IR_SPECIAL_THREAD_ID:
        return (value_facts){size > 1 ? DIVERGENT : UNIFORM_IN_BLOCK, ALL_LANE_BITS,
                             varying_in_thread_id(shape, special->immediate), bits_below(size - 1)};
    case IR_SPECIAL_LANE_ID:
        return (value_facts){DIVERGENT, ALL_LANE_BITS, ALL_LANE_BITS, ALL_LANE_BITS};
    case IR_SPECIAL_WARP_ID:
        return (value_facts){UNIFORM_IN_WARP, .possible = MAX_BLOCK_THREADS / WARP_SIZE - 1};
    case IR_SPECIAL_BLOCK_SIZE:
        return (value_facts){UNIFORM_IN_BLOCK, .possible = has_size ? size : bits_below(size)};
    case IR_SPECIAL_FLAT_ID:
        return (value_facts){DIVERGENT, ALL_LANE_BITS, ALL_LANE_BITS, MAX_BLOCK_THREADS - 1};
    case IR_SPECIAL_SUBGROUP_LANE:
    case IR_SPECIAL_SUBGROUP_ID:
        return lane_input;
    default:
        return uniform_input(UNIFORM_IN_BLOCK);
    }
}

/* The input of a transfer function. `result` is the conservative answer, which holds for any pure operation. */
typedef struct derivation {
    const uniformity_analysis *analysis;
    const ir_function *function;
    ir_value value;
    const ir_instruction *instruction;
    value_facts operands[3];
    value_facts result;
} derivation;

static bool constant_operand(const derivation *in, uint32_t index, uint64_t *bits)
{
    const ir_instruction *operand = ir_at(in->function, ir_operand(in->function, in->value, index));
    *bits = operand->immediate;
    return operand->op == IR_CONSTANT;
}

static value_facts with_bits(const derivation *in, uint64_t varying, uint64_t possible)
{
    value_facts result = in->result;
    result.varying = varying;
    result.possible = possible;
    return result;
}

/* A carry or borrow spreads variation to the higher bits, but only if one can arise at or below a varying bit:
 *
 *     lane + 32 * n    // only bits 0 to 4 vary
 *     lane + n         // any bit may vary
 */
static value_facts of_sum(const derivation *in)
{
    value_facts a = in->operands[0];
    value_facts b = in->operands[1];
    uint64_t varying = a.varying | b.varying;
    uint64_t carries = in->instruction->op == IR_ADD ? a.possible & b.possible : b.possible;
    uint64_t reach = in->instruction->op == IR_ADD ? bits_below(a.possible | b.possible) << 1 | 1 : UINT64_MAX;
    return with_bits(in, carries & bits_below(varying) ? bits_above(varying) : varying,
                     a.possible | b.possible | (bits_above(carries) & reach));
}

static uint64_t shift_right(uint64_t bits, uint64_t count, unsigned width, bool is_signed)
{
    count = min_u64(count, width - 1);
    return is_signed ? (uint64_t)(sign_extend(bits, width) >> count) : bits >> count;
}

/* A shift by a constant moves the varying bits, and so does a multiplication or division by a power of two:
 *
 *     lane * 4    // bits 2 to 6 vary
 *     tid >> 5    // uniform in a warp, if only bits 0 to 4 of tid vary
 */
static value_facts of_scaling(const derivation *in)
{
    ir_op op = in->instruction->op;
    value_facts a = in->operands[0];
    unsigned width = ir_type_bits(in->instruction->type);
    bool is_shift = op == IR_SHL || op == IR_USHR || op == IR_SSHR;
    uint64_t count;
    bool is_known = constant_operand(in, 1, &count) && (is_shift ? count < width : is_power_of_two(count));
    if (op == IR_MUL && !is_known) {
        uint64_t lowest = (a.possible & -a.possible) * (in->operands[1].possible & -in->operands[1].possible);
        return with_bits(in, in->result.varying, bits_above(lowest));
    }
    if (!is_known || (op == IR_SDIV && (a.possible | count) >> (width - 1)))
        return in->result;
    count = is_shift ? count : (uint64_t)__builtin_ctzll(count);
    if (op == IR_SHL || op == IR_MUL)
        return with_bits(in, a.varying << count, a.possible << count);
    return with_bits(in, shift_right(a.varying, count, width, op == IR_SSHR),
                     shift_right(a.possible, count, width, op == IR_SSHR));
}

/* Whether `operand < bound`, or with `or_equal` `operand <= bound`, is uniform in a warp. `side` says which operand it
 * is, and the other one is the bound. If only its low k bits vary, a warp's values lie in one aligned range of 2^k,
 * which a uniform bound that is a multiple of 2^k cannot split. Where only bits 0 to 4 of tid vary:
 *
 *     tid < 64     // uniform
 *     tid <= 63    // uniform
 *     tid < 48     // divergent
 */
static bool is_uniform_bound_test(const derivation *in, uint32_t side, bool or_equal)
{
    uint64_t low_bits = bits_below(in->operands[side].varying);
    uint64_t bound = in->operands[!side].possible;
    unsigned width = ir_type_bits(ir_type_of(in->function, ir_operand(in->function, in->value, 0)));
    if (in->operands[!side].varying || low_bits >> (width - 1) || (or_equal && !constant_operand(in, !side, &bound)))
        return false;
    return !((bound + or_equal) & low_bits);
}

static value_facts of_comparison(const derivation *in)
{
    unsigned condition = in->instruction->mode.kind & IR_ORDERED;
    bool is_less_or_inverse = condition == IR_LESS || condition == (IR_GREATER | IR_EQUAL);
    bool is_greater_or_inverse = condition == IR_GREATER || condition == (IR_LESS | IR_EQUAL);
    bool is_uniform =
        (is_less_or_inverse || is_greater_or_inverse) &&
        (is_uniform_bound_test(in, 0, is_greater_or_inverse) || is_uniform_bound_test(in, 1, is_less_or_inverse));
    return with_bits(in, is_uniform ? 0 : in->result.varying, 1);
}

static bool is_constant(const ir_function *function, ir_value value, uint32_t index, uint64_t bits)
{
    const ir_instruction *operand = ir_at(function, ir_operand(function, value, index));
    return operand->op == IR_CONSTANT && operand->immediate == bits;
}

/* Matches one step of a butterfly reduction, with the shuffle as operand `side`:
 *
 *     y = shfl.bfly(x, 4);
 *     x = x + y;    // lanes i and i ^ 4 now agree, because the operation commutes
 *
 * Returns the bit of the lane index that the result no longer depends on, here 4, or 0 if there is no match. After the
 * five steps of a whole reduction no bit is left, and the result is uniform. */
static uint8_t butterfly_bit(const derivation *in, uint32_t side)
{
    const ir_function *function = in->function;
    ir_value shuffle = ir_without_casts(function, ir_operand(function, in->value, side));
    if (ir_op_of(function, shuffle) != IR_SHUFFLE || uniformity_floor(in->analysis, shuffle) == DIVERGENT ||
        ir_at(function, shuffle)->mode.kind != IR_SHUFFLE_BUTTERFLY ||
        !is_constant(function, shuffle, 2, ALL_LANE_BITS) ||
        ir_without_casts(function, ir_operand(function, shuffle, 0)) !=
            ir_without_casts(function, ir_operand(function, in->value, !side)))
        return 0;
    const ir_instruction *distance = ir_at(function, ir_operand(function, shuffle, 1));
    return distance->op == IR_CONSTANT && is_power_of_two(distance->immediate) ? (uint8_t)distance->immediate : 0;
}

/* An indexed shuffle depends on the lane only through its index operand and the segment that the lane is in. A
 * butterfly by a constant depends on the same bits of the lane index as its input.
 *
 *     shfl.idx(x, 0)               // uniform in the warp
 *     shfl.idx(x, 0, width = 8)    // depends on bits 3 and 4 of the lane index
 */
static value_facts of_shuffle(const derivation *in)
{
    uint64_t control;
    uint64_t distance;
    ir_shuffle kind = in->instruction->mode.kind;
    if (in->operands[0].level != DIVERGENT)
        return in->operands[0];
    if (!constant_operand(in, 2, &control) || (control & ALL_LANE_BITS) != ALL_LANE_BITS)
        return lane_input;
    value_facts result = lane_input;
    if (kind == IR_SHUFFLE_INDEX)
        result.lane_bits = ((control >> IR_SEGMENT_SHIFT) & ALL_LANE_BITS) | in->operands[1].lane_bits;
    if (kind == IR_SHUFFLE_BUTTERFLY && control == ALL_LANE_BITS && constant_operand(in, 1, &distance))
        result.lane_bits = in->operands[0].lane_bits;
    return result;
}

static bool has_local_memory(const ir_module *module)
{
    array_for_each (&module->symbols, symbol) {
        if (symbol->space == IR_SPACE_LOCAL)
            return true;
    }
    return false;
}

/* A load is as uniform as its address, with two exceptions: in local memory each thread has its own data at the same
 * address, and a volatile or atomic load can see another thread's write in some lanes but not in others. */
static value_facts of_load(const derivation *in)
{
    ir_mode mode = in->instruction->mode;
    value_facts address = in->operands[0];
    if (mode.space == IR_SPACE_LOCAL || (mode.space == IR_SPACE_GENERIC && has_local_memory(in->function->module)))
        return lane_input;
    value_facts result = address.level == DIVERGENT ? lane_input : uniform_input(address.level);
    result.lane_bits = address.lane_bits;
    return mode.order == IR_ORDER_WEAK ? result : lane_input;
}

static value_facts of_operation(const derivation *in)
{
    const ir_instruction *instruction = in->instruction;
    value_facts a = in->operands[0];
    value_facts b = in->operands[1];
    uint64_t count;
    switch (instruction->op) {
    case IR_CONSTANT:
    case IR_UNDEFINED:
        return (value_facts){.possible = instruction->immediate};
    case IR_ADDRESS:
    case IR_HIDDEN:
        return uniform_input(UNIFORM_IN_BLOCK);
    case IR_SPECIAL:
        return of_special(&in->analysis->shape, instruction);
    case IR_ZERO_EXTEND:
    case IR_TRUNCATE:
        return a;
    case IR_SIGN_EXTEND: {
        unsigned width = ir_type_bits(ir_type_of(in->function, ir_operand(in->function, in->value, 0)));
        return with_bits(in, (uint64_t)sign_extend(a.varying, width), (uint64_t)sign_extend(a.possible, width));
    }
    case IR_AND:
        return with_bits(in, a.varying | b.varying, a.possible & b.possible);
    case IR_OR:
    case IR_XOR:
        return with_bits(in, a.varying | b.varying, a.possible | b.possible);
    case IR_ADD:
    case IR_SUB:
        return of_sum(in);
    case IR_SHL:
    case IR_USHR:
    case IR_SSHR:
    case IR_MUL:
    case IR_UDIV:
    case IR_SDIV:
        return of_scaling(in);
    case IR_COMPARE:
        return of_comparison(in);
    case IR_SELECT:
        return facts_chosen(facts_merge(b, in->operands[2]), a);
    case IR_LOAD:
        return of_load(in);
    case IR_SHUFFLE:
        return of_shuffle(in);
    case IR_BALLOT:
    case IR_WARP_REDUCE:
    case IR_ACTIVE_MASK:
        return b.level == DIVERGENT ? lane_input : uniform_input(UNIFORM_IN_WARP);
    case IR_BARRIER_COUNT:
        return uniform_input(constant_operand(in, 1, &count) && !count ? UNIFORM_IN_BLOCK : UNIFORM_IN_WARP);
    default:
        return ir_is_pure(in->function, in->value) && instruction->op != IR_ARGUMENT ? in->result : lane_input;
    }
}

value_facts facts_derive(const uniformity_analysis *analysis, ir_value value)
{
    const ir_function *function = analysis->function;
    derivation in = {analysis, function, value, ir_at(function, value)};
    for (uint32_t i = 0; i < in.instruction->operand_count; i++) {
        uint32_t position = analysis->order.position[in.instruction->block];
        value_facts operand = uniformity_at(analysis, ir_operand(function, value, i), position);
        in.result = facts_merge(in.result, operand);
        if (i < COUNT_OF(in.operands))
            in.operands[i] = operand;
    }
    in.result = with_bits(&in, in.result.varying ? UINT64_MAX : 0, UINT64_MAX);
    ir_op op = in.instruction->op;
    if (in.result.level == DIVERGENT &&
        (ir_has_effect(function, value, IR_COMMUTATIVE) || op == IR_FMIN || op == IR_FMAX))
        in.result.lane_bits &= ~(butterfly_bit(&in, 0) | butterfly_bit(&in, 1));
    value_facts facts = of_operation(&in);
    uniformity floor = uniformity_floor(analysis, value);
    return floor == DIVERGENT ? lane_input : floor ? facts_merge(facts, uniform_input(floor)) : facts;
}
