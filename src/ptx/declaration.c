/* Parses the declarations of variables and the headers of functions, and lays out a kernel's parameters. */
#include "ptx/parser.h"
#include "support/bits.h"

static const struct {
    const char *name;
    ptx_space space;
} spaces[] = {
    {"reg", PTX_SPACE_REG},     {"param", PTX_SPACE_PARAM}, {"shared", PTX_SPACE_SHARED}, {"global", PTX_SPACE_GLOBAL},
    {"local", PTX_SPACE_LOCAL}, {"const", PTX_SPACE_CONST}, {"tex", PTX_SPACE_TEX},
};

static ptx_space space_at(const ptx_lexer *lexer)
{
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        if (ptx_at_directive(lexer, spaces[i].name))
            return spaces[i].space;
    }
    return PTX_SPACE_GENERIC;
}

bool ptx_at_declaration(const ptx_lexer *lexer)
{
    return space_at(lexer) != PTX_SPACE_GENERIC || ptx_at_directive(lexer, "align");
}

ptx_linkage ptx_parse_linkage(ptx_lexer *lexer)
{
    static const char *const names[] = {
        [PTX_EXTERN] = "extern", [PTX_COMMON] = "common", [PTX_WEAK] = "weak", [PTX_VISIBLE] = "visible"};
    for (ptx_linkage linkage = PTX_EXTERN; linkage <= PTX_VISIBLE; linkage++) {
        if (ptx_accept_directive(lexer, names[linkage]))
            return linkage;
    }
    return PTX_INTERNAL;
}

static uint32_t parse_alignment(ptx_lexer *lexer)
{
    source_location location = lexer->token.location;
    uint32_t alignment = ptx_parse_count(lexer, "an alignment", 1, PTX_MAX_ALIGNMENT);
    if (!is_power_of_two(alignment))
        ptx_fail(lexer, location, "an alignment must be a power of two");
    return alignment;
}

/* The state space and alignment after .ptr describe the memory that the parameter points to. They must not be taken for
 * the parameter's own, so they are parsed here and discarded. */
static void parse_pointer_attributes(ptx_lexer *lexer)
{
    if (space_at(lexer) == PTX_SPACE_SHARED || space_at(lexer) == PTX_SPACE_LOCAL)
        ptx_advance(lexer);
    else if (!ptx_accept_directive(lexer, "global"))
        ptx_accept_directive(lexer, "const");
    if (ptx_accept_directive(lexer, "align"))
        parse_alignment(lexer);
}

static void parse_specifier(ptx_lexer *lexer, ptx_variable *common)
{
    ptx_type type = ptx_find_type(lexer->token.word.text, lexer->token.word.length);
    if (type && !common->type) {
        common->type = type;
        ptx_advance(lexer);
    } else if (space_at(lexer) && !common->space) {
        common->space = space_at(lexer);
        ptx_advance(lexer);
    } else if (ptx_accept_directive(lexer, "align")) {
        common->alignment = parse_alignment(lexer);
    } else if (ptx_accept_directive(lexer, "v2")) {
        common->lanes = 2;
    } else if (ptx_accept_directive(lexer, "v4")) {
        common->lanes = 4;
    } else if (ptx_accept_directive(lexer, "attribute")) {
        common->is_managed |= ptx_parse_attribute(lexer);
    } else if (ptx_accept_directive(lexer, "ptr")) {
        parse_pointer_attributes(lexer);
    } else {
        ptx_fail_expecting(lexer, common->type ? "a name" : "a type");
    }
}

static ptx_variable parse_specifiers(ptx_lexer *lexer)
{
    ptx_variable common = {.module = lexer->module, .lanes = 1, .location = lexer->token.location};
    while (lexer->token.kind == PTX_TOKEN_DIRECTIVE)
        parse_specifier(lexer, &common);
    if (!common.space || !common.type)
        ptx_fail_expecting(lexer, common.space ? "a type" : "a state space");
    if (common.type == PTX_PRED && (common.space != PTX_SPACE_REG || common.lanes > 1))
        ptx_fail(lexer, common.location, "a predicate can only be a single register");
    common.size = (uint64_t)ptx_type_bits(common.type) / 8 * common.lanes;
    common.alignment = (uint32_t)max_u64(max_u64(common.alignment, common.size), 1);
    return common;
}

