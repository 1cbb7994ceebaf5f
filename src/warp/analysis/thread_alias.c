/* Each address is written as a sum of multiples of values. What the two sums share cancels, and the rest can only be
 * equal if the greatest common divisor of its factors allows it. */
#include "warp/analysis/thread_alias.h"

#include "support/bits.h"

enum {
    MAX_TERMS = 16
};

typedef struct term {
    ir_value value;
    uint64_t factor;
} term;

typedef struct sum {
    term terms[MAX_TERMS];
    uint32_t count;
    uint64_t constant;
} sum;

thread_pairs thread_pairs_of(const uniformity_analysis *analysis, uniformity together)
{
    thread_pairs pairs = {analysis, together, 1, MAX_BLOCK_THREADS};
    for (unsigned axis = 1; axis < 3; axis++)
        pairs.axes |= (analysis->shape.size[axis] > 1) << axis;
    ir_for_each_value (analysis->function, value) {
        const ir_instruction *special = ir_at(analysis->function, value);
        if (!analysis->shape.size[0] && special->op == IR_SPECIAL && special->mode.kind == IR_SPECIAL_THREAD_ID)
            pairs.axes |= 1U << special->immediate;
    }
    return pairs;
}

/* Rewrites a term as a constant, or in its operands. Indices are taken not to overflow. */
static bool expand(const uniformity_analysis *analysis, sum *address, uint32_t index)
{
    const ir_function *function = analysis->function;
    term *own = &address->terms[index];
    const ir_instruction *instruction = ir_at(function, own->value);
    ir_op op = instruction->op;
    if (op == IR_CONSTANT) {
        address->constant +=
            own->factor * (uint64_t)sign_extend(instruction->immediate, ir_type_bits(instruction->type));
        *own = address->terms[--address->count];
        return true;
    }
    ir_value a = instruction->operand_count ? ir_operand(function, own->value, 0) : IR_NO_VALUE;
    ir_value b = instruction->operand_count > 1 ? ir_operand(function, own->value, 1) : IR_NO_VALUE;
    bool adds = op == IR_ADD || (op == IR_OR && !(analysis->values[a].possible & analysis->values[b].possible));
    uint64_t amount = ir_at(function, b)->immediate;
    if ((adds || op == IR_SUB) && address->count < MAX_TERMS)
        address->terms[address->count++] = (term){b, adds ? own->factor : -own->factor};
    else if (ir_is_constant(function, b) && (op == IR_MUL || (op == IR_SHL && amount < 64)))
        own->factor *=
            op == IR_MUL ? (uint64_t)sign_extend(amount, ir_type_bits(instruction->type)) : UINT64_C(1) << amount;
    else if (op != IR_ZERO_EXTEND && op != IR_SIGN_EXTEND && op != IR_TRUNCATE && op != IR_TO_GENERIC)
        return false;
    own->value = a;
    return true;
}

static sum sum_of(const uniformity_analysis *analysis, ir_value access)
{
    sum address = {{{ir_operand(analysis->function, access, 0), 1}}, 1};
    for (uint32_t i = 0; i < address.count;)
        i += !expand(analysis, &address, i);
    return address;
}

static bool is_base(const ir_function *function, term candidate)
{
    const ir_instruction *value = ir_at(function, candidate.value);
    bool is_buffer = value->op == IR_HIDDEN && value->mode.kind != HIDDEN_LAUNCH_NUMBER;
    return candidate.factor == 1 &&
           (value->op == IR_ADDRESS || (value->type == IR_I64 && (is_parameter_load(value) || is_buffer)));
}

static bool is_dynamic_shared(const ir_function *function, ir_value value)
{
    const ir_instruction *address = ir_at(function, value);
    return address->op == IR_ADDRESS && function->module->symbols.items[address->immediate].dynamic;
}

