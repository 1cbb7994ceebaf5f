/* A test program as PTX, and as LLVM IR. */
#include "program.h"

#include <stdio.h>

enum {
    OPERAND_CAPACITY = 16
};

typedef struct spelling {
    char text[OPERAND_CAPACITY];
} spelling;

static const struct {
    const char *ptx;
    const char *llvm;
} binary_names[IR_OP_COUNT] = {[IR_ADD] = {"add.u32", "add"},
                               [IR_MUL] = {"mul.lo.u32", "mul"},
                               [IR_USHR] = {"shr.u32", "lshr"},
                               [IR_UREM] = {"rem.u32", "urem"}};

static spelling operand(const ir_function *function, ir_value user, uint32_t index)
{
    ir_value value = ir_operand(function, user, index);
    spelling result = {"undef"};
    if (ir_is_constant(function, value))
        snprintf(result.text, sizeof result.text, "%d", (int32_t)ir_at(function, value)->immediate);
    else if (ir_op_of(function, value) != IR_UNDEFINED)
        snprintf(result.text, sizeof result.text, "%%v%u", value);
    return result;
}

static void write_ptx_table(const ir_function *function, ir_block block, ir_value value, text *out)
{
    text_printf(out, "table%u: .branchtargets ", block);
    for (uint32_t i = 0; i < ir_block_at(function, block)->successors.count; i++)
        text_printf(out, "%sb%u", i ? ", " : "", ir_successor(function, block, i));
    text_printf(out, ";\nbrx.idx %s, table%u;\n", operand(function, value, 0).text, block);
}

static void write_ptx_instruction(const ir_function *function, ir_block block, ir_value value, text *out)
{
    ir_op op = ir_op_of(function, value);
    uint32_t variable = (uint32_t)ir_at(function, value)->immediate;
    if (binary_names[op].ptx)
        text_printf(out, "%s %%v%u, %s, %s;\n", binary_names[op].ptx, value, operand(function, value, 0).text,
                    operand(function, value, 1).text);
    else if (op == IR_GET)
        text_printf(out, "mov.u32 %%v%u, %%r%u;\n", value, variable);
    else if (op == IR_SET)
        text_printf(out, "mov.u32 %%r%u, %s;\n", variable, operand(function, value, 0).text);
    else if (op == IR_STORE)
        text_printf(out, "st.global.u32 [%%word], %s;\n", operand(function, value, 1).text);
    else if (op == IR_COMPARE)
        text_printf(out, "setp.eq.u32 %%p, %s, 0;\n", operand(function, value, 0).text);
    else if (op == IR_BRANCH)
        text_printf(out, "@%%p bra b%u;\nbra b%u;\n", ir_successor(function, block, 0),
                    ir_successor(function, block, 1));
    else if (op == IR_JUMP)
        text_printf(out, "bra b%u;\n", ir_successor(function, block, 0));
    else if (op == IR_SWITCH)
        write_ptx_table(function, block, value, out);
    else
        text_printf(out, "ret;\n");
}

void write_ptx(const program *subject, text *out)
{
    const ir_function *function = subject->function;
    text_printf(out,
                ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry walk(.param .u64 words) {\n"
                ".reg .u32 %%v<%u>, %%r<%u>, %%thread;\n.reg .u64 %%word;\n.reg .pred %%p;\n"
                "mov.u32 %%thread, %%tid.x;\nld.param.u64 %%word, [words];\nmad.wide.u32 %%word, %%thread, 4, %%word;\n"
                "ld.global.u32 %%v%u, [%%word];\n",
                function->value_count, function->variables.count, subject->seed);
    ir_for_each_block (function, block) {
        text_printf(out, "b%u:\n", block);
        ir_for_each_instruction (function, block, value) {
            if (value > subject->seed)
                write_ptx_instruction(function, block, value, out);
        }
    }
    text_printf(out, "}\n");
}

static void write_llvm_phi(const ir_function *function, ir_block block, ir_value phi, text *out)
{
    text_printf(out, "%%v%u = phi i32 ", phi);
    for (uint32_t i = 0; i < ir_at(function, phi)->operand_count; i++)
        text_printf(out, "%s[%s, %%b%u]", i ? ", " : "", operand(function, phi, i).text,
                    ir_predecessor(function, block, i));
    text_printf(out, "\n");
}

static void write_llvm_switch(const ir_function *function, ir_block block, ir_value value, text *out)
{
    uint32_t last = ir_block_at(function, block)->successors.count - 1;
    text_printf(out, "switch i32 %s, label %%b%u [", operand(function, value, 0).text,
                ir_successor(function, block, last));
    for (uint32_t i = 0; i < last; i++)
        text_printf(out, " i32 %u, label %%b%u", i, ir_successor(function, block, i));
    text_printf(out, " ]\n");
}

static void write_llvm_instruction(const ir_function *function, ir_block block, ir_value value, text *out)
{
    ir_op op = ir_op_of(function, value);
    if (binary_names[op].llvm)
        text_printf(out, "%%v%u = %s i32 %s, %s\n", value, binary_names[op].llvm, operand(function, value, 0).text,
                    operand(function, value, 1).text);
    else if (op == IR_PHI)
        write_llvm_phi(function, block, value, out);
    else if (op == IR_STORE)
        text_printf(out, "store i32 %s, ptr %%word\n", operand(function, value, 1).text);
    else if (op == IR_COMPARE)
        text_printf(out, "%%v%u = icmp eq i32 %s, 0\n", value, operand(function, value, 0).text);
    else if (op == IR_BRANCH)
        text_printf(out, "br i1 %s, label %%b%u, label %%b%u\n", operand(function, value, 0).text,
                    ir_successor(function, block, 0), ir_successor(function, block, 1));
    else if (op == IR_JUMP)
        text_printf(out, "br label %%b%u\n", ir_successor(function, block, 0));
    else if (op == IR_SWITCH)
        write_llvm_switch(function, block, value, out);
    else
        text_printf(out, "ret void\n");
}

void write_llvm(const program *subject, text *out)
{
    const ir_function *function = subject->function;
    text_printf(out, "define void @walk(ptr %%word, i32 %%v%u) {\n", subject->seed);
    ir_for_each_block (function, block) {
        text_printf(out, "b%u:\n", block);
        ir_for_each_instruction (function, block, value) {
            if (value > subject->seed)
                write_llvm_instruction(function, block, value, out);
        }
    }
    text_printf(out, "}\n");
}
