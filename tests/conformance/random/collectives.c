/* Collectives that threads meet in from different places, the masks that they name, and barriers with thread counts. */
#include "scheduling.h"

enum {
    FIRST_OWN_BARRIER = 2,
    BARRIERS = 16
};

typedef enum collective_kind {
    SHUFFLES,   /* It needs to know which lanes take part. */
    COMBINES,   /* It gives a value, and lanes may exit instead of coming. */
    ORDERS,     /* It gives nothing, so a value goes through memory. */
    ORDERS_ALL, /* From here on, the whole block takes part. */
    COMBINES_ALL
} collective_kind;

/* An instruction takes `given` and `operand`, sets `got`, and is followed by its mask unless it is for the block. */
static const struct collective {
    collective_kind kind;
    const char *instruction;
    const char *source; /* Sets t0 to the lane that a shuffle reads. */
} collectives[] = {
#define LOW_BIT "and.b32 t0, given, 1; setp.ne.u32 q0, t0, 0; "
    {SHUFFLES, "shfl.sync.idx.b32 got, given, operand, 31, %s;",
     "and.b32 operand, <0|previous>, 31; mov.u32 t0, operand"},
    {SHUFFLES, "shfl.sync.bfly.b32 got, given, operand, 31, %s;", "xor.b32 t0, lane, operand"},
    {SHUFFLES, "shfl.sync.up.b32 got, given, operand, 0, %s;", "sub.u32 t0, lane, operand"},
    {SHUFFLES, "shfl.sync.down.b32 got, given, operand, 31, %s;", "add.u32 t0, lane, operand"},
    {COMBINES, LOW_BIT "vote.sync.ballot.b32 got, q0, %s;"},
    {COMBINES, "setp.eq.u32 q0, 0, 0; vote.sync.ballot.b32 got, q0, %s;"},
    {COMBINES, "setp.eq.u32 q0, given, 1; vote.sync.any.pred q0, q0, %s; selp.u32 got, 1, 0, q0;"},
    {COMBINES, LOW_BIT "vote.sync.uni.pred q0, q0, %s; selp.u32 got, 1, 0, q0;"},
    {COMBINES, "and.b32 t0, given, 3; match.any.sync.b32 got, t0, %s;"},
    {COMBINES, "shr.u32 t0, given, 31; cvt.u64.u32 a0, t0; match.all.sync.b64 got, a0, %s;"},
    {COMBINES, "redux.sync.add.u32 got, given, %s;"},
    {COMBINES, "redux.sync.max.s32 got, given, %s;"},
    {ORDERS, "bar.warp.sync %s;"},
    {ORDERS, "bar.warp.sync %s;"},
    {ORDERS_ALL, "barrier.sync 0;"},
    {ORDERS_ALL, "barrier.sync 1;"},
    {COMBINES_ALL, LOW_BIT "barrier.red.popc.u32 got, 0, q0;"},
};

static bool orders_memory(const struct collective *which)
{
    return which->kind == ORDERS || which->kind == ORDERS_ALL;
}

/* Calls a new function that has the instruction, and that recurs in some programs. */
static void write_collective_call(generator *state, const struct collective *which)
{
    emit(state, "call (got), meet~, (given, operand, %s, $1);", state->team);
    text caller = begin_callee(state);
    emit(state, ".func (.reg .b32 got) meet~(.reg .b32 given, .reg .b32 operand, .reg .b32 mask, .reg .b32 depth)\n"
                "{\n.reg .b32 t0; .reg .b64 a0; .reg .pred q0; mov.u32 got, 0;");
    if (!pick(state, 3))
        emit(state, "setp.eq.u32 q0, depth, 0; @q0 bra deepest; sub.u32 t0, depth, 1; "
                    "call (got), meet~, (given, operand, mask, t0); ret;deepest:\n");
    emit(state, which->instruction, "mask");
    emit(state, "ret;}\n");
    end_callee(state, caller);
}

