/* Writes the blocks first and then the edges. In a structured function the blocks of a construct are those from its
 * header up to its merge block, so one walk in block order can open and close the nested clusters. */
#include "emit/dot.h"

static void write_escaped(text *out, const char *name)
{
    for (; *name; name++) {
        if (*name == '"' || *name == '\\')
            text_append(out, "\\", 1);
        text_append(out, (unsigned char)*name < ' ' ? " " : name, 1);
    }
}

static uint32_t count_work(const ir_function *function, ir_block block)
{
    uint32_t count = 0;
    ir_for_each_instruction (function, block, value)
        count += ir_op_of(function, value) != IR_PHI && !ir_has_effect(function, value, IR_TERMINATOR);
    return count;
}

/* A block with no label and nothing but phis and a terminator exists only for the structure, and is drawn small. */
static void write_block(const ir_function *function, ir_block block, text *out)
{
    const ir_block_data *data = ir_block_at(function, block);
    uint32_t work = count_work(function, block);
    text_printf(out, "  b%u [label=\"", block);
    if (data->name)
        write_escaped(out, data->name);
    else
        text_printf(out, "b%u", block);
    if (work)
        text_printf(out, "\\n%u instruction%s", work, work == 1 ? "" : "s");
    const char *condition =
        data->successors.count > 1 ? ir_at(function, ir_operand(function, data->last, 0))->name : NULL;
    if (condition) {
        text_printf(out, "\\non ");
        write_escaped(out, condition);
    }
    if (!data->successors.count)
        text_printf(out, "\\n%s", ir_ops[ir_op_of(function, data->last)].name);
    text_printf(out, "\"%s];\n", data->name || work ? "" : ", shape=ellipse, fontsize=9, height=0.25, width=0.4");
}

static void open_construct(const ir_function *function, ir_block header, text *out)
{
    bool is_loop = ir_block_at(function, header)->continue_target != IR_NO_BLOCK;
    const char *selection = ir_op_of(function, ir_terminator(function, header)) == IR_SWITCH ? "switch" : "if";
    text_printf(out, "  subgraph cluster_%u { label=\"%s\"; fillcolor=\"%s\";\n", header, is_loop ? "loop" : selection,
                is_loop ? "#fdebd0" : "#dcebf7");
}

static void write_blocks(const ir_function *function, text *out)
{
    arena *scratch = arena_create_child(out->memory);
    u32_array merges = {0};
    ir_for_each_block (function, block) {
        for (; merges.count && array_last(&merges) == block; merges.count--)
            text_printf(out, "  }\n");
        if (function->structured && ir_block_at(function, block)->merge != IR_NO_BLOCK) {
            array_push(scratch, &merges, ir_block_at(function, block)->merge);
            open_construct(function, block, out);
        }
        write_block(function, block, out);
    }
    for (; merges.count; merges.count--)
        text_printf(out, "  }\n");
    arena_destroy(scratch);
}

static void write_marker(ir_block header, ir_block target, const char *name, const char *colour, text *out)
{
    if (target != IR_NO_BLOCK)
        text_printf(out, "  b%u -> b%u [label=\"%s\", style=dashed, color=\"%s\", fontcolor=\"%s\"];\n", header, target,
                    name, colour, colour);
}

static void write_edges(const ir_function *function, ir_block block, text *out)
{
    const ir_block_data *data = ir_block_at(function, block);
    ir_op op = ir_op_of(function, data->last);
    for (uint32_t i = 0; i < data->successors.count; i++) {
        text_printf(out, "  b%u -> b%u", block, ir_successor(function, block, i));
        if (op == IR_BRANCH)
            text_printf(out, " [label=\"%s\"]", i ? "false" : "true");
        else if (op == IR_SWITCH && i + 1 < data->successors.count)
            text_printf(out, " [label=\"%u\"]", i);
        else if (op == IR_SWITCH)
            text_printf(out, " [label=\"default\"]");
        text_printf(out, ";\n");
    }
    if (function->structured) {
        write_marker(block, data->merge, "merge", "#1f618d", out);
        write_marker(block, data->continue_target, "continue", "#af601a", out);
    }
}

void emit_dot(const ir_function *function, text *out)
{
    text_printf(out, "digraph \"");
    write_escaped(out, function->name);
    text_printf(out, "\" {\n"
                     "  graph [fontname=Helvetica, fontsize=10, labeljust=l, style=\"filled,rounded\", ranksep=0.2];\n"
                     "  node [fontname=Helvetica, fontsize=11, shape=box, style=filled, fillcolor=white];\n"
                     "  edge [fontname=Helvetica, fontsize=9];\n");
    write_blocks(function, out);
    ir_for_each_block (function, block)
        write_edges(function, block, out);
    text_printf(out, "}\n");
}