static uint32_t parse_extents(ptx_lexer *lexer, ptx_variable *variable, uint64_t *extents)
{
    uint32_t rank = 0;
    while (ptx_accept(lexer, '[')) {
        if (variable->space == PTX_SPACE_REG)
            ptx_fail(lexer, variable->location, "a register cannot be an array");
        if (rank == PTX_MAX_NESTING)
            ptx_refuse(lexer, variable->location, "an array may have at most %d dimensions", PTX_MAX_NESTING);
        extents[rank] = !rank && lexer->token.kind == ']' ? 0 : ptx_parse_integer(lexer);
        ptx_expect(lexer, ']', "']'");
        variable->is_unsized |= !rank && !extents[rank];
        rank++;
    }
    if (variable->lanes > 1)
        extents[rank++] = variable->lanes;
    return rank;
}

static uint64_t size_of(const ptx_lexer *lexer, const ptx_variable *variable, const uint64_t *extents, uint32_t rank)
{
    uint64_t size = ptx_type_bits(variable->type) / 8;
    while (rank--) {
        if (__builtin_mul_overflow(size, extents[rank], &size) || size > PTX_MAX_VARIABLE_BYTES)
            ptx_refuse(lexer, variable->location, "'%s' is larger than 1 TiB", variable->name);
    }
    return size;
}

static ptx_variable *parse_declarator(ptx_lexer *lexer, arena *memory, const ptx_variable *common)
{
    ptx_variable *variable = arena_copy(memory, common, sizeof *common);
    ptx_token name = ptx_expect(lexer, PTX_TOKEN_NAME, "a name");
    variable->name = arena_string(memory, name.word.text, name.word.length);
    variable->location = name.location;
    if (ptx_accept(lexer, '<')) {
        variable->is_range = true;
        variable->range = ptx_parse_count(lexer, "the number of names", 0, PTX_MAX_REGISTERS);
        ptx_expect(lexer, '>', "'>'");
        return variable;
    }
    uint64_t extents[PTX_MAX_NESTING + 1];
    uint32_t rank = parse_extents(lexer, variable, extents);
    variable->size = size_of(lexer, variable, extents, rank);
    if (ptx_accept(lexer, '=')) {
        size_of(lexer, variable, extents + 1, rank ? rank - 1 : 0);
        ptx_parse_initializer(lexer, memory, variable, extents, rank);
        variable->size = size_of(lexer, variable, extents, rank);
        variable->is_unsized = false;
    }
    return variable;
}

/* Expands name<N> into N variables. A range of registers is not expanded, because a function may declare a million. */
static void append_range(const ptx_lexer *lexer, arena *memory, const ptx_variable *range,
                         ptx_variable_array *variables)
{
    if (range->range > UINT16_MAX)
        ptx_refuse(lexer, range->location, "a range outside .reg may declare at most %d names", UINT16_MAX);
    for (uint32_t i = 0; i < range->range; i++) {
        text name = {.memory = memory};
        text_printf(&name, "%s%u", range->name, i);
        ptx_variable *member = arena_copy(memory, range, sizeof *range);
        member->name = text_string(&name);
        member->is_range = false;
        array_push(memory, variables, member);
    }
}

void ptx_parse_declaration(ptx_lexer *lexer, arena *memory, ptx_linkage linkage, ptx_variable_array *variables)
{
    ptx_variable common = parse_specifiers(lexer);
    common.linkage = linkage;
    do {
        ptx_variable *variable = parse_declarator(lexer, memory, &common);
        if (variable->is_range && variable->space != PTX_SPACE_REG)
            append_range(lexer, memory, variable, variables);
        else
            array_push(memory, variables, variable);
    } while (ptx_accept(lexer, ','));
    ptx_expect(lexer, ';', "';'");
}

static void parse_parameters(ptx_lexer *lexer, arena *memory, ptx_variable_array *parameters)
{
    if (!ptx_accept(lexer, '(') || ptx_accept(lexer, ')'))
        return;
    do {
        ptx_variable common = parse_specifiers(lexer);
        common.in_function = true;
        ptx_variable *parameter = parse_declarator(lexer, memory, &common);
        if ((common.space != PTX_SPACE_PARAM && common.space != PTX_SPACE_REG) || parameter->is_range)
            ptx_fail(lexer, common.location, "a parameter is one .param or .reg variable");
        array_push(memory, parameters, parameter);
    } while (ptx_accept(lexer, ','));
    ptx_expect(lexer, ')', "',' or ')'");
}

