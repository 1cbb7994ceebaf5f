/* The shapes of control in which threads come to a meeting from different places. A thread's first site meets the
 * first of every other, wherever that is, and so on. */
#include "scheduling.h"

static void write_site(generator *state, statement_writer *site)
{
    scope outer = open_scope(state);
    site(state);
    emit(state, "add.u32 met, met, 1;");
    close_scope(state, outer);
}

/* `test` sets q0. */
static void write_site_if(generator *state, statement_writer *site, const char *test)
{
    scope outer = open_scope(state);
    emit(state, "%s; @!q0 bra skip~;", test);
    write_site(state, site);
    emit(state, "skip~:\n");
    close_scope(state, outer);
}

static void write_arms(generator *state, statement_writer *site)
{
    uint32_t arms = 2 + !pick(state, 3);
    uint32_t sites = 1 + !pick(state, 4);
    write_choice(state, "way", arms);
    if (arms == 3 && pick(state, 2))
        emit(state, "ways~: .branchtargets arm~_0, arm~_1, arm~_2; brx.idx way, ways~;");
    for (uint32_t arm = 1; arm < arms; arm++)
        emit(state, "setp.eq.u32 q0, way, %u; @q0 bra arm~_%u;", arm, arm);
    for (uint32_t arm = 0; arm < arms; arm++) {
        emit(state, "arm~_%u:\n", arm);
        for (uint32_t i = 0; i < sites; i++) {
            write_enclosed(state, "");
            write_site(state, site);
        }
        emit(state, "bra joined~;");
    }
    emit(state, "joined~:\n");
}

/* Some come before a join and the rest after it. A site at the join is then the second for some, and the first for
 * others. */
static void write_early_and_late(generator *state, statement_writer *site)
{
    write_choice(state, "way", 2);
    write_site_if(state, site, "setp.ne.u32 q0, way, 0");
    write_enclosed(state, "");
    bool has_common = !pick(state, 3);
    if (has_common)
        write_site(state, site);
    write_site_if(state, site, has_common ? "setp.lt.u32 q0, met, 2" : "setp.eq.u32 q0, <way|met>, $0");
}

/* A loop over items, whose last round has none for some lanes. */
static void write_ragged_loop(generator *state, statement_writer *site)
{
    emit(state, ".reg .b32 items; mul.lo.u32 items, $1, <1|3|20|34|40|64|67>; mov.u32 way, lane;"
                "again~:\nsetp.ge.u32 q0, way, items; @q0 bra after~;");
    write_site(state, site);
    write_enclosed(state, "");
    emit(state, "add.u32 way, way, 32; bra again~;after~:\n");
    write_site_if(state, site, "sub.u32 t0, way, lane; setp.lt.u32 q0, t0, items");
}

/* What one loop leaves undone, a second makes up. */
static void write_two_loops(generator *state, statement_writer *site)
{
    write_choice(state, "way", 3);
    for (uint32_t loop = 0; loop < 2; loop++) {
        emit(state, "again~_%u:\nsetp.ge.u32 q0, met, way; @q0 bra after~_%u;", loop, loop);
        write_site(state, site);
        emit(state, "bra again~_%u;after~_%u:\nadd.u32 way, $1, 1;", loop, loop);
        write_enclosed(state, "");
    }
}

/* One instruction, in different iterations of a loop. Threads may leave the loop once they have been there. */
static void write_iterations(generator *state, statement_writer *site)
{
    write_choice(state, "way", 3);
    emit(state, ".reg .b32 round; mov.u32 round, 0;again~:\n");
    write_enclosed(state, "");
    emit(state, "setp.ne.u32 q0, round, way; @q0 bra latch~;");
    write_site(state, site);
    emit(state, "<|bra after~;>latch~:\nadd.u32 round, round, $1; setp.lt.u32 q0, round, 3; @q0 bra again~;after~:\n");
}

/* Some skip the first iteration's site, and so are one iteration ahead from then on. */
static void write_skewed_loop(generator *state, statement_writer *site)
{
    write_choice(state, "way", 2);
    emit(state, "again~:\n");
    write_site_if(state, site, "setp.eq.u32 q0, way, 0; mov.u32 way, 0");
    write_enclosed(state, "");
    emit(state, "add.u32 t0, $1, 1; setp.lt.u32 q0, met, t0; @q0 bra again~;");
}

void write_places(generator *state, statement_writer *site)
{
    static void (*const shapes[])(generator *, statement_writer *) = {
        write_site,        write_arms,      write_arms,       write_early_and_late, write_early_and_late,
        write_ragged_loop, write_two_loops, write_iterations, write_skewed_loop};
    emit(state, ".reg .b32 met, way, got; mov.u32 met, 0;");
    shapes[pick(state, COUNT_OF(shapes))](state, site);
}

void write_publish(generator *state)
{
    const char *space = locate(state, "a0", "thread");
    emit(state, "mad.wide.u32 a0, met, 4, a0; st%s.u32 [a0], $w;", space);
}

void write_collect(generator *state)
{
    const char *space = locate(state, "a0", "previous");
    emit(state, "mad.wide.u32 a0, met, 4, a0; ld%s.u32 got, [a0];", space);
    write_result(state);
}
