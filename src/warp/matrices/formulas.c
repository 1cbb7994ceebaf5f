/* Proves that all the elements of a wmma fragment get the same treatment: that each is the same function of the
 * elements in its own place of other fragments. Such code gives the same matrix in any layout.
 *
 *     for (i...) c.x[i] = max(alpha * d.x[i] + c.x[i], 0);    // alike
 *     for (i...) c.x[i] *= i & 2 ? 2 : 1;                     // not: the formulas differ
 *     for (i...) c.x[i] = d.x[i ^ 1];                         // not: the formulas read other places
 *
 * This is optimistic value numbering (Simpson, "Value-Driven Redundancy Elimination"), in which all the elements that
 * one wmma gives have the same number. Which of them a value reads is tracked apart, as its place. A register may hold
 * two halves, so each 32-bit value is numbered as a whole and by halves.
 *
 * A compiler gives each element a branch or a loop of its own, so a phi is numbered not by its basic block but as
 * a tree of the decisions that choose its operand, as in gated SSA. */
#include "warp/matrices/lowering.h"

enum {
    MAX_ROUNDS = 64, /* Each follows values once more round the loops. */
    HALF_BITS = 16,
    MAX_ELEMENTS = 2 * MATRIX_MAX_REGISTERS,
    NO_PLACE = 0,
    SEVERAL_PLACES = UINT32_MAX
};

typedef enum part {
    LOW,
    HIGH,
    WHOLE,
    PART_COUNT
} part;

typedef struct formula {
    uint32_t number;
    uint32_t place; /* NO_PLACE, a place_of(), or SEVERAL_PLACES. */
} formula;

/* The kinds of formula, by what they are made from. */
typedef enum term {
    TERM_PAIR,      /* Two formulas. */
    TERM_VALUE,     /* A value that equals no other. */
    TERM_CONSTANT,  /* Its low and high words. */
    TERM_OPERATION, /* An ir_op and its types. */
    TERM_HALF,      /* A formula and a part. */
    TERM_LOOP,      /* A depth of nesting, and a `next_turn`, which the last round numbered. */
    TERM_LEAVES,    /* Nothing: it stands where a decision leaves the loop. */
    TERM_AFTER_LOOP /* A formula, as it was when its loops ended, and the depth of the loop that still runs. */
} term;

typedef struct numbering {
    const ir_function *function;
    const linear_order *order;
    arena *memory; /* For this round. */
    map numbers;
    formula (*values)[PART_COUNT];
    formula (*next_turn)[PART_COUNT]; /* For each phi of a loop's header: what the back edges give it. */
    formula *outcomes;                /* For each position, while decide() runs. */
} numbering;

/* Accumulators of both precisions have their elements in the same places. */
static uint32_t place_of(matrix_role role, uint64_t element)
{
    return 1 + (role < MATRIX_C ? role : MATRIX_C) * MAX_ELEMENTS + (uint32_t)element;
}

static uint32_t join_places(uint32_t a, uint32_t b)
{
    return a == NO_PLACE || a == b ? b : b == NO_PLACE ? a : SEVERAL_PLACES;
}

static formula make(numbering *state, term kind, uint32_t a, uint32_t b, uint32_t place)
{
    uint32_t *number = map_slot(state->memory, &state->numbers, (uint32_t[]){kind, a, b}, 3 * sizeof(uint32_t));
    if (!*number)
        *number = state->numbers.count;
    return (formula){*number, place};
}

static formula pair(numbering *state, formula a, formula b)
{
    return make(state, TERM_PAIR, a.number, b.number, join_places(a.place, b.place));
}

static formula constant(numbering *state, uint64_t bits)
{
    return make(state, TERM_CONSTANT, (uint32_t)bits, (uint32_t)(bits >> 32), NO_PLACE);
}

static formula part_of(numbering *state, formula whole, part which)
{
    return which == WHOLE ? whole : make(state, TERM_HALF, whole.number, which, whole.place);
}

/* The formula of a value for a use in `block`. Two loops that do the same have the same formulas, so a value from one
 * that has ended must be told from one that is still changing. */
static formula use_in(numbering *state, ir_block block, ir_value value, part which)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    if (instruction->op == IR_CONSTANT)
        return constant(state, which == WHOLE ? instruction->immediate
                                              : (uint16_t)(instruction->immediate >> which * HALF_BITS));
    if (instruction->op == IR_UNDEFINED)
        return make(state, TERM_VALUE, IR_NO_VALUE, 0, NO_PLACE);
    if (instruction->block == IR_NO_BLOCK)
        return part_of(state, make(state, TERM_VALUE, value, 0, NO_PLACE), which);
    const cfg_loops *forest = &state->order->forest;
    formula own = state->values[value][which];
    uint32_t loop = forest->innermost[instruction->block];
    if (cfg_loop_contains(forest, loop, block))
        return own;
    while (!cfg_loop_contains(forest, loop, block))
        loop = linear_outer_loop(state->order, loop);
    return make(state, TERM_AFTER_LOOP, own.number, forest->loops.items[loop].depth, own.place);
}

