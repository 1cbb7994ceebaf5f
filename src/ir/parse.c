/* The parser of the IR's text. Names may be used before they are declared, so it splits the text into tokens and reads
 * them several times: once for the names of the functions, and then in each function for its blocks, for its values,
 * and for their operands. */
#include "ir/parse.h"

#include "abi/reflection.h"
#include "ir/spelling.h"
#include "ir/stage.h"

#include <stdlib.h>
#include <string.h>

/* A name with its sigil and dots, a number, "->", a punctuation mark, "\n", or "" at the end. */
typedef struct token {
    const char *text;
    source_location location;
} token;

typedef struct parser {
    ir_module *module;
    arena *scratch;
    const token *next;
    /* Each maps a name to an index plus 1. */
    map functions;
    map symbols;
    map blocks;
    map values;
    map variables;
    ir_function *function;
} parser;

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$."

static size_t token_length(const char *start)
{
    if (start[0] == '-' && start[1] == '>')
        return 2;
    return strchr("%@-" NAME_CHARACTERS, *start) ? 1 + strspn(start + 1, NAME_CHARACTERS) : 1;
}

/* Empty lines give no token. */
static const token *tokenize(arena *memory, const source_file *file)
{
    ARRAY(token) tokens = {0};
    source_location location = {1, 1, context_register_source(arena_context(memory), file)};
    const char *line = file->text;
    for (const char *cursor = line;;) {
        cursor += strspn(cursor, " \t\r");
        if (cursor[0] == '/' && cursor[1] == '/')
            cursor += strcspn(cursor, "\n");
        location.column = (uint16_t)(cursor - line + 1);
        if (!*cursor)
            break;
        size_t length = token_length(cursor);
        if (*cursor != '\n' || (tokens.count && *array_last(&tokens).text != '\n'))
            array_push(memory, &tokens, (token){arena_string(memory, cursor, length), location});
        if (*cursor == '\n') {
            location.line++;
            line = cursor + 1;
        }
        cursor += length;
    }
    if (tokens.count && *array_last(&tokens).text != '\n')
        array_push(memory, &tokens, (token){"\n", location});
    array_push(memory, &tokens, (token){"", location});
    return tokens.items;
}

static noreturn void expected(const parser *state, const char *what)
{
    const char *found = state->next->text;
    bool is_end = !*found || *found == '\n';
    context_fail(state->module->context, PTX2SPV_ERROR_INPUT, state->next->location, "expected %s, found %s", what,
                 is_end ? (*found ? "the line's end" : "the file's end") : found);
}

static bool is(const token *candidate, const char *spelling)
{
    return strcmp(candidate->text, spelling) == 0;
}

static bool accept(parser *state, const char *spelling)
{
    bool found = is(state->next, spelling);
    state->next += found;
    return found;
}

static void expect(parser *state, const char *spelling)
{
    if (!accept(state, spelling))
        expected(state, *spelling == '\n' ? "the line's end" : spelling);
}

static void skip_line(parser *state)
{
    while (*state->next->text && !accept(state, "\n"))
        state->next++;
}

static uint64_t parse_number(parser *state)
{
    char *end;
    uint64_t number = strtoull(state->next->text, &end, 0);
    if (*end || end == state->next->text)
        expected(state, "a number");
    state->next++;
    return number;
}

static ir_type parse_type(parser *state)
{
    ir_type type;
    if (!ir_read_type(state->next->text, &type))
        expected(state, "a type");
    state->next++;
    return type;
}

/* Declares the next token as the name of `index`. Returns the name as the IR keeps it, without its sigil and suffix, or
 * NULL if it is only a number. */
static const char *declare(parser *state, map *names, uint32_t index)
{
    const char *name = state->next->text;
    uint32_t *slot = map_slot(state->scratch, names, name, strlen(name));
    name += *name == '%' || *name == '@';
    if (*slot || !strspn(name, NAME_CHARACTERS))
        expected(state, "a new name");
    *slot = index + 1;
    state->next++;
    return *name >= '0' && *name <= '9' ? NULL : arena_string(state->module->memory, name, strcspn(name, "."));
}

static uint32_t look_up(parser *state, const map *names, const char *what)
{
    uint32_t found = map_get(names, state->next->text, strlen(state->next->text));
    if (!found)
        expected(state, what);
    state->next++;
    return found - 1;
}