/* Parses one to three sizes, and returns their product. */
static uint64_t parse_dimensions(ptx_lexer *lexer, uint32_t *dimensions)
{
    uint64_t product = 1;
    for (unsigned axis = 0; axis < 3; axis++) {
        dimensions[axis] = !axis || ptx_accept(lexer, ',') ? ptx_parse_count(lexer, "a size", 1, 1 << 20) : 1;
        product *= dimensions[axis];
    }
    return product;
}

static bool accept_tuning_directive(ptx_lexer *lexer)
{
    static const char *const counts[] = {"maxnreg",      "minnctapersm",         "maxnctapersm",
                                         "abi_preserve", "abi_preserve_control", "maxclusterrank"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (ptx_accept_directive(lexer, counts[i])) {
            ptx_parse_count(lexer, counts[i], 0, UINT32_MAX);
            return true;
        }
    }
    return ptx_accept_directive(lexer, "noreturn");
}

static void parse_function_directives(ptx_lexer *lexer, ptx_function *function)
{
    for (;;) {
        source_location location = lexer->token.location;
        uint32_t dimensions[3];
        if (ptx_accept_directive(lexer, "maxntid")) {
            function->signature.max_threads = (uint32_t)min_u64(parse_dimensions(lexer, dimensions), MAX_BLOCK_THREADS);
        } else if (ptx_accept_directive(lexer, "reqntid")) {
            parse_dimensions(lexer, function->signature.required_block);
        } else if (ptx_accept_directive(lexer, "reqnctapercluster")) {
            if (parse_dimensions(lexer, dimensions) > 1)
                function->cluster_directive = location;
        } else if (ptx_accept_directive(lexer, "blocksareclusters")) {
            function->cluster_directive = location;
        } else if (ptx_accept_directive(lexer, "pragma")) {
            ptx_parse_pragma(lexer);
        } else if (!ptx_accept_directive(lexer, "explicitcluster") && !accept_tuning_directive(lexer)) {
            return;
        }
    }
}

static void lay_out_kernel_parameters(const ptx_lexer *lexer, arena *memory, ptx_function *kernel)
{
    kernel_signature *signature = &kernel->signature;
    signature->name = kernel->name;
    array_for_each (&kernel->parameters, item) {
        ptx_variable *parameter = *item;
        if (parameter->space != PTX_SPACE_PARAM || parameter->is_unsized)
            ptx_fail(lexer, parameter->location, "a kernel's parameter is a .param variable of a known size");
        parameter->space = PTX_SPACE_KERNEL_PARAM;
        parameter->offset = align_up(signature->parameter_bytes, parameter->alignment);
        if (parameter->offset + parameter->size > MAX_PARAMETER_BYTES)
            ptx_fail(lexer, parameter->location, "a kernel's parameters may take at most %d bytes",
                     MAX_PARAMETER_BYTES);
        signature->parameter_bytes = (uint32_t)(parameter->offset + parameter->size);
        array_push(memory, &signature->parameters,
                   (reflected_parameter){parameter->name, ptx_type_name(parameter->type), (uint32_t)parameter->offset,
                                         (uint32_t)parameter->size, parameter->alignment});
    }
}

ptx_function *ptx_parse_function_header(ptx_lexer *lexer, arena *memory, bool is_kernel)
{
    ptx_function *function = arena_new(memory, ptx_function);
    function->module = lexer->module;
    function->is_kernel = is_kernel;
    if (ptx_accept_directive(lexer, "attribute"))
        ptx_parse_attribute(lexer);
    if (!is_kernel)
        parse_parameters(lexer, memory, &function->results);
    ptx_token name = ptx_expect(lexer, PTX_TOKEN_NAME, "the function's name");
    function->name = arena_string(memory, name.word.text, name.word.length);
    function->location = name.location;
    parse_parameters(lexer, memory, &function->parameters);
    parse_function_directives(lexer, function);
    if (is_kernel)
        lay_out_kernel_parameters(lexer, memory, function);
    return function;
}
