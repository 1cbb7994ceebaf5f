/* Parses a function's body: its declarations, labels and instructions. All instructions share one grammar here, an
 * opcode with modifiers and operands. Whether they make sense together is checked when they are lifted. */
#include "ptx/parser.h"
#include "ptx/program.h"
#include "ptx/scope.h"

#include <string.h>

enum {
    BATCH_STATEMENTS = 128
};

typedef struct ptx_body_parser {
    arena *memory;
    arena *batch;
    arena *parts; /* The arena for the current statement's operands and modifiers. */
    ptx_lexer *lexer;
    ptx_body *body;
    ptx_scopes scopes;
    ARRAY(ptx_operand) operands; /* A stack that holds the items of the lists that are being parsed. */
    uint32_t range_targets;
    bool in_call;
} body_parser;

/* Pops the operands from index `first` on, and returns a copy of them. */
static ptx_operand *take_operands(body_parser *parser, uint32_t first, uint32_t *count)
{
    *count = parser->operands.count - first;
    parser->operands.count = first;
    return *count ? arena_copy(parser->parts, parser->operands.items + first, *count * sizeof(ptx_operand)) : NULL;
}

/* Parses one item of a list into a zeroed operand. */
typedef void item_parser(body_parser *parser, ptx_operand *operand);

static void parse_scalar(body_parser *parser, ptx_operand *operand)
{
    ptx_lexer *lexer = parser->lexer;
    operand->location = lexer->token.location;
    if (ptx_at_expression(lexer)) {
        operand->kind = PTX_OPERAND_CONSTANT;
        operand->constant = ptx_parse_expression(lexer);
        return;
    }
    operand->inverted = ptx_accept(lexer, '!');
    operand->negated = ptx_accept(lexer, '-');
    operand->name = ptx_expect(lexer, PTX_TOKEN_NAME, "an operand").word;
    if (lexer->token.kind == PTX_TOKEN_DIRECTIVE)
        operand->selector = ptx_advance(lexer).word;
    ptx_look_up(&parser->scopes, operand);
    operand->offset = ptx_parse_offset(lexer);
}

static void push_items(body_parser *parser, item_parser *parse_item)
{
    do {
        ptx_operand item = {0};
        parse_item(parser, &item);
        array_reserve(parser->memory, &parser->operands, (size_t)parser->operands.count + 1);
        parser->operands.items[parser->operands.count++] = item;
    } while (ptx_accept(parser->lexer, ','));
}

static void parse_list(body_parser *parser, ptx_operand *list, ptx_operand_kind kind, int closer, const char *expected,
                       item_parser *parse_item)
{
    source_location location = ptx_advance(parser->lexer).location;
    list->location = kind == PTX_OPERAND_ELEMENT ? list->location : location;
    list->kind = kind;
    uint32_t first = parser->operands.count;
    if (kind != PTX_OPERAND_LIST || parser->lexer->token.kind != closer)
        push_items(parser, parse_item);
    ptx_expect(parser->lexer, closer, expected);
    list->items = take_operands(parser, first, &list->count);
}

static void parse_value(body_parser *parser, ptx_operand *operand)
{
    if (parser->lexer->token.kind == '{')
        parse_list(parser, operand, PTX_OPERAND_VECTOR, '}', "',' or '}'", parse_scalar);
    else
        parse_scalar(parser, operand);
    if (operand->kind == PTX_OPERAND_VARIABLE && parser->lexer->token.kind == '[')
        parse_list(parser, operand, PTX_OPERAND_ELEMENT, ']', "']'", parse_scalar);
}

static void parse_operand(body_parser *parser, ptx_operand *operand)
{
    ptx_lexer *lexer = parser->lexer;
    if (lexer->token.kind == '(' && parser->in_call) {
        parse_list(parser, operand, PTX_OPERAND_LIST, ')', "',' or ')'", parse_value);
    } else if (lexer->token.kind == '[') {
        parse_list(parser, operand, PTX_OPERAND_ADDRESS, ']', "']'", parse_value);
        ptx_accept_directive(lexer, "unified");
    } else {
        parse_value(parser, operand);
        if (ptx_accept(lexer, '|')) {
            operand->second = arena_new(parser->parts, ptx_operand);
            parse_scalar(parser, operand->second);
        }
    }
}

/* Labels have a namespace of their own, so the name is not looked up as a variable. */
static void parse_label_name(body_parser *parser, ptx_operand *operand)
{
    ptx_token name = ptx_expect(parser->lexer, PTX_TOKEN_NAME, "a label");
    *operand = (ptx_operand){.kind = PTX_OPERAND_TARGET, .location = name.location, .name = name.word};
}

