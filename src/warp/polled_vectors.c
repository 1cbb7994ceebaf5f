/* Chooses the kernels in which lower_torn_vectors() also keeps .cg and .cv accesses whole. PTX does not promise that,
 * and the lock is slow and takes a hidden value. But CUB's scans count on it, for targets before sm_70, to pass a
 * status and a sum from block to block:
 *
 *     st.cg.v2.u64 [own], {status, sum};
 *     do ld.cg.v2.u64 {status, sum}, [previous]; while (status == INVALID);
 *
 * So they lose IR_HINTED in a kernel that both stores such a vector and polls one. */
#include "ir/widest_atomic.h"
#include "warp/analysis/polling.h"
#include "warp/passes.h"

static bool is_strong_vector(const pass_context *pass, ir_value value, ir_op op)
{
    const ir_function *kernel = ir_kernel(pass->module);
    const ir_instruction *access = ir_at(kernel, value);
    return access->op == op && access->mode.order != IR_ORDER_WEAK &&
           is_wider_than_atomics(pass->target, kernel, value, IR_SPACE_GLOBAL);
}

static bool stores_vector(const pass_context *pass)
{
    ir_for_each_value (ir_kernel(pass->module), value) {
        if (is_strong_vector(pass, value, IR_STORE))
            return true;
    }
    return false;
}

/* In an irreducible kernel, any load may be a poll. */
static bool polls_vector(const pass_context *pass)
{
    const ir_function *kernel = ir_kernel(pass->module);
    arena *scratch = pass_scratch(pass);
    block_shape any = {.max_threads = MAX_BLOCK_THREADS};
    uniformity_analysis analysis = uniformity_analyze(scratch, kernel, any, NULL);
    const bool *is_poll = analysis.values ? polls_find(scratch, &analysis).is_poll : NULL;
    bool found = false;
    ir_for_each_value (kernel, value)
        found |= is_strong_vector(pass, value, IR_LOAD) && (!is_poll || is_poll[value]);
    arena_destroy(scratch);
    return found;
}

static bool is_hinted(const ir_instruction *instruction)
{
    return instruction->mode.flags & IR_HINTED;
}

bool lower_polled_vectors(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (!ir_has_any(kernel, is_hinted) || !stores_vector(pass) || !polls_vector(pass))
        return false;
    ir_for_each_value (kernel, value) {
        if (is_strong_vector(pass, value, IR_LOAD) || is_strong_vector(pass, value, IR_STORE))
            ir_at(kernel, value)->mode.flags &= (uint16_t)~IR_HINTED;
    }
    return true;
}
