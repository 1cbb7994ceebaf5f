/* What the files of the HIP back end share. Every expression has exactly the C++ type of its value. Integers are
 * unsigned, so that arithmetic wraps, and are cast where an operation needs a sign. */
#ifndef EMIT_HIP_EMITTER_H
#define EMIT_HIP_EMITTER_H

#include "abi/reflection.h"
#include "ir/pass.h"

/* A paragraph of shaders/hip/. */
typedef struct hip_paragraph {
    const char *text;
    size_t size;
    const char *name; /* What it defines, or NULL if it is always written. */
    unsigned file;
    bool is_needed;
} hip_paragraph;

/* One of the PTX's parameters, a hidden value, or padding. */
typedef struct hip_parameter {
    const char *name;
    uint32_t offset;
    uint32_t size;
    uint32_t alignment;
    ir_type type; /* IR_VOID for plain bytes. */
} hip_parameter;

typedef struct hip_uses {
    uint32_t count;
    ir_block last_block;
    bool by_phi;
    bool is_hoisted;
} hip_uses;

enum {
    HIP_INDENT = 4
};

typedef struct hip_emitter {
    const pass_context *pass;
    const reflection *reflection;
    arena *memory;
    map names; /* Those that are taken, each with the last number that was put after it, plus 1. */
    ARRAY(hip_paragraph) prelude;
    ARRAY(hip_parameter) parameters;
    bool indexes_parameters;
    bool uses_local;
    const char **symbol_names; /* NULL until one is used. */
    const char *dynamic_shared;
    const char **function_names; /* Likewise. */
    u32_array called;            /* The functions that have a name. */

    const ir_function *function;
    const char **expressions; /* For each value: its variable, or what stands in for one. */
    text body;
    unsigned depth;

    /* The instruction in hand. */
    ir_value value;
    const ir_instruction *instruction;
} hip_emitter;

/* names.c */
void hip_reserve_names(hip_emitter *out);
bool hip_take_name(hip_emitter *out, const char *name);

/* An identifier that nothing else has, as like `wanted` as it can be. */
const char *hip_new_name(hip_emitter *out, const char *wanted);

/* Text that is safe in a string literal or a comment. */
const char *hip_escaped(hip_emitter *out, const char *name);
const char *hip_type(hip_emitter *out, ir_type type);
const char *hip_constant(hip_emitter *out, ir_type type, uint64_t bits);
const char *hip_string(hip_emitter *out, const char *format, ...) PRINTF_LIKE(2);

static inline bool hip_is_word_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/* prelude.c */
void hip_read_prelude(hip_emitter *out);

/* Writes as much of the prelude as `code` needs. */
void hip_write_prelude(hip_emitter *out, const char *code, text *source);

/* expression.c */
noreturn void hip_fail_unlowered(const hip_emitter *out);
const char *hip_value(hip_emitter *out, ir_value value);

/* In parentheses, unless it binds as tightly as a call. */
const char *hip_enclosed(hip_emitter *out, const char *expression);

/* Fills a pattern from the instruction in hand. $0 is operand 0, enclosed, and #0 the same bare. $T is the result's
 * type, and $S the signed type of operand 0. */
const char *hip_expand(hip_emitter *out, const char *pattern);

/* These give the instruction in hand as an expression. The first takes any that is no phi or terminator. */
const char *hip_expression(hip_emitter *out);
const char *hip_integer(hip_emitter *out);
const char *hip_float(hip_emitter *out);
const char *hip_access(hip_emitter *out);
const char *hip_fence(hip_emitter *out);

/* variables.c: declares those that the function in hand needs at its top, and gives the uses of each value. */
const hip_uses *hip_declare_variables(hip_emitter *out);

static inline bool hip_is_loop(const ir_function *function, ir_block header)
{
    return ir_block_at(function, header)->continue_target != IR_NO_BLOCK;
}

/* For a block that is not the merge block of `header`. */
static inline bool hip_starts_arm(const ir_function *function, ir_block header, ir_block block)
{
    return ir_block_at(function, block)->predecessors.count && ir_predecessor(function, block, 0) == header &&
           !hip_is_loop(function, header);
}

/* leaks.c: whether what the block `from` gives a phi must be hidden from the compiler. */
bool hip_could_leak(const ir_function *function, ir_block from, ir_value phi, ir_value source);

/* function.c: the statements of a function. */
const char *hip_body(hip_emitter *out, const ir_function *function);

/* parameters.c */
void hip_find_parameters(hip_emitter *out);
const char *hip_parameter_list(hip_emitter *out);

/* The load in hand, which is from the parameters. */
const char *hip_parameter_load(hip_emitter *out);

#endif
