/* A structured function as nested statements. A construct's blocks lie together, and so do each arm's, so one walk in
 * order writes them. A value is declared where it is defined, unless it is a phi or is used outside those braces. */
#include "emit/hip/emitter.h"

#include <string.h>

enum {
    INDENT = 4,
    MAX_FOLDED_LENGTH = 60, /* Of an expression that is written where it is used. */
    LINE_WIDTH = 100
};

/* An open loop or selection. */
typedef struct construct {
    ir_block header;
    ir_block first;   /* Of the body, or of the current arm. IR_NO_BLOCK before the first arm. */
    const char *exit; /* The label after a loop that is left from inside a switch. */
} construct;

typedef struct value_uses {
    uint32_t count;
    ir_block last_block;
    bool by_phi;
    bool is_hoisted;
} value_uses;

typedef struct function_writer {
    hip_emitter *out;
    const ir_function *function;
    ARRAY(construct) open;
    ir_block copied; /* The continue target whose copies were written early, or IR_NO_BLOCK. */
    value_uses *uses;
    u32_array hoisted[IR_TYPE_LIMIT];
} function_writer;

#define write_line(out, format, ...) \
    text_printf(&(out)->body, "%*s" format "\n", (int)(out)->depth *INDENT, "", __VA_ARGS__)

static void open_braces(hip_emitter *out, const char *head)
{
    write_line(out, "%s {", head);
    out->depth++;
}

static void close_braces(hip_emitter *out)
{
    out->depth--;
    write_line(out, "%s", "}");
}

static bool is_loop(const ir_function *function, ir_block header)
{
    return ir_block_at(function, header)->continue_target != IR_NO_BLOCK;
}

static bool is_switch(const ir_function *function, ir_block header)
{
    return ir_op_of(function, ir_terminator(function, header)) == IR_SWITCH;
}

static construct *innermost(const function_writer *self)
{
    return self->open.count ? &array_last(&self->open) : NULL;
}

static bool ends_construct(const function_writer *self, ir_block block)
{
    return self->open.count && ir_block_at(self->function, innermost(self)->header)->merge == block;
}

static bool starts_arm(const function_writer *self, ir_block block)
{
    return self->open.count && ir_block_at(self->function, block)->predecessors.count &&
           ir_predecessor(self->function, block, 0) == innermost(self)->header &&
           !is_loop(self->function, innermost(self)->header);
}

/* Variables. */

static void count_uses(const function_writer *self)
{
    const ir_function *function = self->function;
    ir_for_each_value (function, user) {
        const ir_instruction *instruction = ir_at(function, user);
        for (uint32_t i = 0; i < instruction->operand_count; i++) {
            value_uses *uses = &self->uses[ir_operand(function, user, i)];
            bool is_phi = instruction->op == IR_PHI;
            ir_block block = is_phi ? ir_predecessor(function, instruction->block, i) : instruction->block;
            uses->count++;
            uses->by_phi |= is_phi;
            uses->last_block = block > uses->last_block ? block : uses->last_block;
        }
    }
}

/* For each block, the first block past the braces around it. */
static const ir_block *find_scope_ends(function_writer *self)
{
    const ir_function *function = self->function;
    ir_block *first_of = arena_new_array(self->out->memory, ir_block, function->blocks.count);
    ir_block *ends = arena_new_array(self->out->memory, ir_block, function->blocks.count + 1);
    ends[IR_ENTRY_BLOCK] = function->blocks.count;
    ir_for_each_block (function, block) {
        bool is_merge = ends_construct(self, block);
        if (is_merge || starts_arm(self, block)) {
            if (innermost(self)->first != IR_NO_BLOCK)
                ends[innermost(self)->first] = block;
            innermost(self)->first = block;
            self->open.count -= is_merge;
        }
        first_of[block] = self->open.count ? innermost(self)->first : IR_ENTRY_BLOCK;
        if (ir_block_at(function, block)->merge != IR_NO_BLOCK)
            array_push(self->out->memory, &self->open,
                       (construct){block, is_loop(function, block) ? block + 1 : IR_NO_BLOCK});
    }
    ir_for_each_block (function, block)
        first_of[block] = ends[first_of[block]];
    return first_of;
}

