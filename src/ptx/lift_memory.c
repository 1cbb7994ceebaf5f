/* Lifts loads and stores, and the instructions that are only hints for NVIDIA's caches. */
#include "ptx/lift.h"

#define MEMORY_TYPES (PTX_REGISTER_TYPES | PTX_BYTE_TYPES | PTX_ONLY(B128))

static const char *const cache_hints[] = {
    "ca",
    "cs",
    "lu",
    "wb",
    "wt",
    "L1::evict_normal",
    "L1::evict_unchanged",
    "L1::evict_first",
    "L1::evict_last",
    "L1::no_allocate",
    "L2::evict_normal",
    "L2::evict_unchanged",
    "L2::evict_first",
    "L2::evict_last",
    "L2::64B",
    "L2::128B",
    "L2::256B",
};

void lift_cache_hints(lifter *state, uint32_t operand)
{
    for (size_t i = 0; state->unused_modifiers && i < COUNT_OF(cache_hints); i++)
        lift_accept(state, cache_hints[i]);
    if (lift_accept(state, "L2::cache_hint") && lift_has_operand(state, operand))
        lift_read(state, operand, PTX_B64);
}

ir_scope lift_scope(lifter *state, ir_scope otherwise)
{
    const lift_choice scopes[] = {{"cta", IR_SCOPE_BLOCK},
                                  {"cluster", IR_SCOPE_BLOCK},
                                  {"gpu", IR_SCOPE_DEVICE},
                                  {"sys", IR_SCOPE_SYSTEM},
                                  {NULL, otherwise}};
    return lift_choose(state, scopes);
}

/* .cg and .cv are only hints in the manual, but programs rely on them to bypass the L1 cache and see what other blocks
 * wrote. So they are treated like .volatile, but for what IR_HINTED waives. */
static ir_mode access_mode(lifter *state, bool is_store)
{
    bool is_read_only = !is_store && (state->rule->variant || lift_accept(state, "nc"));
    bool skips_cache = lift_accept(state, "cg") || (!is_store && lift_accept(state, "cv"));
    if (is_read_only)
        return (ir_mode){.flags = IR_READ_ONLY};
    if (skips_cache || lift_accept(state, "volatile"))
        return (ir_mode){.flags = skips_cache ? IR_HINTED : 0, .order = IR_ORDER_RELAXED, .scope = IR_SCOPE_SYSTEM};
    const lift_choice orders[] = {{"weak", IR_ORDER_WEAK},
                                  {"relaxed", IR_ORDER_RELAXED},
                                  {is_store ? "release" : "acquire", is_store ? IR_ORDER_RELEASE : IR_ORDER_ACQUIRE},
                                  {NULL, IR_ORDER_WEAK}};
    ir_mode mode = {.order = lift_choose(state, orders)};
    if (mode.order == IR_ORDER_WEAK)
        return mode;
    lift_accept(state, "mmio");
    mode.scope = lift_scope(state, IR_SCOPE_NONE);
    if (!mode.scope)
        lift_invalid(state, "expected a scope, such as .gpu");
    if (mode.order == IR_ORDER_RELAXED && mode.scope == IR_SCOPE_SYSTEM)
        mode.kind = IR_ACCESS_NOT_VOLATILE;
    return mode;
}

uint32_t lift_vector_length(lifter *state)
{
    static const lift_choice lengths[] = {{"v2", 2}, {"v4", 4}, {"v8", LIFT_MAX_ELEMENTS}, {NULL, 1}};
    return lift_choose(state, lengths);
}

/* A load or store. One with more than 128 bits is split into two halves. */
typedef struct memory_access {
    ir_mode mode;
    ir_value address;
    const ptx_operand *elements;
    uint32_t count;
    uint32_t lanes; /* The number of elements in each IR access. */
} memory_access;

static memory_access read_access(lifter *state, bool is_store)
{
    memory_access parts = {.mode = access_mode(state, is_store), .count = lift_vector_length(state)};
    unsigned bits = ptx_type_bits(state->type) * parts.count;
    if (parts.count > 1 && (state->type == PTX_B128 || bits > 2 * IR_MAX_TYPE_BITS))
        lift_invalid(state, "no vector of this length has this type");
    parts.lanes = bits > IR_MAX_TYPE_BITS ? parts.count / 2 : parts.count;
    parts.address = lift_address(state, lift_operand(state, !is_store), lift_space(state), &parts.mode);
    parts.elements = lift_vector_items(state, lift_operand(state, is_store), parts.count);
    lift_cache_hints(state, 2);
    return parts;
}

