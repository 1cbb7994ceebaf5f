/* Divides the threads that get to a statement into parties, whose members may wait for each other. */
#include "scheduling.h"

#include <string.h>

bool has_whole_warp(const generator *state)
{
    return strcmp(state->team, "-1") == 0;
}

/* In a loop, an exit that is not written yet may come first. */
bool knows_members(const generator *state)
{
    return !state->may_exit || (!state->has_exits && !state->repeating);
}

void write_team_party(generator *state, const char *predicate)
{
    emit(state, ".reg .b32 rank, size, leader, previous, members;");
    if (predicate)
        emit(state, "vote.sync.ballot.b32 members, %s, %s;", predicate, state->team);
    else if (!knows_members(state))
        emit(state, "setp.eq.u32 q0, 0, 0; vote.sync.ballot.b32 members, q0, %s;", state->team);
    else
        emit(state,
             "sub.u32 t0, thread, lane; sub.u32 t0, %u, t0; shl.b32 t0, 1, t0; sub.u32 t0, t0, 1; "
             "and.b32 members, t0, %s;",
             state->block, state->team);
    emit(state, "mov.u32 t0, %%lanemask_lt; and.b32 t0, t0, members; popc.b32 rank, t0; popc.b32 size, members; "
                "sub.u32 t1, thread, lane; bfind.u32 leader, members; add.u32 leader, leader, t1; bfind.u32 t0, t0; "
                "add.u32 t0, t0, t1; setp.eq.u32 q0, rank, 0; selp.u32 previous, leader, t0, q0;");
}

/* The members are `stride` apart, within a run of `span` threads. */
typedef struct pattern {
    uint32_t stride;
    uint32_t span;
} pattern;

enum {
    WHOLE_BLOCK = 1024
};

static void write_regular_party(generator *state, pattern chosen)
{
    emit(state, ".reg .b32 rank, size, leader, previous;");
    if (chosen.span == WHOLE_BLOCK)
        emit(state, "mov.u32 t0, thread; mov.u32 t1, 0; mov.u32 size, %u;", state->block);
    else
        emit(state, "rem.u32 t0, thread, %u; sub.u32 t1, thread, t0; add.u32 size, t1, %u; min.u32 size, size, %u;",
             chosen.span, chosen.span, state->block);
    emit(state, "div.u32 rank, t0, %u; rem.u32 t0, t0, %u; add.u32 leader, t1, t0;", chosen.stride, chosen.stride);
    emit(state, "sub.u32 size, size, leader; add.u32 size, size, %u; div.u32 size, size, %u; sub.u32 t0, size, 1;",
         chosen.stride - 1, chosen.stride);
    if (pick(state, 2))
        emit(state, "mad.lo.u32 t0, t0, %u, leader; sub.u32 t1, thread, %u;", chosen.stride, chosen.stride);
    else
        emit(state, "sub.u32 rank, t0, rank; mov.u32 t0, leader; add.u32 t1, thread, %u;", chosen.stride);
    emit(state, "setp.eq.u32 q0, rank, 0; selp.u32 previous, t0, t1, q0;");
}

bool write_party(generator *state, bool may_span_warps)
{
    static const pattern in_warp[] = {{1, 2}, {1, 4}, {1, 8}, {1, 32}, {4, 32}, {16, 32}};
    static const pattern in_block[] = {{1, 3},           {1, 12},           {1, WHOLE_BLOCK},  {16, WHOLE_BLOCK},
                                       {7, WHOLE_BLOCK}, {32, WHOLE_BLOCK}, {32, WHOLE_BLOCK}, {32, WHOLE_BLOCK}};
    if (!has_whole_warp(state) || !knows_members(state) || !pick(state, 8)) {
        write_team_party(state, NULL);
        return false;
    }
    bool spans_warps = may_span_warps && state->is_converged && state->block > LANES && pick(state, 4);
    write_regular_party(state, spans_warps ? in_block[pick(state, COUNT_OF(in_block))]
                                           : in_warp[pick(state, COUNT_OF(in_warp))]);
    return spans_warps;
}