static bool bases_differ(const ir_function *function, const sum *a, const sum *b)
{
    bool both_have_one = false;
    for (const term *left = a->terms; left < a->terms + a->count; left++) {
        for (const term *right = b->terms; right < b->terms + b->count; right++) {
            if (!is_base(function, *left) || !is_base(function, *right))
                continue;
            if (values_are_same(function, left->value, right->value) ||
                (is_dynamic_shared(function, left->value) && is_dynamic_shared(function, right->value)))
                return false;
            both_have_one = true;
        }
    }
    return both_have_one;
}

static uint64_t magnitude(uint64_t number)
{
    return min_u64(number, -number);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Whether both threads see one value whenever they compute it. */
static bool is_common(const thread_pairs *pairs, ir_value value)
{
    const ir_instruction *instruction = ir_at(pairs->analysis->function, value);
    return pairs->analysis->values[value].level <= pairs->together &&
           (!instruction->operand_count || is_parameter_load(instruction) ||
            pairs->analysis->order.forest.innermost[instruction->block] == CFG_NO_LOOP);
}

static bool identifies_thread(const thread_pairs *pairs, ir_value value)
{
    const ir_instruction *special = ir_at(pairs->analysis->function, value);
    return pairs->axes == 1 && special->op == IR_SPECIAL && special->mode.kind == IR_SPECIAL_THREAD_ID &&
           !special->immediate;
}

/* Cancels what it can, and returns the factor of the difference between the threads' numbers. */
static uint64_t cancel(const thread_pairs *pairs, sum *a, sum *b)
{
    uint64_t stride = 0;
    for (term *left = a->terms; left < a->terms + a->count; left++) {
        for (term *right = b->terms; right < b->terms + b->count; right++) {
            bool is_thread = identifies_thread(pairs, left->value);
            if (left->factor != right->factor || !(is_thread || is_common(pairs, left->value)) ||
                !values_are_same(pairs->analysis->function, left->value, right->value))
                continue;
            stride += is_thread ? left->factor : 0;
            left->factor = right->factor = 0;
        }
    }
    return stride;
}

static uint64_t access_bytes(const ir_function *function, ir_value access)
{
    bool is_store = ir_op_of(function, access) == IR_STORE;
    return ir_type_bytes(ir_type_of(function, is_store ? ir_operand(function, access, 1) : access));
}

bool threads_may_alias(const thread_pairs *pairs, ir_value a, ir_value b)
{
    const ir_function *function = pairs->analysis->function;
    const ir_space spaces[] = {ir_at(function, a)->mode.space, ir_at(function, b)->mode.space};
    if (spaces[0] == IR_SPACE_LOCAL || spaces[1] == IR_SPACE_LOCAL ||
        (spaces[0] != spaces[1] && spaces[0] != IR_SPACE_GENERIC && spaces[1] != IR_SPACE_GENERIC))
        return false;
    sum sums[] = {sum_of(pairs->analysis, a), sum_of(pairs->analysis, b)};
    if (bases_differ(function, &sums[0], &sums[1]))
        return false;
    uint64_t stride = cancel(pairs, &sums[0], &sums[1]);
    uint64_t divisor = 0;
    for (const sum *each = sums; each < sums + 2; each++) {
        for (uint32_t i = 0; i < each->count; i++)
            divisor = common_divisor(divisor, magnitude(each->terms[i].factor));
    }
    uint64_t size = max_u64(access_bytes(function, a), access_bytes(function, b));
    int64_t threads = pairs->together == UNIFORM_IN_WARP ? WARP_SIZE : pairs->analysis->shape.max_threads;
    if (pairs->axes == 1 && pairs->bound < threads)
        threads = pairs->bound;
    for (int64_t apart = 1 - threads; apart < threads; apart++) {
        uint64_t distance = magnitude(sums[0].constant - sums[1].constant + stride * (uint64_t)apart);
        if (divisor)
            distance = min_u64(distance % divisor, divisor - distance % divisor);
        if (apart && distance < size)
            return true;
    }
    return false;
}
