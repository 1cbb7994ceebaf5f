/* Subtracts one address from the other. Terms that are the same number in both lanes cancel. The others can move the
 * difference only by a multiple of some power of two, and perhaps only within a range. What remains is known for each
 * pair of lanes, and each pair is tried. */
#include "analysis/lane_alias.h"

#include "support/bits.h"

/* The distance from the second access to the last byte of the first, which is at most `reach` where they overlap. It is
 * `constant`, plus the first lane's offset, less the second's, plus an unknown amount. It has no padding, as it is the
 * key of the remembered answers. */
typedef struct distance {
    const uint32_t *offsets[2];
    const thread_set *threads[2];
    uint32_t constant;
    uint32_t reach;
    uint32_t possible; /* The bits that the unknown amount may have. */
    uint32_t most;     /* Its greatest value, */
    uint64_t span;     /* and how far below that its least one lies. */
} distance;

static lane_address form_of(lane_alias *analysis, ir_value access)
{
    ir_value address = ir_operand(analysis->function, access, 0);
    uint32_t *number = map_slot(analysis->memory, &analysis->form_numbers, &address, sizeof address);
    if (!*number) {
        array_push(analysis->memory, &analysis->forms, lane_address_of(&analysis->addresses, address));
        *number = analysis->forms.count;
    }
    return analysis->forms.items[*number - 1];
}

static const ir_symbol *symbol_at(const ir_function *function, ir_value value)
{
    const ir_instruction *address = ir_at(function, value);
    return address->op == IR_ADDRESS ? &function->module->symbols.items[address->immediate] : NULL;
}

/* The symbol that an address is an offset from, or NULL. */
static const ir_symbol *base_of(const ir_function *function, const lane_address *address)
{
    const ir_symbol *base = NULL;
    for (const address_term *term = address->terms; term < address->terms + address->term_count; term++) {
        const ir_symbol *symbol = symbol_at(function, term->value);
        if (symbol && (base || term->coefficient != 1))
            return NULL;
        base = symbol ? symbol : base;
    }
    return base;
}

/* Whether both lanes have the same number for a term: it is uniform, and they computed it in the same iteration. */
static bool is_common(const lane_alias *analysis, const address_term *term, const ir_block *blocks, uint32_t same_depth)
{
    const cfg_loops *forest = &analysis->addresses.uniformity.order.forest;
    ir_block home = ir_at(analysis->function, term->value)->block;
    uint32_t loop = home == IR_NO_BLOCK ? CFG_NO_LOOP : forest->innermost[home];
    return term->is_uniform && (loop == CFG_NO_LOOP || (forest->loops.items[loop].depth <= same_depth &&
                                                        cfg_loop_contains(forest, loop, blocks[0]) &&
                                                        cfg_loop_contains(forest, loop, blocks[1])));
}

static void add_unknown(distance *apart, const address_term *term)
{
    uint32_t unit = term->coefficient * (term->possible & -term->possible);
    apart->possible |= unit | -unit;
    bool is_negative = term->coefficient > INT32_MAX;
    uint64_t extent = (uint64_t)(is_negative ? -term->coefficient : term->coefficient) * term->possible;
    apart->span = min_u64(apart->span + extent, UINT32_MAX);
    apart->most += is_negative ? 0 : (uint32_t)extent;
}

static void subtract_terms(const lane_alias *analysis, distance *apart, lane_address *forms, const ir_block *blocks,
                           uint32_t same_depth)
{
    for (address_term *right = forms[1].terms; right < forms[1].terms + forms[1].term_count; right++) {
        right->coefficient = -right->coefficient;
        for (address_term *left = forms[0].terms; left < forms[0].terms + forms[0].term_count; left++) {
            if (left->value == right->value && left->is_progress == right->is_progress && left->coefficient &&
                is_common(analysis, left, blocks, same_depth)) {
                left->coefficient += right->coefficient;
                right->coefficient = 0;
            }
        }
        add_unknown(apart, right);
    }
    for (uint32_t i = 0; i < forms[0].term_count; i++)
        add_unknown(apart, &forms[0].terms[i]);
}

static bool overlap_in_warp(const distance *apart, uint32_t warp)
{
    for (uint32_t firsts = apart->threads[0]->warps[warp]; firsts; firsts &= firsts - 1) {
        uint32_t first = (uint32_t)__builtin_ctz(firsts);
        uint32_t start = apart->constant + apart->offsets[0][warp * WARP_SIZE + first];
        for (uint32_t seconds = apart->threads[1]->warps[warp] & ~(1U << first); seconds; seconds &= seconds - 1) {
            uint32_t known = start - apart->offsets[1][warp * WARP_SIZE + (uint32_t)__builtin_ctz(seconds)];
            if ((known & ~apart->possible) <= apart->reach && known + apart->most <= apart->span + apart->reach)
                return true;
        }
    }
    return false;
}

/* Whether a warp has the same lanes and distances as the one before it, as most do. */
static bool repeats_last_warp(const distance *apart, uint32_t warp)
{
    uint32_t first = warp * WARP_SIZE;
    uint32_t shift = apart->offsets[0][first] - apart->offsets[0][first - WARP_SIZE];
    for (unsigned side = 0; side < 2; side++) {
        uint32_t lanes = apart->threads[side]->warps[warp];
        if (lanes != apart->threads[side]->warps[warp - 1])
            return false;
        for (; lanes; lanes &= lanes - 1) {
            uint32_t thread = first + (uint32_t)__builtin_ctz(lanes);
            if (apart->offsets[side][thread] - apart->offsets[side][thread - WARP_SIZE] != shift)
                return false;
        }
    }
    return true;
}

static bool may_overlap(lane_alias *analysis, const distance *apart)
{
    uint32_t *answer = map_slot(analysis->memory, &analysis->answers, apart, sizeof *apart);
    if (!*answer) {
        bool overlaps = false;
        for (uint32_t warp = 0; !overlaps && warp * WARP_SIZE < analysis->addresses.threads.thread_count; warp++)
            overlaps = !(warp && repeats_last_warp(apart, warp)) && overlap_in_warp(apart, warp);
        *answer = 1 + overlaps;
    }
    return *answer - 1;
}

bool lanes_may_alias(lane_alias *analysis, ir_value a, ir_value b, uint32_t same_depth)
{
    const ir_function *function = analysis->function;
    if (!analysis->entering) {
        analysis->addresses = lane_addresses_create(analysis->memory, function, analysis->block);
        analysis->entering =
            find_entering_threads(&analysis->addresses.threads, &analysis->addresses.uniformity.order.dominators);
    }
    lane_address forms[2];
    forms[0] = form_of(analysis, a);
    forms[1] = form_of(analysis, b);
    const ir_symbol *bases[] = {base_of(function, &forms[0]), base_of(function, &forms[1])};
    if (bases[0] && bases[1] && bases[0] != bases[1] && !(bases[0]->dynamic && bases[1]->dynamic))
        return false;
    const ir_block blocks[] = {ir_at(function, a)->block, ir_at(function, b)->block};
    uint32_t last_byte = ir_type_bytes(ir_accessed_type(function, a)) - 1;
    distance apart = {{forms[0].offsets, forms[1].offsets},
                      {analysis->entering[blocks[0]], analysis->entering[blocks[1]]},
                      forms[0].constant - forms[1].constant + last_byte,
                      last_byte + ir_type_bytes(ir_accessed_type(function, b)) - 1};
    subtract_terms(analysis, &apart, forms, blocks, same_depth);
    return may_overlap(analysis, &apart);
}