/* In .branchtargets, L<3> stands for L0, L1, L2. The last becomes `operand`, and the others are pushed here. */
static void parse_branch_targets(body_parser *parser, ptx_operand *operand)
{
    parse_label_name(parser, operand);
    if (!ptx_accept(parser->lexer, '<'))
        return;
    uint32_t count = ptx_parse_count(parser->lexer, "the number of labels", 1, PTX_MAX_RANGE_TARGETS);
    ptx_expect(parser->lexer, '>', "'>'");
    parser->range_targets += count;
    if (parser->range_targets > PTX_MAX_RANGE_TARGETS || operand->name.length > PTX_MAX_RANGE_PREFIX)
        ptx_refuse(parser->lexer, operand->location,
                   "a function's ranges may name at most %d labels, by prefixes of at most %d bytes",
                   PTX_MAX_RANGE_TARGETS, PTX_MAX_RANGE_PREFIX);
    ptx_word prefix = operand->name;
    for (uint32_t i = 0; i < count; i++) {
        if (i)
            array_push(parser->memory, &parser->operands, *operand);
        text name = {parser->memory};
        text_printf(&name, "%.*s%u", (int)prefix.length, prefix.text, i);
        operand->name = (ptx_word){text_string(&name), (uint32_t)strlen(text_string(&name))};
    }
}

/* Parses operands up to and including the semicolon. */
static ptx_operand *parse_operands(body_parser *parser, item_parser *parse_item, uint32_t *count)
{
    if (parser->lexer->token.kind != ';')
        push_items(parser, parse_item);
    ptx_expect(parser->lexer, ';', "',' or ';'");
    ptx_operand *operands = take_operands(parser, 0, count);
    for (uint32_t i = 0; i < *count; i++)
        ptx_refer_to_label(&parser->scopes, &operands[i]);
    return operands;
}

static void parse_modifiers(body_parser *parser, ptx_statement *statement)
{
    ptx_lexer *lexer = parser->lexer;
    ptx_word modifiers[PTX_MAX_MODIFIERS];
    while (lexer->token.kind == PTX_TOKEN_DIRECTIVE) {
        if (statement->type_count == PTX_MAX_TYPES || statement->modifier_count == PTX_MAX_MODIFIERS)
            ptx_fail(lexer, lexer->token.location, "no instruction has this many modifiers");
        ptx_word word = ptx_advance(lexer).word;
        ptx_type type = ptx_find_type(word.text, word.length);
        if (type)
            statement->types[statement->type_count++] = type;
        else
            modifiers[statement->modifier_count++] = word;
        if (word.text - 1 == statement->spelling.text + statement->spelling.length)
            statement->spelling.length += word.length + 1;
    }
    statement->modifiers = arena_copy(parser->parts, modifiers, statement->modifier_count * sizeof(ptx_word));
}

static void parse_instruction(body_parser *parser, ptx_token opcode, ptx_operand *guard)
{
    ptx_statement statement = {
        .location = opcode.location, .opcode = opcode.word, .spelling = opcode.word, .guard = guard};
    parse_modifiers(parser, &statement);
    parser->in_call = ptx_word_is(opcode.word, "call");
    statement.operands = parse_operands(parser, ptx_word_is(opcode.word, "bra") ? parse_label_name : parse_operand,
                                        &statement.operand_count);
    array_push(parser->memory, &parser->body->statements, statement);
}

static void parse_guarded_instruction(body_parser *parser)
{
    ptx_lexer *lexer = parser->lexer;
    ptx_operand *guard = arena_new(parser->parts, ptx_operand);
    guard->inverted = ptx_accept(lexer, '!');
    guard->location = lexer->token.location;
    guard->name = ptx_expect(lexer, PTX_TOKEN_NAME, "a predicate").word;
    ptx_look_up(&parser->scopes, guard);
    parse_instruction(parser, ptx_expect(lexer, PTX_TOKEN_NAME, "an instruction"), guard);
}

static void parse_label(body_parser *parser, ptx_token name)
{
    ptx_lexer *lexer = parser->lexer;
    ptx_label label = {.kind = PTX_LABEL_CALL_TARGETS};
    parser->parts = parser->memory; /* Any later statement may use a list of targets, so it must outlive the batch. */
    if (ptx_accept_directive(lexer, "branchtargets")) {
        label.kind = PTX_LABEL_BRANCH_TARGETS;
        label.targets = parse_operands(parser, parse_branch_targets, &label.target_count);
    } else if (ptx_accept_directive(lexer, "calltargets")) {
        label.targets = parse_operands(parser, parse_scalar, &label.target_count);
        if (!label.target_count || label.targets[0].kind != PTX_OPERAND_FUNCTION)
            ptx_fail(lexer, name.location, ".calltargets takes a list of declared functions");
        label.prototype = label.targets[0].function;
    } else if (ptx_accept_directive(lexer, "callprototype")) {
        label.prototype = ptx_parse_function_header(lexer, parser->memory, false);
        ptx_expect(lexer, ';', "';'");
    } else {
        label.kind = PTX_LABEL_CODE;
    }
    uint32_t index = ptx_bind_label(&parser->scopes, name, label);
    if (label.kind == PTX_LABEL_CODE)
        array_push(parser->memory, &parser->body->statements,
                   (ptx_statement){.kind = PTX_STATEMENT_LABEL, .location = name.location, .label = index});
}

