/* The driver of lifting. It lifts a function statement by statement, and checks that each instruction's rule consumed
 * all of it. Within a block, registers map directly to IR values. Those that are live across blocks become IR
 * variables, which are promoted to SSA form at the end. */
#include "ptx/lift.h"

#include "ir/ssa.h"
#include "ptx/instruction_table.h"
#include "ptx/linker.h"
#include "ptx/parser.h"
#include "support/bits.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    CAUSE_CAPACITY = 1024,
    MAX_OPERANDS = 32
};

static noreturn void fail(const lifter *state, ptx2spv_status status, const char *cause)
{
    const ptx_statement *statement = state->statement;
    if (lift_is_newer_than_sm_89(statement)) {
        status = PTX2SPV_ERROR_UNSUPPORTED;
        cause = LIFT_NEWER_THAN_SM_89;
    }
    context_fail(arena_context(state->scratch), status, statement->location, "%s'%.*s': %s",
                 status == PTX2SPV_ERROR_UNSUPPORTED ? "cannot translate " : "in ",
                 PTX_WORD_ARGUMENTS(statement->spelling), cause);
}

void lift_invalid(const lifter *state, const char *format, ...)
{
    char cause[CAUSE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fail(state, PTX2SPV_ERROR_INPUT, cause);
}

void lift_unsupported(const lifter *state, const char *format, ...)
{
    char cause[CAUSE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fail(state, PTX2SPV_ERROR_UNSUPPORTED, cause);
}

bool lift_accept(lifter *state, const char *modifier)
{
    for (uint32_t unused = state->unused_modifiers; unused; unused &= unused - 1) {
        int index = __builtin_ctz(unused);
        if (ptx_word_is(state->statement->modifiers[index], modifier)) {
            state->unused_modifiers ^= 1U << index;
            return true;
        }
    }
    return false;
}

static const lift_choice *choose(lifter *state, const lift_choice *choices)
{
    while (choices->modifier && !lift_accept(state, choices->modifier))
        choices++;
    return choices;
}

uint32_t lift_choose(lifter *state, const lift_choice *choices)
{
    return choose(state, choices)->value;
}

uint32_t lift_require(lifter *state, const lift_choice *choices)
{
    const lift_choice *chosen = choose(state, choices);
    if (chosen->modifier)
        return chosen->value;
    text names = {.memory = state->scratch};
    for (; choices->modifier; choices++)
        text_printf(&names, " .%s", choices->modifier);
    lift_invalid(state, "expected one of%s", text_string(&names));
}

ptx_type lift_type(lifter *state, uint32_t index, ptx_type_set allowed)
{
    if (index >= state->statement->type_count)
        lift_invalid(state, "expected %u types that ptx2spv knows, found %u", index + 1, state->statement->type_count);
    ptx_type type = state->statement->types[index];
    if (!ptx_type_in(type, allowed))
        lift_unsupported(state, "the type .%s is not supported here", ptx_type_name(type));
    state->unused_types &= ~(1U << index);
    return type;
}

static void begin_instruction(lifter *state, const ptx_statement *statement)
{
    state->type = statement->type_count ? statement->types[0] : PTX_NO_TYPE;
    state->rule = ptx_find_rule(state);
    if (state->rule->refusal)
        lift_unsupported(state, "%s", state->rule->refusal);
    if (statement->operand_count > MAX_OPERANDS)
        lift_invalid(state, "too many operands");
    state->unused_modifiers = (uint32_t)low_mask(statement->modifier_count);
    state->unused_types = (uint32_t)low_mask(statement->type_count) & (state->rule->types ? ~1U : ~0U);
    state->unused_operands = (uint32_t)low_mask(statement->operand_count);
    state->unused_seconds = 0;
    for (uint32_t i = 0; i < statement->operand_count; i++)
        state->unused_seconds |= (uint32_t)(statement->operands[i].second != NULL) << i;
}

static void finish_instruction(const lifter *state)
{
    const ptx_statement *statement = state->statement;
    if (state->unused_modifiers)
        lift_unsupported(state, "the modifier .%.*s is not supported here",
                         PTX_WORD_ARGUMENTS(statement->modifiers[__builtin_ctz(state->unused_modifiers)]));
    if (state->unused_types)
        lift_unsupported(state, "the type .%s is not supported here",
                         ptx_type_name(statement->types[__builtin_ctz(state->unused_types)]));
    if (state->unused_operands)
        lift_invalid(state, "operand %d is one too many", __builtin_ctz(state->unused_operands) + 1);
    if (state->unused_seconds)
        lift_invalid(state, "operand %d cannot be a pair", __builtin_ctz(state->unused_seconds) + 1);
}

static ir_block label_block(lifter *state, uint32_t label)
{
    if (!state->label_blocks.items[label]) {
        ptx_word name = state->body->labels.items[label].name;
        ir_function *function = state->builder.function;
        state->label_blocks.items[label] =
            ir_add_block(function, arena_string(function->module->memory, name.text, name.length));
    }
    return state->label_blocks.items[label];
}

ir_block lift_label_block(lifter *state, const ptx_operand *operand)
{
    if (operand->kind != PTX_OPERAND_LABEL || state->body->labels.items[operand->index].kind != PTX_LABEL_CODE)
        lift_invalid(state, "there is no label '%.*s' in scope", PTX_WORD_ARGUMENTS(operand->name));
    return label_block(state, operand->index);
}

void lift_enter_block(lifter *state, ir_block block)
{
    ir_function *function = state->builder.function;
    if (state->no_unroll)
        ir_at(function, ir_terminator(function, state->builder.block))->mode.flags |= IR_NO_UNROLL;
    state->no_unroll = false;
    state->builder.block = block;
}

void lift_start_block(lifter *state)
{
    lift_enter_block(state, ir_add_block(state->builder.function, NULL));
}

/* A guard on any instruction but a branch becomes a branch around it:
 *
 *     @%p add.s32 %r1, %r1, 1;    // becomes: if (%p) { %r1 = %r1 + 1; }
 *
 * If-conversion later turns the cheap ones into selects. */
static void lift_instruction(lifter *state, const ptx_statement *statement)
{
    ir_builder *builder = &state->builder;
    begin_instruction(state, statement);
    if (!statement->guard || ptx_word_is(statement->opcode, "bra")) {
        state->rule->lift(state, builder);
    } else {
        ir_block guarded = ir_add_block(builder->function, NULL);
        ir_block after = ir_add_block(builder->function, NULL);
        ir_build_branch(builder, lift_read_operand(state, statement->guard, PTX_PRED), guarded, after);
        lift_enter_block(state, guarded);
        state->rule->lift(state, builder);
        ir_build_jump(builder, after);
        lift_enter_block(state, after);
    }
    finish_instruction(state);
}

static void lift_statement(lifter *state, const ptx_statement *statement)
{
    state->statement = statement;
    if (state->builder.location.line)
        state->builder.location = statement->location;
    if (statement->kind == PTX_STATEMENT_INSTRUCTION) {
        lift_instruction(state, statement);
    } else if (statement->kind == PTX_STATEMENT_NO_UNROLL) {
        state->no_unroll = true;
    } else {
        ir_block block = label_block(state, statement->label);
        ir_build_jump(&state->builder, block);
        lift_enter_block(state, block);
    }
}

/* Stores each block's last write to a register in the register's variable. Most registers have no variable, because no
 * block reads them before writing them. */
static void set_variables(lifter *state)
{
    ir_function *function = state->builder.function;
    array_for_each (&state->writes, write) {
        uint32_t variable = state->registers.items[write->index].variable;
        if (!variable)
            continue;
        ir_builder builder = ir_builder_before(function, ir_terminator(function, write->block));
        ir_value bits = ir_build_bitcast(&builder, function->variables.items[variable - 1].type, write->value);
        ir_build_set(&builder, variable - 1, bits);
    }
}

static bool is_barrier(const ir_instruction *instruction)
{
    return instruction->op == IR_BARRIER || instruction->op == IR_NAMED_BARRIER;
}

/* The loops in printf and malloc look like polling loops, but only a builtin with a barrier ever waits for another
 * thread. Saying so keeps their kernels from being scheduled as if they did. */
static void mark_builtin_accesses(ir_function *function)
{
    if (ir_has_any(function, is_barrier))
        return;
    ir_for_each_value (function, value) {
        ir_instruction *instruction = ir_at(function, value);
        if (instruction->mode.order != IR_ORDER_WEAK)
            instruction->mode.flags |= IR_NEVER_POLLS;
    }
}

/* Extends the lifter's arrays to cover the registers and labels that the parser has added. */
static void sync_with_parser(lifter *state)
{
    while (state->registers.count < state->body->registers.count)
        array_push(state->scratch, &state->registers, (lift_register){0});
    while (state->label_blocks.count < state->body->labels.count)
        array_push(state->scratch, &state->label_blocks, 0);
}

/* A builtin has no source location, and nor do its instructions. They take the location of the call when they are
 * inlined. */
void lift_function(ptx_linker *linker, const ptx_function *source, ir_function *function)
{
    lifter state = {.scratch = arena_create_child(linker->memory), .linker = linker, .source = source};
    state.body = arena_new(state.scratch, ptx_body);
    ptx_body_parser *parser = ptx_open_body(state.scratch, source, state.body);
    sync_with_parser(&state);
    state.builder = ir_builder_at_end(function, ir_add_block(function, NULL), function->location);
    state.carry = ir_add_variable(function, IR_PRED, "carry");

    ptx_statement header = {.location = source->location, .spelling = {".func", sizeof ".func" - 1}};
    state.statement = &header;
    lift_prologue(&state);
    while (ptx_parse_statements(parser)) {
        sync_with_parser(&state);
        array_for_each (&state.body->statements, statement)
            lift_statement(&state, statement);
    }
    state.statement = &header;
    lift_return(&state);
    if (state.uses_alloca && !source->is_kernel)
        lift_restore_stack(&state);

    if (!function->location.line)
        mark_builtin_accesses(function);
    set_variables(&state);
    arena_destroy(state.scratch);
    ir_sort_blocks(function);
    ir_promote_variables(function);
    ir_compact(function);
}