static formula operand_of(numbering *state, ir_value value, uint32_t index, part which)
{
    return use_in(state, ir_at(state->function, value)->block, ir_operand(state->function, value, index), which);
}

/* A phi's forward edges, or its back edges, and the positions that decide among them. */
typedef struct decision {
    ir_value phi;
    part which;
    bool is_back;
    uint32_t first;
    uint32_t end;
} decision;

/* What the phi gets if control takes this edge, or the number 0 if that does not matter. An edge that cannot lead to
 * the phi does not, nor does a back edge of a loop on the way there, whose last turn is the one that counts. */
static formula outcome_of(numbering *state, const decision *question, ir_block from, ir_edge edge)
{
    bool is_back = cfg_is_back_edge(&state->order->forest, from, edge.block);
    uint32_t position = state->order->position[edge.block];
    if (edge.block == ir_at(state->function, question->phi)->block && is_back == question->is_back)
        return operand_of(state, question->phi, edge.index, question->which);
    if (position >= question->first && position < question->end)
        return is_back ? (formula){0} : state->outcomes[position];
    return question->is_back ? make(state, TERM_LEAVES, 0, 0, NO_PLACE) : (formula){0};
}

/* What the phi gets if control reaches this block. A branch counts only if its sides give different things. */
static formula outcome_at(numbering *state, const decision *question, ir_block block)
{
    const ir_edge_array *edges = &ir_block_at(state->function, block)->successors;
    formula common = {0};
    bool differs = false;
    array_for_each (edges, edge) {
        formula side = outcome_of(state, question, block, *edge);
        differs |= side.number && common.number && (side.number != common.number || side.place != common.place);
        common = side.number ? side : common;
    }
    if (!differs)
        return common;
    ir_value condition = ir_operand(state->function, ir_terminator(state->function, block), 0);
    formula tree = use_in(state, ir_at(state->function, question->phi)->block, condition, WHOLE);
    array_for_each (edges, edge)
        tree = pair(state, tree, outcome_of(state, question, block, *edge));
    return tree;
}

/* The decisions lie between the phi and its immediate dominator, or for back edges in its loop. */
static formula decide(numbering *state, ir_value phi, part which, bool is_back)
{
    const linear_order *order = state->order;
    ir_block block = ir_at(state->function, phi)->block;
    decision question = {phi, which, is_back, order->position[is_back ? block : order->dominators.parent[block]],
                         is_back ? order->loop_end[order->forest.innermost[block]] : order->position[block]};
    for (uint32_t position = question.end; position-- > question.first;) {
        if (order->block_at[position] != IR_NO_BLOCK)
            state->outcomes[position] = outcome_at(state, &question, order->block_at[position]);
    }
    return state->outcomes[question.first];
}

static formula number_phi(numbering *state, ir_value phi, part which)
{
    const cfg_loops *forest = &state->order->forest;
    ir_block block = ir_at(state->function, phi)->block;
    formula entry = decide(state, phi, which, false);
    if (!forest->is_header[block])
        return entry;
    formula next = state->next_turn[phi][which];
    uint32_t depth = forest->loops.items[forest->innermost[block]].depth;
    return pair(state, entry, make(state, TERM_LOOP, depth, next.number, next.place));
}

static formula number_element(numbering *state, ir_value fragment, part which)
{
    ir_value source = ir_operand(state->function, fragment, 0);
    matrix_form form = matrix_form_of(ir_at(state->function, source));
    matrix_role role = ir_op_of(state->function, source) == IR_MATRIX_LOAD ? form.role : MATRIX_D;
    uint64_t index = ir_at(state->function, fragment)->immediate;
    formula element = make(state, TERM_VALUE, source, 0, place_of(role, index));
    if (matrix_elements_per_register(form.elements[role]) == 1)
        return part_of(state, element, which);
    return (formula){element.number, which == WHOLE ? SEVERAL_PLACES : place_of(role, 2 * index + which)};
}

/* Applies the instruction's operation to one part of each operand. A select's condition is taken whole. */
static formula apply(numbering *state, ir_value value, part which)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    ir_mode mode = instruction->mode;
    uint32_t count = instruction->operand_count;
    uint32_t operand_type = count ? ir_type_of(state->function, ir_operand(state->function, value, 0)) : IR_VOID;
    formula result = make(state, TERM_OPERATION, instruction->op | instruction->type << 8 | operand_type << 16,
                          mode.kind | mode.rounding << 8 | (uint32_t)mode.flags << 16, NO_PLACE);
    result = pair(state, result, constant(state, instruction->immediate));
    uint32_t done = 0;
    if (ir_has_effect(state->function, value, IR_COMMUTATIVE) || instruction->op == IR_FMA) {
        formula a = operand_of(state, value, done++, which);
        formula b = operand_of(state, value, done++, which);
        result = pair(state, result, a.number < b.number ? a : b);
        result = pair(state, result, a.number < b.number ? b : a);
    }
    for (; done < count; done++)
        result =
            pair(state, result, operand_of(state, value, done, instruction->op == IR_SELECT && !done ? WHOLE : which));
    return result;
}

