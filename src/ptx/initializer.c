/* Parses the initial values of .global and .const variables (PTX ISA, "Initializers") into bytes, with a relocation for
 * each address. */
#include "ptx/parser.h"

#include <string.h>

typedef struct initializer {
    ptx_lexer *lexer;
    arena *memory;
    ptx_variable *variable;
    uint32_t element_size;
} initializer;

static void store(initializer *state, uint64_t offset, uint64_t bits)
{
    ptx_variable *variable = state->variable;
    uint64_t end = offset + state->element_size;
    if (end > PTX_MAX_INITIALIZER_BYTES)
        ptx_refuse(state->lexer, variable->location, "only the first GiB of '%s' can be initialised", variable->name);
    array_reserve(state->memory, &variable->initial, end);
    memset(variable->initial.items + variable->initial.count, 0, end - variable->initial.count);
    for (uint32_t i = 0; i < state->element_size && i < sizeof bits; i++)
        variable->initial.items[offset + i] = (uint8_t)(bits >> 8 * i);
    variable->initial.count = (uint32_t)end;
}

/* A .global or .const address is the same as its generic address here, so generic() has no effect. */
static void parse_address(initializer *state, uint64_t offset, bool is_masked, uint8_t shift)
{
    ptx_lexer *lexer = state->lexer;
    ptx_token name = ptx_expect(lexer, PTX_TOKEN_NAME, "a value");
    if (ptx_word_is(name.word, "generic") && ptx_accept(lexer, '(')) {
        name = ptx_expect(lexer, PTX_TOKEN_NAME, "a variable's name");
        ptx_expect(lexer, ')', "')'");
    }
    if (!is_masked && state->element_size != 4 && state->element_size != 8)
        ptx_fail(lexer, name.location, "an address needs 32 or 64 bits, or a mask such as 0xFF(name)");
    uint64_t addend = ptx_parse_offset(lexer);
    uint8_t size = is_masked ? 1 : (uint8_t)state->element_size;
    array_push(state->memory, &state->variable->relocations,
               (ptx_relocation){name.word, name.location, offset, addend, size, shift});
    store(state, offset, 0);
}

static void parse_masked(initializer *state, uint64_t offset, uint64_t mask, source_location location)
{
    ptx_lexer *lexer = state->lexer;
    uint8_t shift = mask ? (uint8_t)__builtin_ctzll(mask) : 0;
    if (shift % 8 || mask >> shift != UINT8_MAX)
        ptx_fail(lexer, location, "a mask selects one whole byte, as 0xFF00 does");
    if (ptx_at_expression(lexer))
        store(state, offset, (ptx_parse_integer(lexer) & mask) >> shift);
    else
        parse_address(state, offset, true, shift);
    ptx_expect(lexer, ')', "')'");
}

static void parse_element(initializer *state, uint64_t offset)
{
    ptx_lexer *lexer = state->lexer;
    source_location location = lexer->token.location;
    if (!ptx_at_expression(lexer)) {
        parse_address(state, offset, false, 0);
        return;
    }
    ptx_constant value = ptx_parse_expression(lexer);
    uint64_t bits;
    if (ptx_accept(lexer, '('))
        parse_masked(state, offset, value.bits, location);
    else if (ptx_constant_bits(value, state->variable->type, &bits))
        store(state, offset, bits);
    else
        ptx_fail(lexer, location, "this value does not suit the type .%s", ptx_type_name(state->variable->type));
}

static void parse_lists(initializer *state, uint64_t *extents, uint32_t rank)
{
    ptx_lexer *lexer = state->lexer;
    uint64_t strides[PTX_MAX_NESTING + 1];
    uint64_t counts[PTX_MAX_NESTING + 1]; /* How many items of each open list have been read. */
    for (uint32_t i = rank; i--;)
        strides[i] = i + 1 == rank ? state->element_size : strides[i + 1] * extents[i + 1];
    ptx_expect(lexer, '{', "'{'");
    uint32_t depth = 1;
    uint64_t offset = 0;
    counts[0] = 0;
    while (depth) {
        uint32_t level = depth - 1;
        if (ptx_accept(lexer, '}')) {
            offset -= counts[level] * strides[level];
            if (!--depth)
                break;
            level--;
        } else if (counts[level] == extents[level] && (level || !state->variable->is_unsized)) {
            ptx_fail(lexer, lexer->token.location, "'%s' has no room for this value", state->variable->name);
        } else if (depth < rank) {
            ptx_expect(lexer, '{', "'{'");
            counts[depth++] = 0;
            continue;
        } else {
            parse_element(state, offset);
        }
        counts[level]++;
        offset += strides[level];
        if (lexer->token.kind != '}')
            ptx_expect(lexer, ',', "',' or '}'");
    }
    if (state->variable->is_unsized)
        extents[0] = counts[0];
}

/* Skips the fields of a texture or sampler, such as { filter_mode = nearest }. They are not supported, but only a
 * kernel that uses the variable fails. */
static void parse_fields(ptx_lexer *lexer)
{
    ptx_expect(lexer, '{', "'{'");
    do {
        ptx_expect(lexer, PTX_TOKEN_NAME, "a field's name");
        ptx_expect(lexer, '=', "'='");
        if (!ptx_accept(lexer, PTX_TOKEN_NAME))
            ptx_parse_integer(lexer);
    } while (ptx_accept(lexer, ','));
    ptx_expect(lexer, '}', "',' or '}'");
}

void ptx_parse_initializer(ptx_lexer *lexer, arena *memory, ptx_variable *variable, uint64_t *extents, uint32_t rank)
{
    if (variable->space != PTX_SPACE_GLOBAL && variable->space != PTX_SPACE_CONST)
        ptx_fail(lexer, variable->location, "only .global and .const variables can be initialised");
    if (variable->linkage == PTX_EXTERN)
        ptx_fail(lexer, variable->location, "an .extern variable cannot be initialised");
    initializer state = {lexer, memory, variable, ptx_type_bits(variable->type) / 8};
    variable->has_fields = ptx_type_category(variable->type) == PTX_OPAQUE;
    if (variable->has_fields)
        parse_fields(lexer);
    else if (rank)
        parse_lists(&state, extents, rank);
    else
        parse_element(&state, 0);
}