static void write_collective_site(generator *state)
{
    const struct collective *which = &collectives[state->scope.form];
    if (has_topic(state, TOPIC_EXITS))
        write_leave(state, "leaves");
    emit(state, ".reg .b32 given; mov.u32 given, $w;");
    if (orders_memory(which))
        write_publish(state);
    if (!pick(state, 10)) {
        write_collective_call(state, which);
    } else if (!pick(state, 8)) {
        emit(state, "xor.b32 t1, %s, $0;", state->team);
        emit(state, which->instruction, "t1");
    } else {
        emit(state, which->instruction, state->team);
    }
    if (which->kind == SHUFFLES)
        emit(state, "selp.u32 got, got, 0, is_defined;");
    if (orders_memory(which))
        write_collect(state);
    else
        write_result(state);
}

/* In a program with exits, some lanes get as far as their first site and exit there. */
void write_collective(generator *state)
{
    scope outer = open_scope(state);
    const struct collective *which;
    do
        which = &collectives[state->scope.form = pick(state, COUNT_OF(collectives))];
    while (which->kind >= ORDERS_ALL && !state->is_converged);
    bool has_leavers = has_topic(state, TOPIC_EXITS);
    emit(state, ".reg .b32 operand; mov.u32 operand, <1|1|2|16>;");
    if (has_leavers)
        emit(state, ".reg .pred leaves; and.b32 t0, <$w|thread>, <3|7|24>; setp.eq.u32 leaves, t0, <0|0|3>;");
    if (orders_memory(which))
        allocate_cells(state, state->block, CELLS_FRESH);
    if (orders_memory(which) && !has_leavers)
        write_party(state, which->kind == ORDERS_ALL);
    else if (orders_memory(which) || which->kind == SHUFFLES)
        write_team_party(state, has_leavers ? "!leaves" : NULL);
    if (which->kind == SHUFFLES)
        emit(state,
             ".reg .pred is_defined; %s; shr.u32 t0, members, t0; and.b32 t0, t0, 1; setp.ne.u32 is_defined, t0, 0;",
             which->source);
    write_places(state, write_collective_site);
    close_scope(state, outer);
}

/* The lanes for which q0 holds are the first team. */
static void write_two_teams(generator *state, const char *first, const char *second)
{
    emit(state, "@!q0 bra second~;");
    write_nested(state, false, first, 3);
    emit(state, "bra joined~;second~:\n");
    if (pick(state, 2))
        write_nested(state, false, second, 3);
    emit(state, "joined~:\n");
}

static void write_constant_teams(generator *state)
{
    static const uint32_t masks[] = {0xffff, 0xff, 3, 1, 0x55555555, 0xfffffffe, 0x00ffff00};
    uint32_t mask = masks[pick(state, COUNT_OF(masks))];
    if (mask & (mask + 1))
        emit(state, "shr.u32 t0, %#x, lane; and.b32 t0, t0, 1; setp.ne.u32 q0, t0, 0;", mask);
    else
        emit(state, "setp.lt.u32 q0, lane, %d;", __builtin_popcount(mask));
    const char *first = format_string(state->out.memory, "%#x", mask);
    write_two_teams(state, first, format_string(state->out.memory, "%#x", ~mask));
}