static bool is_pair_of_halves(ir_type type)
{
    return ir_type_lanes(type) == 2 && ir_type_bits(type) == 2 * HALF_BITS;
}

static formula number_pure(numbering *state, ir_value value, part which)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    switch (instruction->op) {
    case IR_BITCAST:
        return operand_of(state, value, 0, which);
    case IR_VECTOR:
        if (which != WHOLE && is_pair_of_halves(instruction->type))
            return operand_of(state, value, which, WHOLE);
        break;
    case IR_EXTRACT:
        if (is_pair_of_halves(ir_type_of(state->function, ir_operand(state->function, value, 0))))
            return part_of(state, operand_of(state, value, 0, (part)instruction->immediate), which);
        break;
    case IR_SELECT:
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_NOT:
        return apply(state, value, which);
    default:
        break;
    }
    return part_of(state, apply(state, value, WHOLE), which);
}

static formula number_value(numbering *state, ir_value value, part which)
{
    const ir_function *function = state->function;
    if (ir_op_of(function, value) == IR_PHI)
        return number_phi(state, value, which);
    if (ir_op_of(function, value) == IR_FRAGMENT && is_square_wmma(ir_at(function, ir_operand(function, value, 0))))
        return number_element(state, value, which);
    if (ir_is_pure(function, value))
        return number_pure(state, value, which);
    return part_of(state, make(state, TERM_VALUE, value, 1, NO_PLACE), which);
}

static part first_part(const ir_function *function, ir_value value)
{
    return ir_type_bits(ir_type_of(function, value)) == 2 * HALF_BITS ? LOW : WHOLE;
}

static bool update_next_turns(numbering *state, ir_block header)
{
    bool changed = false;
    ir_for_each_phi (state->function, header, phi) {
        for (part which = first_part(state->function, phi); which < PART_COUNT; which++) {
            formula *old = &state->next_turn[phi][which];
            formula found = decide(state, phi, which, true);
            changed |= old->number != found.number || old->place != found.place;
            *old = found;
        }
    }
    return changed;
}

/* Numbers are given in the order in which they are needed, so a round that tells no more values apart than the last one
 * gives the same ones. Returns whether those on back edges changed. */
static bool number_round(numbering *state)
{
    const linear_order *order = state->order;
    for (const ir_block *block = order->block_at; block < order->block_at + order->count; block++) {
        if (*block == IR_NO_BLOCK)
            continue;
        ir_for_each_instruction (state->function, *block, value) {
            for (part which = first_part(state->function, value); which < PART_COUNT; which++)
                state->values[value][which] = number_value(state, value, which);
        }
    }
    bool changed = false;
    for (uint32_t loop = CFG_NO_LOOP + 1; loop < order->forest.loops.count; loop++)
        changed |= update_next_turns(state, order->forest.loops.items[loop].header);
    return changed;
}

/* Checks the fragment that starts at operand `first` of a wmma. */
static bool takes_alike(numbering *state, ir_value user, matrix_role role, uint32_t first)
{
    matrix_form form = matrix_form_of(ir_at(state->function, user));
    uint32_t per_register = matrix_elements_per_register(form.elements[role]);
    uint32_t leading = operand_of(state, user, first, per_register == 1 ? WHOLE : LOW).number;
    for (uint32_t element = 0; element < matrix_registers(&form, role) * per_register; element++) {
        part which = per_register == 1 ? WHOLE : element % 2;
        formula own = operand_of(state, user, first + element / per_register, which);
        if (own.number != leading || (own.place != NO_PLACE && own.place != place_of(role, element)))
            return false;
    }
    return true;
}

static bool takes_all_alike(numbering *state, ir_value value)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    if (!is_square_wmma(instruction) || instruction->op == IR_MATRIX_LOAD ||
        state->order->position[instruction->block] == CFG_NONE)
        return true;
    if (instruction->op == IR_MATRIX_STORE)
        return takes_alike(state, value, MATRIX_D, 2);
    matrix_form form = matrix_form_of(instruction);
    bool are_alike = true;
    for (matrix_role role = MATRIX_A; role <= MATRIX_C; role++)
        are_alike &= takes_alike(state, value, role, matrix_first_operand(&form, role));
    return are_alike;
}

ir_value find_unlike_elements(arena *scratch, const ir_function *function, const linear_order *order)
{
    numbering state = {function, order, .values = arena_allocate(scratch, function->value_count, sizeof *state.values),
                       .next_turn = arena_allocate(scratch, function->value_count, sizeof *state.next_turn),
                       .outcomes = arena_new_array(scratch, formula, order->count)};
    bool is_settled = false;
    for (uint32_t round = 0; !is_settled && round < MAX_ROUNDS; round++) {
        if (state.memory)
            arena_destroy(state.memory);
        state.memory = arena_create_child(scratch);
        state.numbers = (map){0};
        is_settled = !number_round(&state);
    }
    ir_for_each_value (function, value) {
        if (is_settled ? !takes_all_alike(&state, value) : is_square_wmma(ir_at(function, value)))
            return value;
    }
    return IR_NO_VALUE;
}