static ir_value parse_operand(parser *state, ir_type type)
{
    ir_function *function = state->function;
    if (*state->next->text == '%')
        return look_up(state, &state->values, "a value");
    if (*state->next->text == '@')
        return ir_address(function, look_up(state, &state->symbols, "a symbol"));
    if (accept(state, "argument")) {
        uint64_t index = parse_number(state);
        if (index < function->parameters.count)
            return ir_argument(function, (uint32_t)index);
        state->next--;
        expected(state, "a parameter's number");
    }
    state->next += ir_read_type(state->next->text, &type);
    if (type == IR_VOID)
        expected(state, "an operand");
    return accept(state, "undefined") ? ir_undefined(function, type) : ir_constant(function, type, parse_number(state));
}

static void parse_opcode(parser *state, ir_instruction *instruction)
{
    const char *cursor = state->next->text;
    size_t length = strcspn(cursor, ".");
    const char *name = arena_string(state->scratch, cursor, length);
    while (instruction->op < IR_OP_COUNT && strcmp(ir_ops[instruction->op].name, name) != 0)
        instruction->op++;
    if (instruction->op == IR_OP_COUNT)
        expected(state, "an operation");
    for (cursor += length; *cursor++; cursor += length) {
        length = strcspn(cursor, ".");
        if (!ir_read_modifier(instruction->op, arena_string(state->scratch, cursor, length), &instruction->mode))
            expected(state, "modifiers that the operation has");
    }
    instruction->location = state->next++->location;
}

static uint64_t parse_immediate(parser *state)
{
    if (*state->next->text == '%')
        return look_up(state, &state->variables, "a variable");
    return *state->next->text == '@' ? look_up(state, &state->functions, "a function") : parse_number(state);
}

/* Edges are made in the order of the text, so a phi lists its operands in that order too. */
static ir_value parse_phi_operand(parser *state, const ir_instruction *phi, uint32_t index)
{
    const ir_edge_array *predecessors = &ir_block_at(state->function, phi->block)->predecessors;
    expect(state, "[");
    ir_block from = look_up(state, &state->blocks, "a block");
    if (index >= predecessors->count || predecessors->items[index].block != from) {
        state->next--;
        expected(state, "the next predecessor, in the order of the blocks");
    }
    expect(state, ":");
    ir_value operand = parse_operand(state, phi->type);
    expect(state, "]");
    return operand;
}

static void parse_operands(parser *state, ir_instruction *instruction)
{
    u32_array operands = {0};
    if (accept(state, "#"))
        instruction->immediate = parse_immediate(state);
    while (!is(state->next, "\n") && !is(state->next, "->")) {
        if (operands.count)
            expect(state, ",");
        array_push(state->function->memory, &operands,
                   instruction->op == IR_PHI ? parse_phi_operand(state, instruction, operands.count)
                                             : parse_operand(state, instruction->type));
    }
    instruction->operands = operands.items;
    instruction->operand_count = operands.count;
}

static void parse_successors(parser *state, ir_block block)
{
    while (!is(state->next, "\n") && !is(state->next, "->"))
        state->next++;
    for (bool more = accept(state, "->"); more; more = accept(state, ","))
        ir_add_edge(state->function, block, look_up(state, &state->blocks, "a block"));
    expect(state, "\n");
}

static void parse_label(parser *state, ir_block block)
{
    state->next += 2;
    if (accept(state, "merge"))
        ir_block_at(state->function, block)->merge = look_up(state, &state->blocks, "a block");
    if (accept(state, "continue"))
        ir_block_at(state->function, block)->continue_target = look_up(state, &state->blocks, "a block");
    expect(state, "\n");
}

static bool at_label(const parser *state)
{
    return is(state->next + 1, ":");
}

/* An instruction whose operands are still to be read. */
typedef struct pending {
    ir_value value;
    ir_block block;
    const token *operands;
} pending;

static pending declare_instruction(parser *state, ir_block block)
{
    ir_instruction model = {0};
    bool has_result = is(state->next + 1, "=");
    if (has_result) {
        model.name = declare(state, &state->values, state->function->value_count);
        state->next++;
    }
    parse_opcode(state, &model);
    model.type = has_result && *ir_ops[model.op].signature != '-' ? parse_type(state) : IR_VOID;
    pending instruction = {ir_create(state->function, &model), block, state->next};
    parse_successors(state, block);
    return instruction;
}

static void declare_blocks(parser *state)
{
    const token *start = state->next;
    for (; !is(state->next, "}"); skip_line(state)) {
        if (!*state->next->text)
            expected(state, "}");
        if (at_label(state))
            ir_add_block(state->function, declare(state, &state->blocks, state->function->blocks.count));
        else if (!state->function->blocks.count)
            expected(state, "a label");
    }
    state->next = start;
}