/* Divides the team into smaller ones, which run different arms of a branch, or the same code with different masks. */
void write_subteams(generator *state)
{
    /* These leave in t0 a mask on which the whole team agrees. */
    static const char *const halves[] = {
        "mul.lo.u32 t0, $1, <1|4|16|21|32>; shl.b32 t0, 1, t0; sub.u32 t0, t0, 1;",
        "and.b32 t0, uniform, 0xfc; cvt.u64.u32 a0, t0; add.u64 a0, input, a0; ld.global.u32 t0, [a0];",
    };
    scope outer = open_scope(state);
    const char *team = format_string(state->out.memory, "m%u", state->scope.number);
    uint32_t form = pick(state, has_whole_warp(state) ? 7 : 5);
    emit(state, ".reg .b32 m~;");
    if (form < COUNT_OF(halves)) {
        emit(state, "%s shr.u32 t1, t0, lane; and.b32 t1, t1, 1; setp.ne.u32 q0, t1, 0; @!q0 not.b32 t0, t0;",
             halves[form]);
        emit(state, "and.b32 m~, t0, %s;", state->team);
    } else if (form < 4) {
        uint32_t width = 2U << pick(state, 4);
        emit(state, "and.b32 t0, lane, %u; shl.b32 t0, %#x, t0; and.b32 m~, t0, %s;", LANES - width, (1U << width) - 1,
             state->team);
        emit(state, "and.b32 t0, lane, %u; setp.eq.u32 q0, t0, 0;", width);
    } else if (form == 4) {
        write_choice(state, "t1", 3);
        emit(state, "match.any.sync.b32 m~, t1, %s; setp.eq.u32 q0, t1, 0;", state->team);
    }
    if (form > 4)
        write_constant_teams(state);
    else if (pick(state, 2))
        write_two_teams(state, team, team);
    else
        write_nested(state, false, team, 3);
    close_scope(state, outer);
}

/* The lanes that happen to be together elect one, which counts them all. */
void write_active_count(generator *state)
{
    emit(state, "activemask.b32 t1; redux.sync.add.u32 t0, $w, t1; bfind.u32 t1, t1; setp.eq.u32 q0, t1, lane; "
                "@q0 red.global.add.u32 [output], t0;");
}

uint32_t new_barriers(generator *state, uint32_t count)
{
    if (FIRST_OWN_BARRIER + state->barrier_names + count > BARRIERS)
        return 0;
    state->barrier_names += count;
    return FIRST_OWN_BARRIER + state->barrier_names - count;
}

/* One of the first two warps sends to the other, which answers so that the sender cannot get a visit ahead. */
static void write_producer_and_consumer(generator *state, uint32_t name)
{
    uint32_t producer = pick(state, 2);
    uint32_t senders = producer && state->block < 2 * LANES ? state->block - LANES : LANES;
    emit(state, ".reg .b32 previous; rem.u32 previous, lane, %u; add.u32 previous, previous, %u;", senders,
         producer * LANES);
    emit(state,
         "shr.u32 t0, thread, 5; setp.gt.u32 q0, t0, 1; @q0 bra end~; setp.eq.u32 q0, t0, %u; @q0 bra producer~;",
         producer);
    write_enclosed(state, "-1");
    emit(state, "<bar|barrier>.sync %u, 64;", name);
    write_collect(state);
    emit(state, "<bar|barrier>.arrive %u, 64; bra end~;producer~:\n", name + 1);
    write_publish(state);
    emit(state, "<bar|barrier>.arrive %u, 64;", name);
    write_enclosed(state, "-1");
    emit(state, "<bar|barrier>.sync %u, 64;end~:\n", name + 1);
}

/* The barrier is for one warp or for all, and its name and count are in `name` and `count`. */
static void write_counted_site(generator *state)
{
    write_publish(state);
    emit(state, "barrier.sync name, count;");
    write_collect(state);
}

void write_named_barrier(generator *state)
{
    uint32_t warps = warp_count(state);
    uint32_t name = new_barriers(state, warps);
    if (!name)
        return;
    scope outer = open_scope(state);
    allocate_cells(state, state->block, CELLS_FRESH);
    if (warps > 1 && pick(state, 2)) {
        emit(state, ".reg .b32 met, got; mov.u32 met, 0;");
        write_producer_and_consumer(state, name);
    } else {
        bool is_for_all = pick(state, 2);
        write_party(state, is_for_all);
        emit(state, ".reg .b32 name, count; shr.u32 t0, %s, 5; add.u32 name, t0, %u; mul.lo.u32 count, $1, %u;",
             is_for_all ? "0" : "thread", name, is_for_all ? warps * LANES : LANES);
        write_places(state, write_counted_site);
    }
    close_scope(state, outer);
}
