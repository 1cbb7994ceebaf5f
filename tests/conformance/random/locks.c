/* Waits that need no party: whoever holds things up is already here, and will go on. And loops that look like them, but
 * wait for nobody. */
#include "scheduling.h"

enum {
    SLOTS = 4, /* A power of two, as is the next. */
    KEYS = 8,
    PERMITS = 3
};

/* Declares `waits`. Many of these seem to choose one thread, or one of each warp, and some do. */
static void write_takers(generator *state)
{
    static const char *const tests[] = {
        "setp.eq.u32 waits, <thread|lane>, $0;",
        "mov.u32 t0, %tid.<x|x|y>; setp.eq.u32 waits, t0, 0;",
        "and.b32 t0, thread, <3|15|31>; setp.eq.u32 waits, t0, <0|1>;",
        "mul.lo.u32 t0, $1, <1|2|3|33>; setp.lt.u32 waits, <thread|lane>, t0;",
        "mov.pred waits, $p;",
        "setp.eq.u32 waits, 0, 0;",
        "setp.eq.u32 waits, 0, 0;",
    };
    emit(state, ".reg .pred waits; %s", tests[pick(state, COUNT_OF(tests))]);
}

/* Declares `slot`, allocates the cells that it chooses from, and points `polled` at its own or at the first. */
static void write_slot(generator *state, bool polls_first)
{
    uint32_t form = pick(state, 8);
    bool by_thread = form == 0 && !polls_first;
    allocate_cells(state, by_thread ? state->block : SLOTS, CELLS_LASTING);
    emit(state, ".reg .b32 slot;");
    if (by_thread)
        emit(state, "<mov.u32 slot, thread|mov.u32 slot, lane|shr.u32 slot, thread, 1|mul.lo.u32 slot, thread, $0>;");
    else if (form < 5)
        write_choice(state, "slot", SLOTS);
    else
        emit(state, "mov.u32 slot, 0;");
    locate_polled(state, polls_first ? "0" : "slot");
}

/* Counts the holders with a plain load and store, so that two at once would lose a count. */
static void write_critical_section(generator *state)
{
    emit(state, ".reg .b32 count;");
    const char *space = locate(state, "a0", "slot");
    emit(state, "ld%s.u32 count, [a0+%d];", space, DATA_WORD);
    write_enclosed(state, "");
    space = locate(state, "a0", "slot");
    emit(state, "add.u32 t0, count, 1; st%s.u32 [a0+%d], t0;", space, DATA_WORD);
    write_tally(state, "count");
}

/* Which slot of a pool a thread gets depends on the order, so it only checks that nobody else has it. */
static void write_tenancy(generator *state)
{
    const char *space = locate(state, "a0", "slot");
    emit(state, ".reg .b32 got; st.volatile%s.u32 [a0+%d], thread;", space, DATA_WORD);
    write_enclosed(state, "");
    space = locate(state, "a0", "slot");
    emit(state, "ld.volatile%s.u32 got, [a0+%d];", space, DATA_WORD);
    write_result(state);
}

static void write_shared_section(generator *state)
{
    const char *space = locate(state, "a0", "slot");
    emit(state, ".reg .b32 got; atom%s.add.u32 got, [a0+%d], 1; div.u32 got, got, %d;", space, DATA_WORD, PERMITS);
    write_result(state);
    write_enclosed(state, "");
    space = locate(state, "a0", "slot");
    emit(state, "red%s.add.u32 [a0+%d], -1;", space, DATA_WORD);
}

/* Each template takes the qualifiers of its access. Taking succeeds if it leaves `seen` equal to `expected`, which
 * starts as 0. */
