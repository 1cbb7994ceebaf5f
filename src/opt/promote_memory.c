/* Scalar replacement of aggregates (SROA), followed by promotion to SSA values. A local symbol is promoted if every use
 * of its address is an aligned load or store at a constant offset:
 *
 *     %a = add i32 @frame, 4
 *     store.local %a, %x
 *     %y = load.local i32 %a    // becomes %x
 *
 * That covers the .param variables of calls, and most of what unoptimised code keeps on its stack. The symbol is
 * divided into chunks, and each chunk into equal pieces that are as small as the smallest access to it. Each piece
 * becomes a variable of the function, which ir_promote_variables() puts in SSA form. */
#include "ir/builder.h"
#include "ir/ssa.h"
#include "opt/simplify.h"

enum {
    CHUNK_BYTES = 8 /* The size of the largest scalar. */
};

typedef struct place {
    uint32_t symbol;
    uint32_t offset;
} place;

typedef struct promoter {
    arena *scratch;
    ir_function *function;
    map escaped;     /* The symbols that have a use which prevents promotion. */
    map piece_bytes; /* From the place of a chunk to the size of its pieces. */
    map variables;   /* From the place of a piece to its variable's index plus 1. */
} promoter;

static bool is_own_address(const ir_function *function, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    return instruction->op == IR_ADDRESS &&
           function->module->symbols.items[instruction->immediate].owner == function->index;
}

/* Matches `@symbol` or `add @symbol, constant`, for a local symbol of this function. */
static bool find_place(const ir_function *function, ir_value address, place *found)
{
    uint64_t offset = 0;
    match_with_constant(function, address, IR_ADD, &address, &offset);
    *found = (place){(uint32_t)ir_at(function, address)->immediate, (uint32_t)offset};
    return is_own_address(function, address);
}

static bool is_promotable(const ir_function *function, ir_value value, place at)
{
    ir_op op = ir_op_of(function, value);
    if ((op != IR_LOAD && op != IR_STORE) || ir_at(function, value)->mode.space != IR_SPACE_LOCAL)
        return false;
    uint32_t size = ir_type_bytes(ir_accessed_type(function, value));
    return at.offset % size == 0 && (uint64_t)at.offset + size <= function->module->symbols.items[at.symbol].size;
}

static place chunk_of(place at)
{
    return (place){at.symbol, at.offset / CHUNK_BYTES * CHUNK_BYTES};
}

static void note_access(promoter *state, place at, ir_type type)
{
    uint32_t element = ir_type_bytes(ir_scalar_type(type));
    for (uint32_t end = at.offset + ir_type_bytes(type); at.offset < end; at.offset += CHUNK_BYTES) {
        place chunk = chunk_of(at);
        uint32_t *piece = map_slot(state->scratch, &state->piece_bytes, &chunk, sizeof chunk);
        if (!*piece || element < *piece)
            *piece = element;
    }
}

/* Records how an instruction uses the addresses of local symbols. One that only adds a constant is judged by its
 * users. */
static void note_uses(promoter *state, ir_value value)
{
    const ir_function *function = state->function;
    place at;
    if (find_place(function, value, &at))
        return;
    for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        if (ir_type_of(function, operand) != IR_I32 || !find_place(function, operand, &at))
            continue;
        if (!i && is_promotable(function, value, at))
            note_access(state, at, ir_accessed_type(function, value));
        else
            *map_slot(state->scratch, &state->escaped, &at.symbol, sizeof at.symbol) = true;
    }
}

/* Lists the variables that hold the scalar of `element` bytes at a place, lowest address first. Returns their
 * number. */
static uint32_t find_pieces(promoter *state, place at, uint32_t element, uint32_t *variables)
{
    place chunk = chunk_of(at);
    uint32_t piece = map_get(&state->piece_bytes, &chunk, sizeof chunk);
    for (uint32_t i = 0; i < element / piece; i++, at.offset += piece) {
        uint32_t *slot = map_slot(state->scratch, &state->variables, &at, sizeof at);
        if (!*slot)
            *slot = ir_add_variable(state->function, ir_integer_type(piece * 8), NULL) + 1;
        variables[i] = *slot - 1;
    }
    return element / piece;
}

static void promote_access(promoter *state, ir_value access, place at)
{
    ir_function *function = state->function;
    ir_builder builder = ir_builder_before(function, access);
    ir_type type = ir_accessed_type(function, access);
    uint32_t element = ir_type_bytes(ir_scalar_type(type));
    bool is_store = ir_op_of(function, access) == IR_STORE;
    ir_value lanes[IR_MAX_LANES] = {0};
    for (unsigned lane = 0; lane < ir_type_lanes(type); lane++, at.offset += element) {
        uint32_t variables[CHUNK_BYTES];
        ir_value pieces[CHUNK_BYTES] = {0};
        uint32_t count = find_pieces(state, at, element, variables);
        if (is_store)
            ir_build_split(&builder, ir_build_extract(&builder, ir_operand(function, access, 1), lane), pieces, count);
        for (uint32_t i = 0; i < count; i++) {
            if (is_store)
                ir_build_set(&builder, variables[i], pieces[i]);
            else
                pieces[i] = ir_build_get(&builder, variables[i]);
        }
        if (!is_store)
            lanes[lane] = ir_build_join(&builder, ir_scalar_type(type), pieces, count);
    }
    if (is_store)
        ir_remove(function, access);
    else
        ir_replace(function, access, ir_build_vector(&builder, lanes, ir_type_lanes(type)));
}

static bool has_local_access(const ir_function *function)
{
    ir_for_each_value (function, value) {
        if (ir_at(function, value)->mode.space == IR_SPACE_LOCAL)
            return true;
    }
    return false;
}

bool opt_promote_memory(const pass_context *pass, ir_function *function)
{
    if (!has_local_access(function))
        return false;
    promoter state = {pass_scratch(pass), function};
    ir_for_each_value (function, value)
        note_uses(&state, value);
    ir_for_each_value (function, value) {
        place at;
        if (ir_accesses_memory(function, value) && find_place(function, ir_operand(function, value, 0), &at) &&
            !map_get(&state.escaped, &at.symbol, sizeof at.symbol))
            promote_access(&state, value, at);
    }
    arena_destroy(state.scratch);
    return ir_promote_variables(function);
}
