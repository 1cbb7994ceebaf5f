/* Collectives under divergent control. They are well defined because each names its `team`: the lanes that all get
 * there equally often, unless they exit first. A branch or loop keeps a team by taking a ballot of its condition. */
#include "generator.h"

#include <stdio.h>

typedef struct team_name {
    char text[TEAM_CAPACITY];
} team_name;

static team_name declare_team(generator *state, uint32_t label)
{
    team_name name;
    snprintf(name.text, sizeof name.text, "m%u", label);
    emit(state, ".reg .b32 %s;", name.text);
    return name;
}

void write_vote(generator *state)
{
    emit(state,
         "<vote.sync.ballot.b32 $W, $p|vote.sync.all.pred $P, $p|vote.sync.any.pred $P, !$p|vote.sync.uni.pred $P, $p|"
         "and.b32 t0, $w, 3; match.any.sync.b32 $W, t0|and.b64 a0, $d, 0x100000001; match.all.sync.b64 $W, a0|"
         "redux.sync.add.u32 $W, $w|redux.sync.min.s32 $W, $w|redux.sync.xor.b32 $W, $w>, %s;",
         state->team);
}

/* What comes from a lane that takes no part is undefined, and is not kept. */
void write_shuffle(generator *state)
{
    static const char *const modes[][3] = {{"idx", "31", "mov.u32 t1, t0"},
                                           {"bfly", "31", "xor.b32 t1, t1, t0"},
                                           {"up", "0", "sub.u32 t1, t1, t0"},
                                           {"down", "31", "add.u32 t1, t1, t0"}};
    const char *const *mode = modes[pick(state, COUNT_OF(modes))];
    emit(state, "setp.eq.u32 q0, 0, 0; vote.sync.ballot.b32 t3, q0, %s; mov.u32 t2, $w;", state->team);
    for (uint32_t count = 1 + pick(state, 3); count; count--) {
        emit(state, "and.b32 t0, <1|2|16|$w>, 31; mov.u32 t1, %%laneid; %s; shr.u32 t1, t3, t1;", mode[2]);
        emit(state, "shfl.sync.%s.b32 t0, t2, t0, %s, %s;", mode[0], mode[1], state->team);
        emit(state, "and.b32 t1, t1, 1; setp.ne.u32 q0, t1, 0; @q0 mad.lo.u32 t2, t0, 3, t2;");
    }
    if (pick(state, 3))
        emit(state, "mov.u32 $W, t2;");
    else
        emit(state, "<mov.u32 t1, %%laneid|and.b32 t1, thread, 31>; setp.<eq|lt|gt>.u32 q0, t1, <0|1|2|16|30>; @q0 "
                    "mov.u32 $W, t2;");
}

void write_team_if(generator *state)
{
    uint32_t label = new_labels(state, 2);
    team_name team = declare_team(state, label);
    emit(state, "<mov.pred q0, $p|setp.lt.u32 q0, $w, $w>; vote.sync.ballot.b32 %s, q0, %s;", team.text, state->team);
    emit(state, "@!q0 xor.b32 %s, %s, %s; @q0 bra L%u;", team.text, team.text, state->team, label);
    write_nested(state, false, team.text, 4);
    emit(state, "bra L%u;L%u:\n", label + 1, label);
    if (pick(state, 2))
        write_nested(state, false, team.text, 4);
    emit(state, "L%u:\n", label + 1);
}

void write_team_loop(generator *state)
{
    uint32_t label = new_labels(state, 2);
    team_name team = declare_team(state, label);
    begin_visits(state);
    emit(state, ".reg .b32 n%u; and.b32 n%u, $w, 3; mov.u32 %s, %s;L%u:\n", label, label, team.text, state->team,
         label);
    emit(state, "setp.gt.u32 q0, n%u, 0; vote.sync.ballot.b32 %s, q0, %s; @!q0 bra L%u;", label, team.text, team.text,
         label + 1);
    write_nested(state, false, team.text, 4);
    next_visit(state);
    emit(state, "sub.u32 n%u, n%u, 1; bra L%u;L%u:\n", label, label, label, label + 1);
    end_visits(state);
}

/* Runs 0 to 3 times, as often for a whole warp: in a way that the analysis can see, or not. */
void write_warp_loop(generator *state)
{
    uint32_t label = new_labels(state, 2);
    begin_visits(state);
    emit(state, ".reg .b32 n%u; <shr.u32 t0, thread, 5|div.u32 t1, thread, 16; mul.hi.u32 t0, t1, 0x80000001>;", label);
    emit(state, "add.u32 t0, t0, uniform; and.b32 n%u, t0, <1|3>;L%u:\n", label, label);
    emit(state, "setp.eq.u32 q0, n%u, 0; @q0 bra L%u;", label, label + 1);
    write_nested(state, false, state->team, 4);
    next_visit(state);
    if (pick(state, 2))
        emit(state, "sub.u32 n%u, n%u, 1; bra L%u;", label, label, label);
    emit(state, "L%u:\n", label + 1);
    end_visits(state);
}

/* The two sides of a branch meet in a collective, each by its own instruction. */
void write_meeting(generator *state)
{
    uint32_t label = new_labels(state, 2);
    uint32_t form = pick(state, state->is_converged ? 3 : 2);
    emit(state, "@$p bra L%u;", label);
    for (uint32_t side = 0; side < 2; side++) {
        write_nested(state, false, "", 2);
        if (form == 2)
            emit(state, "barrier.red.popc.u32 $W, 0, $p;");
        else
            emit(state, form ? "vote.sync.ballot.b32 $W, $p, %s;" : "redux.sync.add.u32 $W, $w, %s;", state->team);
        write_nested(state, false, "", 2);
        emit(state, "bra L%u;L%u:\n", label + 1, label + side);
    }
}

void write_barrier_count(generator *state)
{
    emit(state, "<bar.red.popc.u32 $W|bar.red.or.pred $P|barrier.red.and.pred $P>, <0|1>, $p;");
}