static const struct lock_form {
    const char *take;
    const char *release;
    statement_writer *section;
    bool reads_first;
    bool is_bitmap; /* The first cell has a bit for each slot. */
    bool moves;     /* After a failure it tries the next slot. */
} lock_forms[] = {
#define TAKE_BY_SWAP "add.u32 t0, <thread|0>, $1; atom%s.cas.b32 seen, [polled], $0, t0;"
#define TAKE_BIT "shl.b32 t0, $1, slot; atom%s.or.b32 seen, [polled], t0; and.b32 seen, seen, t0;"
#define RELEASE_BIT "shl.b32 t0, $1, slot; not.b32 t0, t0; red%s.and.b32 [a0], t0;"
    {TAKE_BY_SWAP, "st%s.u32 [a0], $0;", write_critical_section},
    {TAKE_BY_SWAP, "atom%s.exch.b32 t0, [a0], $0;", write_critical_section},
    {"atom%s.<exch.b|or.b|max.u>32 seen, [polled], $1;", "st%s.u32 [a0], $0;", write_critical_section},
    {TAKE_BIT, RELEASE_BIT, write_critical_section, .is_bitmap = true},
    {TAKE_BY_SWAP, "atom%s.exch.b32 t0, [a0], $0;", write_tenancy, .moves = true},
    {"atom%s.or.b32 seen, [polled], $1;", "red%s.and.b32 [a0], -2;", write_tenancy, .moves = true},
    {TAKE_BIT, RELEASE_BIT, write_tenancy, .is_bitmap = true, .moves = true},
    /* These look like lock-free updates. The first is a version that is odd while it is held. */
    {"and.b32 expected, seen, -2; add.u32 t0, expected, 1; atom%s.cas.b32 seen, [polled], expected, t0;",
     "red%s.add.u32 [a0], $1;", write_critical_section, .reads_first = true},
    {"min.u32 expected, seen, 2; add.u32 t0, expected, 1; atom%s.cas.b32 seen, [polled], expected, t0;",
     "red%s.add.u32 [a0], -1;", write_shared_section, .reads_first = true},
};

static void write_lock_attempt(generator *state)
{
    const struct lock_form *form = &lock_forms[state->scope.form];
    emit(state, ".reg .b32 expected; mov.u32 expected, $0;");
    if (form->moves)
        emit(state, "add.u32 slot, slot, $1; and.b32 slot, slot, %d;", SLOTS - 1);
    if (form->moves && !form->is_bitmap)
        emit(state, "mad.wide.u32 polled, slot, %d, pool;", CELL_BYTES);
    if (form->reads_first && pick(state, 2))
        write_read(state);
    emit(state, form->take, acquiring(state));
    write_detour(state);
    emit(state, "setp.eq.u32 ok, seen, expected;");
}

static void write_locked(generator *state)
{
    const struct lock_form *form = &lock_forms[state->scope.form];
    form->section(state);
    emit(state, form->release, releasing(state, form->is_bitmap ? "0" : "slot"));
    if (has_topic(state, TOPIC_EXITS) && !pick(state, 3)) {
        emit(state, "mov.pred q0, $p;");
        write_leave(state, "q0");
    }
}

void write_lock(generator *state)
{
    scope outer = open_scope(state);
    state->scope.form = pick(state, COUNT_OF(lock_forms));
    const struct lock_form *form = &lock_forms[state->scope.form];
    write_takers(state);
    /* The reference is slow to see that a lane which tries slot after slot is waiting. */
    if (form->moves)
        emit(state, "setp.lt.and.u32 waits, lane, %d, waits;", 2 * SLOTS);
    write_slot(state, form->is_bitmap || form->moves);
    emit(state, ".reg .b64 pool; mov.u64 pool, polled; mov.u32 seen, 0;");
    write_spin(state, write_lock_attempt, write_locked, true);
    close_scope(state, outer);
}

static void write_ticket_attempt(generator *state)
{
    write_read(state);
    write_detour(state);
    emit(state, "setp.<eq|ge>.u32 ok, seen, ticket;");
}

static void write_served(generator *state)
{
    write_critical_section(state);
    emit(state, "add.u32 ticket, ticket, 1;");
    write_signal(state, "slot", "ticket");
}

