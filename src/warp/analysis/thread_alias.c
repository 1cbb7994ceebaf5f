/* Each address is put in affine form: a constant plus a sum of values times constant coefficients. Terms that are equal
 * in both threads cancel, and a %tid.x term that both addresses have leaves a multiple of the distance between the
 * threads. The remaining values are unknown integers, so the GCD test of dependence analysis decides, for each
 * distance, whether the two accesses can overlap. */
#include "warp/analysis/thread_alias.h"

#include "support/bits.h"

enum {
    MAX_TERMS = 16
};

typedef struct term {
    ir_value value;
    uint64_t coefficient;
} term;

typedef struct affine_address {
    term terms[MAX_TERMS];
    uint32_t count;
    uint64_t constant;
} affine_address;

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

/* Folds term `index` into the constant, or rewrites it in terms of its operands. Returns false if it is a leaf. An OR
 * of values with no bits in common is an addition. Extensions and truncations are looked through, which assumes that
 * nothing overflows. */
static bool expand(const uniformity_analysis *analysis, affine_address *address, uint32_t index)
{
    const ir_function *function = analysis->function;
    term *own = &address->terms[index];
    const ir_instruction *instruction = ir_at(function, own->value);
    ir_op op = instruction->op;
    if (op == IR_CONSTANT) {
        address->constant +=
            own->coefficient * (uint64_t)sign_extend(instruction->immediate, ir_type_bits(instruction->type));
        *own = address->terms[--address->count];
        return true;
    }
    ir_value a = instruction->operand_count ? ir_operand(function, own->value, 0) : IR_NO_VALUE;
    ir_value b = instruction->operand_count > 1 ? ir_operand(function, own->value, 1) : IR_NO_VALUE;
    bool adds = op == IR_ADD || (op == IR_OR && !(analysis->values[a].possible & analysis->values[b].possible));
    uint64_t amount = ir_at(function, b)->immediate;
    if ((adds || op == IR_SUB) && address->count < MAX_TERMS)
        address->terms[address->count++] = (term){b, adds ? own->coefficient : -own->coefficient};
    else if (ir_is_constant(function, b) && (op == IR_MUL || (op == IR_SHL && amount < 64)))
        own->coefficient *=
            op == IR_MUL ? (uint64_t)sign_extend(amount, ir_type_bits(instruction->type)) : UINT64_C(1) << amount;
    else if (op != IR_ZERO_EXTEND && op != IR_SIGN_EXTEND && op != IR_TRUNCATE && op != IR_TO_GENERIC)
        return false;
    own->value = a;
    return true;
}

static affine_address affine_address_of(const uniformity_analysis *analysis, ir_value access)
{
    affine_address address = {{{ir_operand(analysis->function, access, 0), 1}}, 1};
    for (uint32_t i = 0; i < address.count;)
        i += !expand(analysis, &address, i);
    return address;
}

/* Whether a term looks like the start of an object: a symbol's address, a 64-bit kernel parameter, or the address of
 * one of the runtime's buffers. */
static bool is_base(const ir_function *function, term candidate)
{
    const ir_instruction *value = ir_at(function, candidate.value);
    bool is_buffer = value->op == IR_HIDDEN && value->mode.kind != HIDDEN_LAUNCH_NUMBER;
    return candidate.coefficient == 1 &&
           (value->op == IR_ADDRESS || (value->type == IR_I64 && (is_parameter_load(value) || is_buffer)));
}

static bool is_dynamic_shared(const ir_function *function, ir_value value)
{
    const ir_instruction *address = ir_at(function, value);
    return address->op == IR_ADDRESS && function->module->symbols.items[address->immediate].dynamic;
}

/* Whether both addresses have a base, and none in common. All dynamic shared symbols count as one base, because they
 * have one address. */
static bool bases_differ(const ir_function *function, const affine_address *a, const affine_address *b)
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

/* Whether a value is the same in both threads. It must be uniform, and must not change from one iteration of a loop to
 * the next, because the threads may be in different iterations. */
static bool is_same_in_both(const thread_pairs *pairs, ir_value value)
{
    const ir_instruction *instruction = ir_at(pairs->analysis->function, value);
    return pairs->analysis->values[value].level <= pairs->together &&
           (!instruction->operand_count || is_parameter_load(instruction) ||
            pairs->analysis->order.forest.innermost[instruction->block] == CFG_NO_LOOP);
}

/* Whether a value is %tid.x in a one-dimensional thread block, where it differs between any two threads. */
static bool identifies_thread(const thread_pairs *pairs, ir_value value)
{
    const ir_instruction *special = ir_at(pairs->analysis->function, value);
    return pairs->axes == 1 && special->op == IR_SPECIAL && special->mode.kind == IR_SPECIAL_THREAD_ID &&
           !special->immediate;
}

/* Zeroes the terms that the two addresses share. Returns the stride: the coefficient of the %tid.x terms among them. */
static uint64_t cancel(const thread_pairs *pairs, affine_address *a, affine_address *b)
{
    uint64_t stride = 0;
    for (term *left = a->terms; left < a->terms + a->count; left++) {
        for (term *right = b->terms; right < b->terms + b->count; right++) {
            bool is_thread = identifies_thread(pairs, left->value);
            if (left->coefficient != right->coefficient || !(is_thread || is_same_in_both(pairs, left->value)) ||
                !values_are_same(pairs->analysis->function, left->value, right->value))
                continue;
            stride += is_thread ? left->coefficient : 0;
            left->coefficient = right->coefficient = 0;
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
    affine_address addresses[] = {affine_address_of(pairs->analysis, a), affine_address_of(pairs->analysis, b)};
    if (bases_differ(function, &addresses[0], &addresses[1]))
        return false;
    uint64_t stride = cancel(pairs, &addresses[0], &addresses[1]);
    uint64_t divisor = 0;
    for (const affine_address *each = addresses; each < addresses + 2; each++) {
        for (uint32_t i = 0; i < each->count; i++)
            divisor = common_divisor(divisor, magnitude(each->terms[i].coefficient));
    }
    uint64_t size = max_u64(access_bytes(function, a), access_bytes(function, b));
    /* Two different threads are 1 to `threads` - 1 apart, in either direction. The unknown terms can change the
     * distance between their addresses by any multiple of `divisor`. */
    int64_t threads = pairs->together == UNIFORM_IN_WARP ? WARP_SIZE : pairs->analysis->shape.max_threads;
    if (pairs->axes == 1 && pairs->bound < threads)
        threads = pairs->bound;
    for (int64_t apart = 1 - threads; apart < threads; apart++) {
        uint64_t distance = magnitude(addresses[0].constant - addresses[1].constant + stride * (uint64_t)apart);
        if (divisor)
            distance = min_u64(distance % divisor, divisor - distance % divisor);
        if (apart && distance < size)
            return true;
    }
    return false;
}