static ir_value element_address(lifter *state, const memory_access *parts, uint32_t element)
{
    uint64_t offset = (uint64_t)element * ptx_type_bits(state->type) / 8;
    return offset ? ir_build_with_constant(&state->builder, IR_ADD, parts->address, offset) : parts->address;
}

/* The type of one IR access. No IR vector has eight lanes, so it then holds two elements in each. */
static ir_type part_type(const lifter *state, const memory_access *parts)
{
    ir_type element = ptx_ir_type(state->type);
    if (parts->lanes > IR_MAX_LANES)
        return ir_vector_type(ir_integer_type(2 * ir_type_bits(element)), IR_MAX_LANES);
    return parts->lanes == 1 ? element : ir_vector_type(element, parts->lanes);
}

static void lift_load(lifter *state, ir_builder *builder)
{
    memory_access parts = read_access(state, false);
    ir_type element = ptx_ir_type(state->type);
    for (uint32_t first = 0; first < parts.count; first += parts.lanes) {
        ir_value address = element_address(state, &parts, first);
        ir_value loaded = ir_build_load(builder, part_type(state, &parts), parts.mode, address);
        ir_value pieces[LIFT_MAX_ELEMENTS] = {0};
        if (parts.lanes > IR_MAX_LANES)
            ir_build_split(builder, loaded, pieces, parts.lanes);
        for (uint32_t lane = 0; lane < parts.lanes; lane++) {
            ir_value value = pieces[lane]       ? ir_build_bitcast(builder, element, pieces[lane])
                             : parts.lanes == 1 ? loaded
                                                : ir_build_extract(builder, loaded, lane);
            lift_write_extended(state, &parts.elements[first + lane], state->type, value);
        }
    }
}

static void lift_store(lifter *state, ir_builder *builder)
{
    memory_access parts = read_access(state, true);
    if (parts.mode.flags & IR_READ_ONLY)
        lift_invalid(state, "this state space is read-only");
    for (uint32_t i = 0; i < parts.count; i++) {
        if (parts.count > 1 && parts.elements[i].kind == PTX_OPERAND_SINK)
            parts.lanes = 1;
    }
    for (uint32_t first = 0; first < parts.count; first += parts.lanes) {
        if (parts.count > 1 && parts.elements[first].kind == PTX_OPERAND_SINK)
            continue;
        ir_value lanes[LIFT_MAX_ELEMENTS];
        for (uint32_t lane = 0; lane < parts.lanes; lane++)
            lanes[lane] = lift_read_chopped(state, &parts.elements[first + lane], state->type);
        ir_value address = element_address(state, &parts, first);
        ir_build_store(builder, parts.mode, address,
                       ir_build_join(builder, part_type(state, &parts), lanes, parts.lanes));
    }
}

/* Checks the operands of a cache hint, and emits no access. That is right for discard too: it leaves the memory
 * undefined, so the old contents may stay. */
static void lift_cache_advice(lifter *state, ir_builder *builder)
{
    (void)builder;
    static const lift_choice levels[] = {{"L1"}, {"L2"}, {NULL}};
    ir_mode mode = {0};
    lift_address(state, lift_operand(state, 0), lift_space(state), &mode);
    lift_choose(state, levels);
    lift_cache_hints(state, 1);
    if (state->rule->variant)
        lift_integer_constant(state, 1);
}

/* A cache policy is opaque, and is used only by hints that are ignored, so any value will do. */
static void lift_create_policy(lifter *state, ir_builder *builder)
{
    static const lift_choice forms[] = {{"range"}, {"fractional"}, {"cvt"}, {NULL}};
    lift_require(state, forms);
    lift_accept(state, "global");
    lift_accept(state, "L2");
    lift_cache_hints(state, 1);
    lift_cache_hints(state, 1);
    for (uint32_t i = 1; lift_has_operand(state, i); i++)
        lift_operand(state, i);
    lift_write(state, 0, ir_constant(builder->function, IR_I64, 0));
}

const lift_rule lift_memory_rules[] = {
    {"ld", MEMORY_TYPES, lift_load},
    {"ldu", MEMORY_TYPES, lift_load, .variant = true},
    {"st", MEMORY_TYPES, lift_store},
    {"prefetch", 0, lift_cache_advice},
    {"prefetchu", 0, lift_cache_advice},
    {"applypriority", 0, lift_cache_advice, .variant = true},
    {"discard", 0, lift_cache_advice, .variant = true},
    {"createpolicy", PTX_ONLY(B64), lift_create_policy},
    {0},
};