static void hoist_variables(function_writer *self)
{
    const ir_function *function = self->function;
    const ir_block *scope_ends = find_scope_ends(self);
    ir_for_each_block (function, block) {
        ir_for_each_instruction (function, block, value) {
            const ir_instruction *instruction = ir_at(function, value);
            value_uses *uses = &self->uses[value];
            uses->is_hoisted = uses->count && (instruction->op == IR_PHI || uses->last_block >= scope_ends[block]);
            if (!uses->is_hoisted)
                continue;
            self->out->expressions[value] = hip_new_name(self->out, instruction->name);
            array_push(self->out->memory, &self->hoisted[instruction->type], value);
        }
    }
}

static void declare_hoisted(const function_writer *self)
{
    text *body = &self->out->body;
    for (unsigned type = 0; type < IR_TYPE_LIMIT; type++) {
        const u32_array *values = &self->hoisted[type];
        uint32_t line_start = 0;
        for (uint32_t i = 0; i < values->count; i++) {
            bool starts_line = !i || body->bytes.count - line_start > LINE_WIDTH;
            if (starts_line) {
                text_printf(body, "%s", i ? ";\n" : "");
                line_start = body->bytes.count;
                text_printf(body, "%*s%s", INDENT, "", hip_type(self->out, (ir_type)type));
            }
            text_printf(body, "%s %s", starts_line ? "" : ",", self->out->expressions[values->items[i]]);
        }
        text_printf(body, "%s", values->count ? ";\n" : "");
    }
}

/* Instructions. A builtin may read memory, so its call stays in its place. */

static void write_instruction(const function_writer *self, ir_value value)
{
    hip_emitter *out = self->out;
    const ir_instruction *instruction = out->instruction;
    const value_uses *uses = &self->uses[value];
    bool is_pure = ir_is_pure(self->function, value) || instruction->mode.space == IR_SPACE_PARAM;
    if (instruction->op == IR_PHI || (is_pure && !uses->count))
        return;
    const char *expression = hip_expression(out);
    bool can_fold = is_pure && instruction->op != IR_BUILTIN && !instruction->name && uses->count == 1 &&
                    !uses->by_phi && uses->last_block == instruction->block;
    if (!uses->count) {
        write_line(out, "%s;", expression);
    } else if (uses->is_hoisted) {
        write_line(out, "%s = %s;", out->expressions[value], expression);
    } else if (can_fold && strlen(expression) <= MAX_FOLDED_LENGTH) {
        out->expressions[value] = expression;
    } else {
        out->expressions[value] = hip_new_name(out, instruction->name);
        write_line(out, "%s %s = %s;", hip_type(out, instruction->type), out->expressions[value], expression);
    }
}

/* Edges. */

/* The phis of a block change all at once, so one that another reads is saved first. */
static void write_copies(const function_writer *self, ir_block from, uint32_t successor)
{
    hip_emitter *out = self->out;
    const ir_function *function = self->function;
    ir_edge edge = ir_block_at(function, from)->successors.items[successor];
    text copies = {out->memory};
    ir_for_each_phi (function, edge.block, phi) {
        ir_value source = ir_operand(function, phi, edge.index);
        if (source == phi || !self->uses[phi].count)
            continue;
        const char *expression = hip_value(out, source);
        if (ir_op_of(function, source) == IR_PHI && ir_at(function, source)->block == edge.block) {
            const char *saved = hip_new_name(out, hip_string(out, "old_%s", expression));
            write_line(out, "%s %s = %s;", hip_type(out, ir_type_of(function, phi)), saved, expression);
            expression = saved;
        }
        text_printf(&copies, "%*s%s = %s;\n", (int)out->depth * INDENT, "", out->expressions[phi], expression);
    }
    text_append(&out->body, text_string(&copies), copies.bytes.count);
}

