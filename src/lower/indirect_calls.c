/* Removes indirect calls, since SPIR-V has no function pointers. Each becomes a choice among direct calls of the
 * functions whose address is taken and whose signature fits. Any other pointer traps:
 *
 *     y = p(x)    ->    if (p == &f) y = f(x);  else if (p == &g) y = g(x);  else trap;
 */
#include "ir/builder.h"
#include "lower/passes.h"

typedef struct indirect_call {
    ir_value call;
    ir_type_array parameters;
    u32_array results; /* The IR_RESULT instructions that follow the call. Unused results have none. */
} indirect_call;

static bool fits(const ir_function *caller, const indirect_call *site, const ir_function *callee)
{
    if (!callee->address || !ir_same_types(&callee->parameters, &site->parameters))
        return false;
    array_for_each (&site->results, value) {
        const ir_instruction *result = ir_at(caller, *value);
        if (result->immediate >= callee->results.count || callee->results.items[result->immediate] != result->type)
            return false;
    }
    return true;
}

/* Builds a call of `callee` with the site's arguments, and appends its results to `values`. */
static void build_direct_call(arena *scratch, ir_builder *builder, const indirect_call *site, const ir_function *callee,
                              u32_array *values)
{
    const ir_instruction *indirect = ir_at(builder->function, site->call);
    ir_value call = ir_build(builder, IR_CALL, IR_VOID, IR_PLAIN, indirect->operands + 1, indirect->operand_count - 1);
    ir_with_immediate(builder, call, callee->index);
    array_for_each (&site->results, result) {
        array_push(scratch, values, ir_build_copy(builder, *result));
        ir_at(builder->function, array_last(values))->operands[0] = call;
    }
}

static void lower(arena *scratch, ir_function *function, ir_value call)
{
    indirect_call site = {call};
    for (uint32_t i = 1; i < ir_at(function, call)->operand_count; i++)
        array_push(scratch, &site.parameters, ir_type_of(function, ir_operand(function, call, i)));
    for (ir_value next = ir_at(function, call)->next; ir_op_of(function, next) == IR_RESULT;
         next = ir_at(function, next)->next)
        array_push(scratch, &site.results, next);
    ir_builder builder = ir_builder_before(function, call);
    ir_block rest = ir_open_gap(&builder);
    u32_array values = {0};
    ir_for_each_function (function->module, callee) {
        if (!fits(function, &site, callee))
            continue;
        ir_block taken = ir_add_block(function, NULL);
        ir_block other = ir_add_block(function, NULL);
        ir_build_branch(&builder,
                        ir_build_compare_constant(&builder, IR_EQUAL, ir_operand(function, call, 0), callee->address),
                        taken, other);
        builder.block = taken;
        build_direct_call(scratch, &builder, &site, callee, &values);
        ir_build_jump(&builder, rest);
        builder.block = other;
    }
    ir_build(&builder, IR_TRAP, IR_VOID, (ir_mode){.kind = TRAP_BAD_CALL}, NULL, 0);
    for (uint32_t i = 0; i < site.results.count; i++) {
        ir_value phi = ir_build_phi(&builder, rest, ir_type_of(function, site.results.items[i]));
        for (uint32_t next = i; next < values.count; next += site.results.count)
            ir_at(function, phi)->operands[next / site.results.count] = values.items[next];
        ir_replace(function, site.results.items[i], phi);
    }
    ir_remove(function, call);
}

static bool is_indirect_call(const ir_instruction *instruction)
{
    return instruction->op == IR_CALL_INDIRECT;
}

bool lower_indirect_calls(const pass_context *pass, ir_function *function)
{
    if (!ir_has_any(function, is_indirect_call))
        return false;
    arena *scratch = pass_scratch(pass);
    u32_array values = ir_list_backward(scratch, function);
    array_for_each (&values, value) {
        if (is_indirect_call(ir_at(function, *value)))
            lower(scratch, function, *value);
    }
    ir_sort_blocks(function);
    arena_destroy(scratch);
    return true;
}
