/* The ways to write a loop that waits, the read in it, and the write that ends it. */
#include "scheduling.h"

const char *acquiring(generator *state)
{
    const cells *own = &state->scope.cells;
    if (own->uses_fences)
        return own->polled_space;
    return format_string(state->out.memory, ".acquire.%s%s", own->scope, own->polled_space);
}

static void write_fence(generator *state)
{
    const cells *own = &state->scope.cells;
    if (!own->uses_fences)
        return;
    if (pick(state, 2))
        emit(state, "fence.<acq_rel|acq_rel|sc>.%s;", own->scope);
    else
        emit(state, "membar.%s;", own->scope[0] == 'g' ? "gl" : "cta");
}

const char *releasing(generator *state, const char *index)
{
    const cells *own = &state->scope.cells;
    const char *space = locate(state, "a0", index);
    write_fence(state);
    return format_string(state->out.memory, ".%s.%s%s", own->uses_fences ? "relaxed" : "release", own->scope, space);
}

void write_read(generator *state)
{
    const cells *own = &state->scope.cells;
    uint32_t form = pick(state, 12);
    if (!own->is_shared && !pick(state, 6))
        emit(state, "%s.u64 a0, polled; call (seen), peek, (a0);", *own->polled_space ? "cvta.global" : "mov");
    else if (form == 0)
        emit(state, "atom%s.cas.b32 seen, [polled], $0, $0;", acquiring(state));
    else if (form < 5)
        emit(state, "atom%s.<add.u|add.u|add.u|or.b|max.u|xor.b>32 seen, [polled], $0;", acquiring(state));
    else if (own->uses_fences)
        emit(state, "ld.<volatile|volatile|relaxed.%s>%s.u32 seen, [polled];", own->scope, own->polled_space);
    else
        emit(state, "ld%s.u32 seen, [polled];", acquiring(state));
}

void write_detour(generator *state)
{
    static const char *const detours[] = {
        "mov.u64 a1, detour; mad.wide.u32 a0, $0, 4, a1; st.local.u32 [a1], seen; ld.local.u32 seen, [a0];",
        "cvta.local.u64 a1, detour; mad.wide.u32 a0, $0, 4, a1; st.u32 [a0], seen; ld.local.u32 seen, [detour];",
        "call (seen), copy, (seen);",
        "call (seen), same, (seen, $1);",
        "<mov.u32 t0, %lanemask_eq|activemask.b32 t0>; shfl.sync.idx.b32 seen, seen, lane, 31, t0;",
        "cvt.rn.f32.u32 x0, seen; cvt.rzi.u32.f32 seen, x0;",
        "mad.lo.u32 seen, seen, $1, $0;",
    };
    uint32_t choice = pick(state, 4 * COUNT_OF(detours));
    if (choice < COUNT_OF(detours))
        emit(state, "%s", detours[choice]);
    else if (choice == COUNT_OF(detours) && state->in_kernel)
        emit(state,
             "add.u64 a1, own_global, %d; mad.wide.u32 a0, $0, 4, a1; st.global.u32 [a0], seen; "
             "ld.global.u32 seen, [a1]; st.global.u32 [a1], 0;",
             THREAD_OUT_BYTES - 8);
}

void write_signal(generator *state, const char *index, const char *value)
{
    const char *qualifiers = releasing(state, index);
    uint32_t form = pick(state, 5);
    if (form == 0)
        emit(state, "atom%s.<exch.b|max.u>32 t0, [a0], %s;", qualifiers, value);
    else if (form == 1)
        emit(state, "<red%s.add.u32 [a0], $1|atom%s.inc.u32 t0, [a0], 0xffff>;", qualifiers, qualifiers);
    else
        emit(state, "st%s.u32 [a0], %s;", qualifiers, value);
}

/* In some loops `ok` depends on the read only through control. */
static void write_attempt(generator *state, statement_writer *attempt)
{
    scope outer = open_scope(state);
    attempt(state);
    if (!pick(state, 8))
        emit(state, "mov.u32 t0, $0; @!ok bra failed~; st.local.u32 [detour+4], t0; mov.u32 t0, $1;failed~:\n"
                    "setp.ne.u32 ok, t0, 0;");
    close_scope(state, outer);
}