static void parse_variables(body_parser *parser, ptx_linkage linkage)
{
    ptx_variable_array variables = {0};
    ptx_parse_declaration(parser->lexer, parser->memory, linkage, &variables);
    array_for_each (&variables, item) {
        (*item)->in_function = true;
        const ptx_variable *variable = *item;
        if (variable->space == PTX_SPACE_GLOBAL || variable->space == PTX_SPACE_CONST)
            variable = ptx_find_in_body(parser->lexer->module, variable->location);
        if (!variable)
            ptx_refuse(parser->lexer, (*item)->location, "declare '%s' at module scope", (*item)->name);
        ptx_bind_variable(&parser->scopes, variable);
    }
}

static void parse_directive(body_parser *parser)
{
    ptx_lexer *lexer = parser->lexer;
    source_location location = lexer->token.location;
    if (ptx_accept_debug_directive(lexer))
        return;
    if (ptx_accept_directive(lexer, "pragma")) {
        if (ptx_parse_pragma(lexer))
            array_push(parser->memory, &parser->body->statements,
                       (ptx_statement){.kind = PTX_STATEMENT_NO_UNROLL, .location = location});
        return;
    }
    ptx_linkage linkage = ptx_parse_linkage(lexer);
    if (!ptx_at_declaration(lexer))
        ptx_fail_expecting(lexer, "an instruction or a declaration");
    parse_variables(parser, linkage);
}

static void parse_statement(body_parser *parser)
{
    ptx_lexer *lexer = parser->lexer;
    parser->parts = parser->batch;
    if (lexer->token.kind == PTX_TOKEN_NAME) {
        ptx_token name = ptx_advance(lexer);
        if (ptx_accept(lexer, ':'))
            parse_label(parser, name);
        else
            parse_instruction(parser, name, NULL);
    } else if (ptx_accept(lexer, '@')) {
        parse_guarded_instruction(parser);
    } else if (lexer->token.kind == '{') {
        ptx_open_scope(&parser->scopes);
        ptx_advance(lexer);
    } else if (ptx_accept(lexer, '}')) {
        ptx_close_scope(&parser->scopes);
    } else if (!ptx_accept(lexer, ';')) {
        parse_directive(parser);
    }
}

static ptx_operand *bind_parameters(body_parser *parser, const ptx_variable_array *parameters)
{
    ptx_operand *operands = arena_new_array(parser->memory, ptx_operand, parameters->count);
    for (uint32_t i = 0; i < parameters->count; i++) {
        const ptx_variable *parameter = parameters->items[i];
        ptx_bind_variable(&parser->scopes, parameter);
        operands[i].location = parameter->location;
        operands[i].name = (ptx_word){parameter->name, (uint32_t)strlen(parameter->name)};
        ptx_look_up(&parser->scopes, &operands[i]);
    }
    return operands;
}

ptx_body_parser *ptx_open_body(arena *memory, const ptx_function *function, ptx_body *body)
{
    ptx_lexer *lexer = arena_new(memory, ptx_lexer);
    *lexer = ptx_lexer_at(arena_context(memory), function->module, function->body);
    body_parser *parser = arena_new(memory, body_parser);
    *parser = (body_parser){memory, .lexer = lexer, .body = body, .scopes = {memory, lexer, body}};
    ptx_open_scope(&parser->scopes);
    body->results = bind_parameters(parser, &function->results);
    body->parameters = bind_parameters(parser, &function->parameters);
    parse_statement(parser);
    return parser;
}

/* A batch can end only where all its references to labels can be resolved. If they cannot, the next attempt is at twice
 * the length, which keeps the total time linear. */
bool ptx_parse_statements(ptx_body_parser *parser)
{
    ptx_body *body = parser->body;
    arena_destroy(parser->batch);
    parser->batch = arena_create_child(parser->memory);
    body->statements.count = 0;
    for (uint64_t length = BATCH_STATEMENTS; parser->scopes.open.count >= PTX_BODY_DEPTH;) {
        if (body->statements.count >= length && parser->scopes.open.count == PTX_BODY_DEPTH) {
            if (ptx_settle_references(&parser->scopes))
                break;
            length = 2 * (uint64_t)body->statements.count;
        }
        parse_statement(parser);
    }
    return body->statements.count;
}
