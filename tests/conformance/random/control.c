/* Statements that branch, loop and call. */
#include "scheduling.h"

#include <string.h>

uint32_t new_labels(generator *state, uint32_t count)
{
    state->label_count += count;
    return state->label_count - count;
}

void write_nested(generator *state, bool stays_converged, const char *team, uint32_t most)
{
    char outer_team[TEAM_CAPACITY];
    memcpy(outer_team, state->team, sizeof outer_team);
    memmove(state->team, team, strlen(team) + 1);
    bool was_converged = state->is_converged;
    state->is_converged &= stays_converged;
    state->depth++;
    write_statements(state, 1 + pick(state, most));
    state->depth--;
    state->is_converged = was_converged;
    memcpy(state->team, outer_team, sizeof outer_team);
}

static void write_branch(generator *state, uint32_t label)
{
    emit(state, "<@$p|@!$p|and.b32 t0, $w, 1; setp.eq.u32 q0, t0, 0; @q0|setp.lt.u32 q0, $w, $w; @q0> bra L%u;", label);
}

void write_if(generator *state)
{
    uint32_t label = new_labels(state, 2);
    bool is_uniform = state->is_converged && !pick(state, 4);
    if (is_uniform)
        emit(state, "and.b32 t0, uniform, <1|2|4|8>; setp.eq.u32 q0, t0, 0; @q0 bra<.uni|> L%u;", label);
    else
        write_branch(state, label);
    write_nested(state, is_uniform, is_uniform ? state->team : "", 4);
    bool has_else = pick(state, 2);
    if (has_else)
        emit(state, "bra L%u;", label + 1);
    emit(state, "L%u:\n", label);
    if (has_else)
        write_nested(state, is_uniform, is_uniform ? state->team : "", 4);
    emit(state, "L%u:\n", label + 1);
}

/* Cases share arms, and arms fall through. */
void write_switch(generator *state)
{
    enum {
        ARMS = 3,
        CASES = 4
    };
    uint32_t label = new_labels(state, ARMS + 1);
    emit(state, "T%u: .branchtargets ", label);
    for (uint32_t i = 0; i < CASES; i++)
        emit(state, "L%u%s", label + pick(state, ARMS + 1), i + 1 < CASES ? ", " : ";");
    emit(state, "and.b32 t0, $w, %d; brx.idx t0, T%u;", CASES - 1, label);
    for (uint32_t i = 0; i < ARMS; i++) {
        emit(state, "L%u:\n", label + i);
        write_nested(state, false, "", 2);
        emit(state, "<bra L%u;|bra L%u;|>", label + ARMS, label + ARMS);
    }
    emit(state, "L%u:\n", label + ARMS);
}

/* Its labels are the top, the latch and the exit. */
static void write_counted_loop(generator *state, bool is_uniform)
{
    uint32_t label = new_labels(state, 3);
    bool tests_first = pick(state, 2);
    if (is_uniform)
        begin_visits(state);
    emit(state, ".reg .b32 n%u; and.b32 n%u, <3|2|%s>, 3;L%u:\n", label, label,
         is_uniform ? "uniform|uniform" : "$w|$w|$w", label);
    if (tests_first)
        emit(state, "setp.le.s32 q0, n%u, 0; @q0 bra L%u;", label, label + 2);
    emit(state, "<|add.u32 $W, $w, n%u;>", label);
    if (!is_uniform)
        state->loops[state->loop_count++] = label;
    write_nested(state, is_uniform, is_uniform ? state->team : "", 6);
    state->loop_count -= !is_uniform;
    if (is_uniform)
        next_visit(state);
    emit(state, "L%u:\nsub.s32 n%u, n%u, 1;", label + 1, label, label);
    if (!tests_first)
        emit(state, "setp.gt.s32 q0, n%u, 0; @q0 ", label);
    emit(state, "bra L%u;L%u:\n", label, label + 2);
    if (is_uniform)
        end_visits(state);
}

void write_loop(generator *state)
{
    write_counted_loop(state, false);
}

void write_uniform_loop(generator *state)
{
    write_counted_loop(state, true);
}

/* A break or continue, through any number of loops. */
void write_loop_exit(generator *state)
{
    uint32_t loop = state->loops[pick(state, state->loop_count)];
    write_branch(state, loop + 1 + pick(state, 2));
}

/* Blocks that jump to each other at random, often irreducibly. Each jump backward uses up fuel. */
void write_tangle(generator *state)
{
    uint32_t count = 2 + pick(state, 4);
    uint32_t label = new_labels(state, count + 1);
    emit(state, ".reg .b32 n%u; mov.u32 n%u, <2|4>;", label, label);
    write_branch(state, label + pick(state, count));
    for (uint32_t i = 0; i < count; i++) {
        emit(state, "L%u:\n", label + i);
        write_nested(state, false, "", 2);
        uint32_t target = pick(state, count + 1);
        if (target > i)
            write_branch(state, label + target);
        else
            emit(state, "sub.s32 n%u, n%u, 1; setp.ge.and.s32 q0, n%u, 0, <!|>$p; @q0 bra L%u;", label, label, label,
                 label + target);
    }
    emit(state, "L%u:\n", label + count);
}

/* A function's `exit` ends the thread with no result. */
void write_exit(generator *state)
{
    emit(state, "and.b32 t0, $w, 7; setp.eq.u32 q0, t0, 5;");
    state->has_exits = true;
    if (state->has_frame)
        write_leave(state, "q0");
    else if (state->in_kernel)
        emit(state, "<@q0 bra finish|@q0 st.global.u32 [own_global+%d], sum; @q0 ret>;", THREAD_OUT_BYTES - 4);
    else
        emit(state, "@q0 <bra finish|bra finish|bra finish|exit>;");
}

/* A call that may recur passes on less fuel than it got, and is not made with none. */
void write_call(generator *state)
{
    uint32_t label = new_labels(state, 1);
    bool may_recur = !state->in_kernel && !state->has_frame && has_topic(state, TOPIC_RECURSION);
    bool recurs = may_recur && (!state->function_count || pick(state, 2));
    uint32_t callee = recurs ? state->function_count : pick(state, state->function_count);
    if (recurs)
        emit(state, "setp.eq.u32 q0, fuel, 0; @q0 bra L%u;", label);
    emit(state,
         "{\n.param .align 8 .b8 values[16]; .param .b64 address; .param .b32 returned; sub.u32 t0, fuel, %d; "
         "st.param.v2.b32 [values], {$w, t0}; st.param.b64 [values+8], #d; st.param.b64 [address], $g;",
         recurs);
    if (pick(state, 4)) {
        emit(state, "call (returned), function%u, (values, address);", callee);
    } else {
        emit(state, "mov.u64 a0, function%u; $?mov.u64 a0, function%u;", callee, pick(state, callee + 1));
        emit(state, "P%u: .callprototype (.param .b32 _) _ (.param .align 8 .b8 _[16], .param .b64 _);", label);
        emit(state, "call (returned), a0, (values, address), P%u;", label);
    }
    emit(state, "ld.param.b32 $W, [returned];}\nL%u:\n", label);
}
