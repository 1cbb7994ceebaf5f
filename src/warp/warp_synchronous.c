/* Keeps warp-synchronous code working. Kernels from before sm_70 pass values between lanes through volatile shared
 * memory with no barrier, and count on the warp to run in lockstep and to reconverge after each branch:
 *
 *     volatile int *s = shared;
 *     s[tid] += s[tid + 16];
 *     s[tid] += s[tid + 8];    // reads what another lane wrote on the line above
 *
 * PTX no longer promises that, but NVIDIA's devices still do it. So a forward data-flow analysis finds which kinds of
 * access may have happened since the warp last synchronized, and a barrier of the active lanes goes before each access
 * that may conflict with one of them. Addresses are not compared. It is a guess that only volatile accesses need this:
 * lanes that communicate through plain accesses alone, or through global memory, get no barrier.
 *
 * Under the rendezvous, these barriers do not make lanes reconverge after a branch. */
#include "warp/passes.h"

#include "analysis/forward_flow.h"
#include "ir/builder.h"
#include "ir/collective.h"

/* A set of the kinds of access to shared memory. */
typedef uint32_t access_set;

enum {
    PLAIN_LOAD = 1 << 0,
    PLAIN_STORE = 1 << 1,
    VOLATILE_LOAD = 1 << 2,
    VOLATILE_STORE = 1 << 3,
    ATOMIC = 1 << 4,
    ANY_VOLATILE = VOLATILE_LOAD | VOLATILE_STORE,
    ANY_WRITE = PLAIN_STORE | VOLATILE_STORE | ATOMIC,
    ANY_BUT_PLAIN_LOAD = ANY_WRITE | VOLATILE_LOAD
};

/* A generic access may be to shared memory, and so counts. PTX's .volatile is relaxed order at system scope. */
static access_set kind_of(const ir_instruction *access)
{
    if (access->mode.space != IR_SPACE_SHARED && access->mode.space != IR_SPACE_GENERIC)
        return 0;
    if (access->op != IR_LOAD && access->op != IR_STORE)
        return access->op == IR_ATOMIC || access->op == IR_COMPARE_SWAP ? ATOMIC : 0;
    if (access->mode.order == IR_ORDER_WEAK)
        return access->op == IR_LOAD ? PLAIN_LOAD : PLAIN_STORE;
    bool is_volatile = access->mode.order == IR_ORDER_RELAXED && access->mode.scope == IR_SCOPE_SYSTEM;
    return !is_volatile ? 0 : access->op == IR_LOAD ? VOLATILE_LOAD : VOLATILE_STORE;
}

/* The kinds of earlier access that an access of this kind must wait for. A plain load waits for a volatile store,
 * because a reduction's result is often read through a pointer that is not volatile. */
static access_set conflicts_of(access_set kind)
{
    switch (kind) {
    case VOLATILE_STORE:
        return ANY_BUT_PLAIN_LOAD;
    case VOLATILE_LOAD:
        return ANY_WRITE;
    case ATOMIC:
        return ANY_VOLATILE;
    default:
        return kind == PLAIN_LOAD ? VOLATILE_STORE : 0;
    }
}

static bool is_volatile_access(const ir_instruction *access)
{
    return kind_of(access) & ANY_VOLATILE;
}

/* Whether an instruction synchronizes the whole warp. A barrier of fewer lanes orders nothing for the lanes that
 * reconverge with them later. */
static bool synchronizes_whole_warp(const ir_function *function, ir_value value)
{
    if (ir_op_of(function, value) != IR_WARP_BARRIER)
        return ir_op_is_block_barrier(ir_op_of(function, value));
    const ir_instruction *mask = ir_at(function, ir_operand(function, value, 0));
    return mask->op == IR_CONSTANT && mask->immediate == IR_FULL_WARP;
}

static access_set added_by(const ir_function *function, ir_value value)
{
    return ir_op_of(function, value) == IR_CALL ? ANY_BUT_PLAIN_LOAD : kind_of(ir_at(function, value));
}

/* The transfer function of the analysis: the accesses that may have happened since the whole warp last synchronized. */
static access_set done_after(const ir_function *function, ir_value value, access_set before)
{
    return synchronizes_whole_warp(function, value) ? 0 : before | added_by(function, value);
}

/* The same lanes are active throughout a basic block, so within it any barrier clears `done`, even one of fewer
 * lanes. */
static bool insert_barriers(ir_function *function, ir_block block, access_set done)
{
    bool changed = false;
    ir_for_each_instruction (function, block, value) {
        bool conflicts = done & conflicts_of(kind_of(ir_at(function, value)));
        if (conflicts) {
            ir_builder builder = ir_builder_before(function, value);
            ir_build(&builder, IR_SUBGROUP_BARRIER, IR_VOID, IR_PLAIN, NULL, 0);
            changed = true;
        }
        ir_op op = ir_op_of(function, value);
        if (conflicts || op == IR_SUBGROUP_BARRIER || op == IR_WARP_BARRIER || ir_op_is_block_barrier(op))
            done = 0;
        done |= added_by(function, value);
    }
    return changed;
}

static bool has_volatile_sharing(const ir_module *module)
{
    bool has_shared_memory = false;
    array_for_each (&module->symbols, symbol)
        has_shared_memory |= symbol->space == IR_SPACE_SHARED;
    ir_for_each_function (module, function) {
        if (has_shared_memory && ir_has_any(function, is_volatile_access))
            return true;
    }
    return false;
}

bool lower_warp_synchronous(const pass_context *pass)
{
    if (!has_volatile_sharing(pass->module))
        return false;
    bool changed = false;
    ir_for_each_function (pass->module, function) {
        arena *scratch = pass_scratch(pass);
        const access_set *at_top =
            flow_forward(scratch, function, function->index ? ANY_BUT_PLAIN_LOAD : 0, done_after);
        ir_for_each_block (function, block)
            changed |= insert_barriers(function, block, at_top[block]);
        arena_destroy(scratch);
    }
    return changed;
}