/* What a thread does between attempts may look like progress. */
static void write_pause(generator *state)
{
    uint32_t form = pick(state, 12);
    if (form == 0) {
        emit(state, "add.u32 tries, tries, 1; min.u32 t0, tries, 64; nanosleep.u32 t0;");
    } else if (form == 1) {
        emit(state, "and.b32 t0, thread, 3;pause~:\nst.local.u32 [detour], t0; sub.s32 t0, t0, $1; "
                    "setp.gt.s32 q0, t0, 0; @q0 bra pause~;");
    } else if (form == 2) {
        const char *space = locate(state, "a0", "0");
        emit(state, "add.u32 tries, tries, 1; st.volatile%s.u32 [a0+%d], tries;", space, NOISE_WORD);
    }
}

static void write_success(generator *state, statement_writer *then)
{
    scope outer = open_scope(state);
    write_fence(state);
    if (then)
        then(state);
    close_scope(state, outer);
}

/* The waiting threads are told apart by a predicate, and the loop's exit is a vote or a barrier. */
static void write_voting_loop(generator *state, statement_writer *attempt, statement_writer *then)
{
    emit(state, ".reg .pred pending; mov.pred pending, waits;again~:\n@!pending bra latch~;");
    write_attempt(state, attempt);
    emit(state, "@!ok bra latch~;");
    write_success(state, then);
    emit(state, "setp.ne.u32 pending, 0, 0;latch~:\n");
    if (state->is_converged && !pick(state, 3))
        emit(state, "<bar|barrier>.red.or.pred q0, 0, pending;");
    else if (pick(state, 2))
        emit(state, "vote.sync.any.pred q0, pending, %s;", state->team);
    else
        emit(state, "vote.sync.ballot.b32 t0, pending, %s; setp.ne.u32 q0, t0, 0;", state->team);
    emit(state, "@q0 bra again~;");
}

typedef enum loop_form {
    LOOP_PLAIN,
    LOOP_ROTATED,     /* The first attempt is before the loop. */
    LOOP_IRREDUCIBLE, /* It has two attempts, and is entered at either. */
    LOOP_NESTED,      /* An inner loop makes a few attempts. */
    LOOP_BOUNDED,     /* It would give up after billions. */
    LOOP_AROUND,      /* What follows success is inside it. */
    LOOP_FORM_COUNT
} loop_form;

static void write_loop_form(generator *state, loop_form form, statement_writer *attempt, statement_writer *then)
{
    if (form == LOOP_IRREDUCIBLE)
        emit(state, "@$p bra again~;other~:\n");
    if (form == LOOP_ROTATED || form == LOOP_IRREDUCIBLE) {
        write_attempt(state, attempt);
        emit(state, "@ok bra success~;");
    }
    if (form == LOOP_NESTED)
        emit(state, ".reg .b32 left;other~:\nadd.u32 left, $1, 2;");
    emit(state, "again~:\n");
    write_attempt(state, attempt);
    if (form == LOOP_AROUND) {
        emit(state, "@!ok bra failure~;");
        write_success(state, then);
        emit(state, "<mov.u32 t0, $1|mov.u32 t0, 1>; bra latch~;failure~:\n");
        write_pause(state);
        emit(state, "mov.u32 t0, 0;latch~:\nsetp.eq.u32 q0, t0, 0; @q0 bra again~;");
        return;
    }
    emit(state, "@ok bra success~;");
    if (form == LOOP_NESTED)
        emit(state, "sub.u32 left, left, 1; setp.ne.u32 q0, left, 0; @q0 bra again~;");
    write_pause(state);
    if (form == LOOP_BOUNDED)
        emit(state, "add.u32 tries, tries, 1; sub.u32 t0, $0, 16; setp.ge.u32 q0, tries, t0; @q0 bra end~;");
    emit(state, "bra %s~;success~:\n", form == LOOP_IRREDUCIBLE || form == LOOP_NESTED ? "other" : "again");
    write_success(state, then);
}

void write_spin(generator *state, statement_writer *attempt, statement_writer *then, bool may_vote)
{
    scope outer = open_scope(state);
    emit(state, ".reg .pred ok; .reg .b32 tries; mov.u32 tries, 0;");
    if (may_vote && *state->team && !pick(state, 5)) {
        write_voting_loop(state, attempt, then);
    } else {
        uint32_t form = pick(state, LOOP_FORM_COUNT + 3);
        emit(state, "@!waits bra end~;");
        write_loop_form(state, form < LOOP_FORM_COUNT ? form : LOOP_PLAIN, attempt, then);
        emit(state, "end~:\n");
    }
    close_scope(state, outer);
}