/* The statement that takes an edge out of the innermost loop, or NULL for an edge that stays in it. */
static const char *leaving_statement(const function_writer *self, ir_block next)
{
    bool in_switch = false;
    for (uint32_t i = self->open.count; i--;) {
        construct *around = &self->open.items[i];
        in_switch |= is_switch(self->function, around->header);
        if (!is_loop(self->function, around->header))
            continue;
        if (ir_block_at(self->function, around->header)->merge != next)
            return NULL;
        if (in_switch && !around->exit)
            around->exit = hip_new_name(self->out, "after_loop");
        return in_switch ? hip_string(self->out, "goto %s", around->exit) : "break";
    }
    return NULL;
}

/* Every edge but a break falls: to the next block, to the end of its arm, or to the end of the loop's body. */
static void write_edge(const function_writer *self, ir_block from, uint32_t successor)
{
    ir_block next = ir_successor(self->function, from, successor);
    const char *leaving = leaving_statement(self, next);
    if (from != self->copied)
        write_copies(self, from, successor);
    if (leaving)
        write_line(self->out, "%s;", leaving);
    else if (next != from + 1 && !ends_construct(self, next) && !(next < from && ends_construct(self, from + 1)))
        hip_fail_unlowered(self->out);
}

static const char *taking(const function_writer *self, ir_block block, uint32_t successor)
{
    const char *condition = hip_value(self->out, ir_operand(self->function, ir_terminator(self->function, block), 0));
    return successor ? hip_string(self->out, "!%s", hip_enclosed(self->out, condition)) : condition;
}

/* Constructs. */

static const char *case_label(const function_writer *self, ir_block header, uint32_t successor)
{
    bool is_last = successor == ir_block_at(self->function, header)->successors.count - 1;
    return is_last ? "default:" : hip_string(self->out, "case %u:", successor);
}

/* What goes straight to the merge block sets its phis first, and the arms then set them again. */
static void open_selection(function_writer *self, ir_block header)
{
    const ir_block_data *data = ir_block_at(self->function, header);
    text direct = {self->out->memory};
    for (uint32_t i = 0; i < data->successors.count; i++) {
        if (data->successors.items[i].block != data->merge)
            continue;
        if (!direct.bytes.count)
            write_copies(self, header, i);
        text_printf(&direct, "%s ", case_label(self, header, i));
    }
    array_push(self->out->memory, &self->open, (construct){header, IR_NO_BLOCK});
    if (!is_switch(self->function, header))
        return;
    write_line(self->out, "%s", hip_expand(self->out, "switch (#0) {"));
    if (direct.bytes.count)
        write_line(self->out, "%sbreak;", text_string(&direct));
}

static void open_arm(function_writer *self, ir_block block)
{
    hip_emitter *out = self->out;
    construct *selection = innermost(self);
    const ir_edge_array *edges = &ir_block_at(self->function, block)->predecessors;
    bool is_first = selection->first == IR_NO_BLOCK;
    selection->first = block;
    if (is_switch(self->function, selection->header)) {
        if (!is_first) {
            write_line(out, "%s;", "break");
            close_braces(out);
        }
        for (uint32_t i = 1; i < edges->count && edges->items[i].block == selection->header; i++)
            write_line(out, "%s", case_label(self, selection->header, edges->items[i].index));
        open_braces(out, case_label(self, selection->header, edges->items[0].index));
    } else {
        out->depth -= !is_first;
        open_braces(out, is_first ? hip_string(out, "if (%s)", taking(self, selection->header, edges->items[0].index))
                                  : "} else");
    }
    write_copies(self, selection->header, edges->items[0].index);
}

static void close_construct(function_writer *self)
{
    construct closed = array_pop(&self->open);
    if (closed.first != IR_NO_BLOCK)
        close_braces(self->out);
    if (is_switch(self->function, closed.header))
        write_line(self->out, "%s", "}");
    if (closed.exit)
        write_line(self->out, "%s:;", closed.exit);
}

