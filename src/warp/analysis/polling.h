/* Finds the loops in which a thread may wait for another thread's write. The reads that can see it are polls:
 *
 *     while (atomicCAS(lock, 0, 1) != 0) {}    // the poll
 *     ...
 *     atomicExch(lock, 0);                     // the write that it waits for
 *
 * From sm_70 on, NVIDIA schedules threads independently, so the writer always gets to run. In lockstep the lane that
 * took the lock waits at the loop's exit for the lanes that still spin, and they spin for ever. */
#ifndef WARP_ANALYSIS_POLLING_H
#define WARP_ANALYSIS_POLLING_H

#include "analysis/uniformity.h"

typedef struct polls {
    /* For each loop: one of its polls, which is an atomic if any is, or IR_NO_VALUE if it ends with no help. */
    ir_value *of_loop;
    uint32_t spaces; /* A bit for each ir_space that some poll may read, of global and shared. */
    bool *is_poll;   /* For each value. */
} polls;

polls polls_find(arena *memory, const uniformity_analysis *analysis);

/* The space that an instruction accesses, or IR_SPACE_NONE. */
static inline ir_space space_of(const ir_instruction *instruction)
{
    if (instruction->op == IR_SUBGROUP_BARRIER || instruction->op == IR_FENCE)
        return IR_SPACE_NONE;
    return instruction->op == IR_SURFACE ? IR_SPACE_GLOBAL : instruction->mode.space;
}

static inline bool writes_memory(const ir_instruction *instruction)
{
    return ir_ops[instruction->op].effects & IR_WRITES && space_of(instruction) != IR_SPACE_NONE;
}

/* Whether an instruction may read memory that something writes during the launch. */
static inline bool reads_mutable_memory(const ir_instruction *instruction)
{
    return ir_ops[instruction->op].effects & IR_READS && space_of(instruction) != IR_SPACE_NONE &&
           space_of(instruction) != IR_SPACE_PARAM && !(instruction->mode.flags & IR_READ_ONLY);
}

/* A bit for each ir_space in which other threads may see an access. */
static inline uint32_t spaces_in_common(const ir_instruction *access)
{
    uint32_t common = 1U << IR_SPACE_GLOBAL | 1U << IR_SPACE_SHARED;
    return space_of(access) == IR_SPACE_GENERIC ? common : common & 1U << space_of(access);
}

#endif