void write_ticket_lock(generator *state)
{
    scope outer = open_scope(state);
    write_takers(state);
    write_slot(state, false);
    emit(state, ".reg .b32 ticket; mov.u32 ticket, 0; @waits atom%s.add.u32 ticket, [polled+%d], $1;",
         state->scope.cells.polled_space, SECOND_WORD);
    /* A vote may wait for a lane that needs a thread from the last visit, whose ticket can come after the voter's. */
    write_spin(state, write_ticket_attempt, write_served, !state->repeating);
    close_scope(state, outer);
}

/* A slot is empty (0), being filled (1) or full (2). Its filler is the thread that made it 1. */
static void write_probe(generator *state)
{
    const char *space = state->scope.cells.polled_space;
    emit(state, "mad.wide.u32 polled, slot, %d, pool; atom%s.cas.b32 seen, [polled], $0, $1;", CELL_BYTES,
         acquiring(state));
    write_detour(state);
    emit(state, "setp.eq.u32 ok, seen, 0; setp.ne.u32 q0, seen, 2; @q0 bra probed~;");
    if (state->scope.cells.uses_fences)
        emit(state, "fence.acq_rel.%s;", state->scope.cells.scope);
    emit(state,
         "ld%s.u32 t0, [polled+%d]; setp.eq.u32 ok, t0, key; @!ok add.u32 slot, slot, 1; and.b32 slot, slot, %d;"
         "probed~:\n",
         space, SECOND_WORD, KEYS - 1);
}

static void write_found(generator *state)
{
    const char *space = state->scope.cells.polled_space;
    emit(state, ".reg .b32 got; setp.ne.u32 q0, seen, 0; @q0 bra full~;");
    emit(state, "st%s.u32 [polled+%d], key; mad.lo.u32 t0, key, 77, 5; st%s.u32 [polled+%d], t0;", space, SECOND_WORD,
         space, DATA_WORD);
    write_tally(state, "key");
    write_signal(state, "slot", "2");
    emit(state, "full~:\nld%s.u32 got, [polled+%d];", space, DATA_WORD);
    write_result(state);
}

void write_hash_table(generator *state)
{
    scope outer = open_scope(state);
    write_takers(state);
    allocate_cells(state, KEYS, CELLS_LASTING);
    locate_polled(state, "0");
    emit(state, ".reg .b64 pool; .reg .b32 key, slot; mov.u64 pool, polled;");
    write_choice(state, "key", KEYS);
    emit(state, "<shr.u32 slot, key, 1|and.b32 slot, key, 1|mov.u32 slot, key>;");
    write_spin(state, write_probe, write_found, true);
    close_scope(state, outer);
}

static void write_update(generator *state)
{
    emit(state, "mov.u32 old, seen; add.u32 t0, old, $1; atom%s.cas.b32 seen, [polled], old, t0;", acquiring(state));
    write_detour(state);
    emit(state, "setp.eq.u32 ok, seen, old;");
}

static void write_updated(generator *state)
{
    write_tally(state, "old");
}

void write_lock_free(generator *state)
{
    scope outer = open_scope(state);
    write_takers(state);
    write_slot(state, false);
    emit(state, ".reg .b32 old;");
    write_read(state);
    write_spin(state, write_update, write_updated, true);
    close_scope(state, outer);
}

static void write_next_item(generator *state)
{
    emit(state, "atom%s.add.u32 seen, [polled], $1;", acquiring(state));
    write_detour(state);
    emit(state, "setp.ge.u32 ok, seen, items; @ok bra empty~;");
    write_tally(state, "seen");
    emit(state, "empty~:\n");
}

void write_work_queue(generator *state)
{
    scope outer = open_scope(state);
    write_takers(state);
    write_slot(state, false);
    emit(state, ".reg .b32 items; mul.lo.u32 items, $1, <5|40|100>;");
    write_spin(state, write_next_item, NULL, true);
    close_scope(state, outer);
}