static void open_loop(function_writer *self, ir_block header)
{
    if (self->out->instruction->mode.flags & IR_NO_UNROLL)
        write_line(self->out, "%s", "#pragma unroll 1");
    open_braces(self->out, "while (true)");
    array_push(self->out->memory, &self->open, (construct){header, header + 1});
    write_edge(self, header, 0);
}

/* Whether a loop's last test can follow the copies for its next turn, as in `do ... while`. Otherwise LLVM moves work
 * in between, and then peels the first turn to be rid of it. */
static bool can_test_last(const function_writer *self, ir_block block, uint32_t leaves)
{
    const ir_function *function = self->function;
    const ir_block_data *loop = ir_block_at(function, innermost(self)->header);
    ir_edge exit = ir_block_at(function, block)->successors.items[leaves];
    if (loop->continue_target != block + 1 ||
        ir_block_at(function, block + 1)->first != ir_terminator(function, block + 1))
        return false;
    ir_for_each_phi (function, exit.block, phi) {
        if (ir_at(function, ir_operand(function, phi, exit.index))->block == innermost(self)->header)
            return false;
    }
    ir_for_each_phi (function, innermost(self)->header, phi) {
        if (self->uses[phi].last_block >= loop->merge)
            return false;
    }
    return true;
}

/* A branch that heads no construct leaves a loop. */
static void write_loop_exit(function_writer *self, ir_block block)
{
    hip_emitter *out = self->out;
    uint32_t leaves = !leaving_statement(self, ir_successor(self->function, block, 0));
    const char *test = taking(self, block, leaves);
    if (can_test_last(self, block, leaves)) {
        const char *done = hip_new_name(out, "done");
        write_line(out, "bool %s = %s;", done, test);
        test = done;
        write_copies(self, block + 1, 0);
        self->copied = block + 1;
    }
    open_braces(out, hip_string(out, "if (%s)", test));
    write_edge(self, block, leaves);
    close_braces(self->out);
    write_edge(self, block, !leaves);
}

static void write_terminator(function_writer *self, ir_block block)
{
    hip_emitter *out = self->out;
    const ir_block_data *data = ir_block_at(self->function, block);
    ir_op op = out->instruction->op;
    if (is_loop(self->function, block))
        open_loop(self, block);
    else if (data->merge != IR_NO_BLOCK)
        open_selection(self, block);
    else if (op == IR_JUMP)
        write_edge(self, block, 0);
    else if (op == IR_BRANCH)
        write_loop_exit(self, block);
    else if (op == IR_RETURN && out->instruction->operand_count)
        write_line(out, "%s;", hip_expand(out, "return #0"));
    else if (op != IR_RETURN && op != IR_UNREACHABLE)
        hip_fail_unlowered(out);
    else if (op == IR_UNREACHABLE && self->function->results.count)
        write_line(out, "%s;", "return {}");
    else if (block + 1 < self->function->blocks.count && (data->predecessors.count || op == IR_RETURN))
        write_line(out, "%s;", "return");
}

static void write_block(function_writer *self, ir_block block)
{
    hip_emitter *out = self->out;
    const ir_block_data *data = ir_block_at(self->function, block);
    if (ends_construct(self, block))
        close_construct(self);
    else if (starts_arm(self, block))
        open_arm(self, block);
    if (data->name)
        write_line(out, "// %s", hip_escaped(out, data->name));
    ir_for_each_instruction (self->function, block, value) {
        out->value = value;
        out->instruction = ir_at(self->function, value);
        if (value == data->last)
            write_terminator(self, block);
        else
            write_instruction(self, value);
    }
}

const char *hip_body(hip_emitter *out, const ir_function *function)
{
    function_writer self = {out, function, .copied = IR_NO_BLOCK,
                            .uses = arena_new_array(out->memory, value_uses, function->value_count)};
    out->function = function;
    out->expressions = arena_new_array(out->memory, const char *, function->value_count);
    out->body = (text){out->memory};
    out->depth = 1;
    count_uses(&self);
    hoist_variables(&self);
    declare_hoisted(&self);
    ir_for_each_block (function, block)
        write_block(&self, block);
    return text_string(&out->body);
}
