/* Waits within a party, for what one particular member does. */
#include "scheduling.h"

enum {
    SHORT_CHAIN = 8
};

/* Declares `waits`. In some programs only the first party acts, as lane 0 of each warp does. */
static void write_acting_party(generator *state)
{
    write_party(state, true);
    allocate_cells(state, state->block, CELLS_FRESH);
    emit(state, ".reg .pred waits; .reg .b32 awaited, got; setp.eq.u32 waits, <0|0|leader>, 0;");
}

/* Until the cell has been raised to `awaited`. */
static void write_poll(generator *state)
{
    write_read(state);
    write_detour(state);
    emit(state, "setp.ge.<u|s>32 ok, seen, awaited;");
}

static void write_receive(generator *state, const char *index)
{
    const char *space = locate(state, "a0", index);
    emit(state, "ld%s.u32 got, [a0+%d];", space, DATA_WORD);
    write_result(state);
}

static void write_send(generator *state, const char *index)
{
    const char *space = locate(state, "a0", index);
    emit(state, "add.u32 t0, sum, $w; st%s.u32 [a0+%d], t0;", space, DATA_WORD);
}

/* There are 1 or 2 rounds. A long chain of waits is slow to run, so a large party sits the second out, and in most
 * programs only its first members take part. */
static void open_rounds(generator *state)
{
    emit(state, ".reg .b32 round, rounds, own_rounds, next; add.u32 rounds, $1, <$0|$1|$1>; mov.u32 round, 0;");
    emit(state, "setp.le.u32 q0, size, %d; selp.u32 own_rounds, rounds, 1, q0;", SHORT_CHAIN);
    if (pick(state, 5))
        emit(state, "setp.lt.and.u32 waits, rank, %d, waits;", SHORT_CHAIN);
    emit(state, "round~:\n");
}

static void close_rounds(generator *state)
{
    emit(state, "add.u32 round, round, 1; setp.lt.and.u32 waits, round, own_rounds, waits; "
                "setp.<lt|ne>.u32 q0, round, rounds; @q0 bra round~;");
}

/* In these the only write is the instruction that polls. */
static const char *const lone_turns[] = {
    "atom%s.cas.b32 seen, [polled], awaited, next; setp.eq.u32 ok, seen, awaited;",
    "setp.eq.u32 ok, seen, awaited; selp.u32 t0, 1, 0, ok; atom%s.add.u32 seen, [polled], t0;",
    "setp.eq.u32 ok, seen, awaited; selp.u32 t0, next, seen, ok; atom%s.cas.b32 seen, [polled], seen, t0;",
};

static void write_lone_turn(generator *state)
{
    emit(state, lone_turns[state->scope.form], acquiring(state));
}

static void write_turn(generator *state)
{
    write_receive(state, "leader");
    write_enclosed(state, "");
    write_send(state, "leader");
    write_signal(state, "leader", "next");
}

/* A member takes its turns in a row, or one in each round. */
void write_turns(generator *state)
{
    scope outer = open_scope(state);
    state->scope.form = pick(state, 2 * COUNT_OF(lone_turns));
    bool in_a_row = !pick(state, 3);
    write_acting_party(state);
    locate_polled(state, "leader");
    open_rounds(state);
    emit(state, "mad.lo.u32 awaited, %s; add.u32 next, awaited, $1; mov.u32 seen, -1;",
         in_a_row ? "rank, own_rounds, round" : "round, size, rank");
    if (state->scope.form < COUNT_OF(lone_turns))
        write_spin(state, write_lone_turn, NULL, !in_a_row);
    else
        write_spin(state, write_poll, write_turn, !in_a_row);
    close_rounds(state);
    close_scope(state, outer);
}

static void write_relay(generator *state)
{
    write_receive(state, "previous");
    write_enclosed(state, "");
    write_send(state, "thread");
    write_signal(state, "thread", "next");
}

/* A token goes round. Each member polls the cell of the one before it, and writes only its own. */
void write_ring(generator *state)
{
    scope outer = open_scope(state);
    write_acting_party(state);
    locate_polled(state, "previous");
    open_rounds(state);
    emit(state, "min.u32 t0, rank, 1; add.u32 awaited, round, t0; add.u32 next, round, $1;");
    write_spin(state, write_poll, write_relay, true);
    close_rounds(state);
    close_scope(state, outer);
}

/* Flags. The thread for which `raises` holds sends to those for which `waits` does. */

static void write_flag_seen(generator *state)
{
    write_receive(state, "leader");
    write_enclosed(state, "");
}

static void write_waiting_side(generator *state)
{
    write_spin(state, write_poll, write_flag_seen, false);
}

static void write_raising_side(generator *state)
{
    emit(state, "@!raises bra raised~;");
    write_enclosed(state, "");
    write_send(state, "leader");
    write_signal(state, "leader", "$1");
    if (has_topic(state, TOPIC_EXITS) && pick(state, 2))
        write_leave(state, "raises");
    emit(state, "raised~:\n");
}

/* Threads for which `on_second` holds run only the second side. */
static void write_sides(generator *state, const char *on_second, statement_writer *first, statement_writer *second)
{
    uint32_t form = pick(state, 4);
    if (form == 0) {
        emit(state, "@%s bra second~;", on_second);
        first(state);
        emit(state, "bra sides~;second~:\n");
        second(state);
    } else if (form == 1) {
        emit(state, "@!%s bra first~;", on_second);
        second(state);
        emit(state, "bra sides~;first~:\n");
        first(state);
    } else if (form == 2) {
        emit(state, "@%s bra second~;", on_second);
        first(state);
        emit(state, "second~:\n@!%s bra sides~;", on_second);
        second(state);
    } else {
        /* The second side stands first, but runs in a later iteration. */
        emit(state, ".reg .b32 pass; mov.u32 pass, $0;pass~:\nsetp.eq.and.u32 q0, pass, 1, %s; @!q0 bra first~;",
             on_second);
        second(state);
        emit(state, "first~:\nsetp.eq.and.u32 q0, pass, 0, !%s; @!q0 bra latch~;", on_second);
        first(state);
        emit(state, "latch~:\nadd.u32 pass, pass, $1; setp.lt.u32 q0, pass, 2; @q0 bra pass~;");
    }
    emit(state, "sides~:\n");
}

