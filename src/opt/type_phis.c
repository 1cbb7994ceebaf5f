/* Gives phis and selects a float type where they carry floats. PTX's registers are untyped bits, so their phis start as
 * integers, with casts all around:
 *
 *     %bits = phi i32 [entry: 0], [loop: %next_bits]    // becomes phi f32, and the casts fold away
 *     %sum = bitcast f32 %bits
 *     %next = fadd f32 %sum, %x
 *     %next_bits = bitcast i32 %next
 *
 * Phis and selects that feed each other form a web, found by union-find. Each definition that enters a web and each use
 * that leaves it votes for a type. The winner is found by Boyer and Moore's majority vote, which needs only one
 * counter. */
#include "ir/builder.h"
#include "opt/passes.h"

typedef struct web {
    ir_value parent;   /* For union-find; 0 at a root. */
    ir_type candidate; /* The type that is ahead in the vote. */
    uint32_t margin;   /* By how many votes. */
} web;

static bool is_member(const ir_function *function, ir_value value)
{
    ir_type type = ir_type_of(function, value);
    return (ir_op_of(function, value) == IR_PHI || ir_op_of(function, value) == IR_SELECT) && ir_type_is_integer(type);
}

static web *find_root(web *webs, ir_value value)
{
    while (webs[value].parent) {
        if (webs[webs[value].parent].parent)
            webs[value].parent = webs[webs[value].parent].parent;
        value = webs[value].parent;
    }
    return &webs[value];
}

static void join_operands(const ir_function *function, web *webs, ir_value value)
{
    for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        if (!is_member(function, operand))
            continue;
        web *root = find_root(webs, operand);
        web *own = find_root(webs, value);
        if (root != own)
            own->parent = (ir_value)(root - webs);
    }
}

static void vote(web *root, ir_type type)
{
    if (!root->margin)
        root->candidate = type;
    root->margin += root->candidate == type ? 1 : -1U;
}

/* A cast votes for the type on its far side, and any other instruction for the integer type. Constants, loads and
 * stored values have no vote, because they can have any type at no cost. */
static void collect_votes(const ir_function *function, web *webs, ir_value value)
{
    const ir_instruction *user = ir_at(function, value);
    for (uint32_t i = 0; i < user->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        const ir_instruction *source = ir_at(function, operand);
        if (is_member(function, operand) == is_member(function, value))
            continue;
        if (is_member(function, operand) && !(user->op == IR_STORE && i))
            vote(find_root(webs, operand), user->op == IR_BITCAST ? user->type : source->type);
        else if (is_member(function, value) && source->op == IR_BITCAST)
            vote(find_root(webs, value), ir_type_of(function, ir_operand(function, operand, 0)));
        else if (is_member(function, value) && source->type == user->type && source->block != IR_NO_BLOCK &&
                 source->op != IR_LOAD)
            vote(find_root(webs, value), source->type);
    }
}

/* Uses of the old value read a cast of the new one, which opt_simplify() folds into their own casts. */
static void retype(ir_function *function, ir_value value, ir_type type)
{
    ir_builder builder = ir_builder_before(function, value);
    ir_value copy = ir_build_copy(&builder, value);
    ir_instruction *instruction = ir_at(function, copy);
    instruction->type = type;
    for (uint32_t i = instruction->op == IR_SELECT; i < instruction->operand_count; i++) {
        ir_builder at_source = ir_builder_for_operand(function, copy, i);
        instruction->operands[i] = ir_build_bitcast(&at_source, type, ir_operand(function, copy, i));
    }
    if (instruction->op == IR_PHI)
        builder.before = ir_first_after_phis(function, builder.block);
    ir_replace(function, value, ir_build_bitcast(&builder, ir_type_of(function, value), copy));
}

static bool is_float(const ir_instruction *instruction)
{
    return ir_type_is_float(ir_scalar_type(instruction->type));
}

bool opt_type_phis(const pass_context *pass, ir_function *function)
{
    if (!ir_has_any(function, is_float))
        return false;
    arena *scratch = pass_scratch(pass);
    uint32_t count = function->value_count;
    web *webs = arena_new_array(scratch, web, count);
    ir_for_each_value (function, value) {
        if (is_member(function, value))
            join_operands(function, webs, value);
    }
    ir_for_each_value (function, value)
        collect_votes(function, webs, value);
    bool changed = false;
    ir_for_each_value (function, value) {
        const web *root = value < count && is_member(function, value) ? find_root(webs, value) : NULL;
        if (root && root->margin && ir_type_is_float(ir_scalar_type(root->candidate))) {
            retype(function, value, root->candidate);
            changed = true;
        }
    }
    arena_destroy(scratch);
    return changed;
}