static void parse_body(parser *state)
{
    ir_function *function = state->function;
    state->blocks = state->values = state->variables = (map){0};
    while (accept(state, "variable")) {
        const char *name = declare(state, &state->variables, function->variables.count);
        ir_add_variable(function, parse_type(state), name);
        expect(state, "\n");
    }
    declare_blocks(state);
    ARRAY(pending) instructions = {0};
    for (ir_block block = IR_NO_BLOCK; !accept(state, "}");) {
        if (at_label(state))
            parse_label(state, ++block);
        else
            array_push(state->scratch, &instructions, declare_instruction(state, block));
    }
    const token *end = state->next;
    array_for_each (&instructions, instruction) {
        ir_insert(function, instruction->block, IR_NO_VALUE, instruction->value);
        state->next = instruction->operands;
        parse_operands(state, ir_at(function, instruction->value));
    }
    state->next = end;
}

static void parse_types(parser *state, ir_type_array *types)
{
    expect(state, "(");
    while (!accept(state, ")")) {
        if (types->count)
            expect(state, ",");
        array_push(state->function->memory, types, parse_type(state));
    }
}

static void parse_function(parser *state)
{
    source_location location = state->next->location;
    ir_function *function = state->module->functions.items[look_up(state, &state->functions, "a function")];
    state->function = function;
    function->location = location;
    parse_types(state, &function->parameters);
    if (accept(state, "->"))
        parse_types(state, &function->results);
    if (accept(state, "address"))
        function->address = parse_number(state);
    function->structured = accept(state, "structured");
    expect(state, "{");
    expect(state, "\n");
    parse_body(state);
}

static void parse_symbol(parser *state)
{
    ir_symbol symbol = {.location = state->next->location, .owner = IR_NO_FUNCTION};
    symbol.name = declare(state, &state->symbols, state->module->symbols.count);
    ir_mode mode = {0};
    if (!ir_read_modifier(IR_LOAD, state->next->text, &mode) || !mode.space)
        expected(state, "a space");
    state->next++;
    symbol.space = mode.space;
    expect(state, "size");
    symbol.size = parse_number(state);
    expect(state, "align");
    symbol.alignment = (uint32_t)parse_number(state);
    if (accept(state, "offset"))
        symbol.offset = parse_number(state);
    if (accept(state, "owner"))
        symbol.owner = look_up(state, &state->functions, "a function");
    symbol.dynamic = accept(state, "dynamic");
    symbol.is_added = accept(state, "added");
    ir_add_symbol(state->module, symbol);
}

static void parse_stage(parser *state)
{
    while (!is(state->next, "\n")) {
        unsigned which = 0;
        while (which < LOWERING_COUNT && !accept(state, ir_stage_name(1U << which)))
            which++;
        if (which == LOWERING_COUNT)
            expected(state, "the name of a lowering");
        state->module->stage |= 1U << which;
    }
}

static void parse_layout(parser *state)
{
    ir_layout *layout = &state->module->layout;
#define PARSE_FIELD(name)                             \
    if (accept(state, #name)) {                       \
        layout->name = (uint32_t)parse_number(state); \
        return;                                       \
    }
    IR_LAYOUT_FIELDS(PARSE_FIELD)
#undef PARSE_FIELD
    hidden_kind which = 0;
    while (which < HIDDEN_COUNT && !accept(state, hidden_names[which]))
        which++;
    if (which == HIDDEN_COUNT)
        expected(state, "a field of the layout, or a hidden value");
    layout->hidden_offsets[which] = (uint32_t)parse_number(state);
}

ir_module *ir_parse(arena *memory, const source_file *file)
{
    parser state = {ir_module_create(memory), arena_create_child(memory)};
    const token *start = tokenize(state.scratch, file);
    for (state.next = start; *state.next->text; skip_line(&state)) {
        if (accept(&state, "function"))
            ir_add_function(state.module, declare(&state, &state.functions, state.module->functions.count));
    }
    if (!state.module->functions.count)
        expected(&state, "a function");
    for (state.next = start; *state.next->text; expect(&state, "\n")) {
        if (accept(&state, "parameters"))
            state.module->parameter_bytes = (uint32_t)parse_number(&state);
        else if (accept(&state, "sync_words"))
            state.module->sync_words_offset = parse_number(&state);
        else if (accept(&state, "max_threads"))
            state.module->max_threads = (uint32_t)parse_number(&state);
        else if (accept(&state, "before_sm_70"))
            state.module->is_before_sm_70 = true;
        else if (accept(&state, "stage"))
            parse_stage(&state);
        else if (accept(&state, "layout"))
            parse_layout(&state);
        else if (accept(&state, "symbol"))
            parse_symbol(&state);
        else if (accept(&state, "function"))
            parse_function(&state);
        else
            expected(&state, "parameters, sync_words, max_threads, before_sm_70, stage, layout, symbol or function");
    }
    arena_destroy(state.scratch);
    return state.module;
}