void write_flag(generator *state)
{
    scope outer = open_scope(state);
    write_acting_party(state);
    locate_polled(state, "leader");
    emit(state, ".reg .pred raises; mov.u32 awaited, $1; <mov.u32 t0, 0|shr.u32 t0, size, 1>; "
                "setp.eq.and.u32 raises, rank, t0, waits; setp.ne.and.u32 waits, rank, t0, waits;");
    uint32_t form = pick(state, 6);
    if (form == 0) {
        write_raising_side(state);
        write_spin(state, write_poll, write_flag_seen, true);
    } else if (form == 1) {
        /* All run the same store, and all but one wait for it first. */
        write_spin(state, write_poll, NULL, false);
        write_signal(state, "leader", "$1");
    } else {
        emit(state, "<|setp.le.and.u32 waits, rank, 1, waits;>");
        write_sides(state, "raises", write_waiting_side, write_raising_side);
    }
    close_scope(state, outer);
}

/* The lanes of the mask in `form` work together, and then one of them raises the flag. */
static void write_working_lanes(generator *state)
{
    const char *team = format_string(state->out.memory, "%#x", state->scope.form);
    write_enclosed(state, team);
    emit(state, "<bar.warp.sync|redux.sync.add.u32 $W, $w,|vote.sync.ballot.b32 $W, $p,> %s;", team);
    write_raising_side(state);
}

/* Likewise all warps but one, at the barrier in `form`. */
static void write_working_warps(generator *state)
{
    write_enclosed(state, "-1");
    emit(state, "<bar|barrier>.sync %u, %u;", state->scope.form, (warp_count(state) - 1) * LANES);
    write_raising_side(state);
}

/* A flag that is raised only after a collective, in which the threads that wait take no part. */
void write_handoff(generator *state)
{
    static const uint32_t masks[] = {0xffff, 0x55555555, 3, 0x7fffffff, 0xfffffffd};
    scope outer = open_scope(state);
    allocate_cells(state, state->block, CELLS_FRESH);
    emit(state, ".reg .pred works, waits, raises; .reg .b32 awaited, got, leader; mov.u32 awaited, $1;");
    uint32_t barrier = state->is_converged && state->block > LANES && pick(state, 2) ? new_barriers(state, 1) : 0;
    state->scope.form = barrier ? barrier : masks[pick(state, COUNT_OF(masks))];
    if (!barrier)
        emit(state, "shr.u32 t0, %#x, lane; and.b32 t0, t0, 1; setp.ne.u32 works, t0, 0; sub.u32 leader, thread, lane;",
             state->scope.form);
    else if (pick(state, 2))
        emit(state, "setp.ge.u32 works, thread, %d; mov.u32 leader, %d;", LANES, LANES);
    else
        emit(state, "setp.lt.u32 works, thread, %u; mov.u32 leader, 0;", (warp_count(state) - 1) * LANES);
    emit(state, "setp.eq.u32 raises, thread, leader; setp.le.u32 waits, <0|lane>, 1;");
    locate_polled(state, "leader");
    write_sides(state, "works", write_waiting_side, barrier ? write_working_warps : write_working_lanes);
    close_scope(state, outer);
}

/* Barriers that the program builds itself. The second half of the cells has their counters. */

static void write_counted_arrival(generator *state)
{
    write_publish(state);
    emit(state, "red%s.add.u32 [a0], $1; mad.lo.u32 awaited, met, size, size;", releasing(state, "counter"));
    write_enclosed(state, "");
    write_spin(state, write_poll, NULL, false);
    write_collect(state);
}

static void write_phase_test(generator *state)
{
    const char *space = state->scope.cells.polled_space;
    if (pick(state, 2))
        emit(state, "mbarrier.test_wait%s.b64 ok, [polled], token;", space);
    else
        emit(state, "and.b32 t0, met, 1; mbarrier.test_wait.parity%s.b64 ok, [polled], t0;", space);
}

static void write_mbarrier_arrival(generator *state)
{
    write_publish(state);
    emit(state, ".reg .b64 token; mbarrier.arrive%s.b64 token, [polled];", state->scope.cells.polled_space);
    write_enclosed(state, "");
    write_spin(state, write_phase_test, NULL, false);
    write_collect(state);
}

void write_arrivals(generator *state)
{
    scope outer = open_scope(state);
    bool spans_warps = write_party(state, true);
    allocate_cells(state, 2 * state->block, CELLS_FRESH);
    emit(state, ".reg .pred waits; .reg .b32 awaited, counter; setp.eq.u32 waits, 0, 0; add.u32 counter, leader, %u;",
         state->block);
    locate_polled(state, "counter");
    if (state->scope.cells.is_shared && pick(state, 3)) {
        emit(state, "setp.eq.u32 q0, rank, 0; @q0 mbarrier.init%s.b64 [polled], size;",
             state->scope.cells.polled_space);
        emit(state, "%s %s;", spans_warps ? "bar.sync" : "bar.warp.sync", spans_warps ? "0" : state->team);
        write_places(state, write_mbarrier_arrival);
    } else {
        write_places(state, write_counted_arrival);
    }
    close_scope(state, outer);
}
