/* Lanes that are converged pass values through plain shared memory, with nothing to order the accesses. PTX does not
 * promise that this works, but NVIDIA's devices do it and shipped programs count on them. */
#include "scheduling.h"

static void write_access(generator *state, const char *index, const char *template)
{
    emit(state, template, locate(state, "a0", index));
}

/* Ordinary statements, after which the lanes are together again. */
static void write_between(generator *state)
{
    uint32_t topics = state->topics;
    state->topics &= ORDINARY_TOPICS & ~(1U << TOPIC_MEETINGS);
    write_enclosed(state, "");
    state->topics = topics;
}

/* Each round's store must also stay behind the last round's loads. */
static void write_rotation(generator *state)
{
    emit(state, ".reg .b32 left; mad.lo.u32 left, $1, <1|1|2|3>, $0; mov.u32 got, $w;again~:\n");
    write_access(state, "thread", "add.u32 t0, got, lane; st%s.u32 [a0], t0;");
    write_between(state);
    write_access(state, "previous", "ld%s.<u32|u32|u16|u8> got, [a0];");
    emit(state, "sub.u32 left, left, 1; setp.ne.u32 q0, left, 0; @q0 bra again~;");
}

/* A load that an optimiser could take from the lane's own store, or from its earlier load. */
static void write_overwrite(generator *state)
{
    write_access(state, "thread", "st%s.v2.u32 [a0], {$w, $w};");
    write_access(state, "thread", "ld%s.u32 got, [a0+4];");
    write_access(state, "previous", "add.u32 t0, got, $w; $?st%s.<u32|u8> [a0+<0|4>], t0;");
    write_between(state);
    write_access(state, "thread", "ld%s.v2.u32 {t0, t1}, [a0]; mad.lo.u32 got, t0, 3, t1;");
}

/* One lane stores, and all load. In between, all may add to it, or may repeat the same scalar update. */
static void write_broadcast(generator *state)
{
    emit(state, "setp.ne.u32 q0, rank, 0; @q0 bra stored~;");
    write_access(state, "leader", "st%s.u32 [a0], $w;");
    write_between(state);
    emit(state, "stored~:\n");
    uint32_t form = pick(state, 4);
    if (form == 0) {
        write_access(state, "leader", "red%s.add.u32 [a0], $w;");
    } else if (form == 1) {
        write_access(state, "leader", "ld%s.u32 got, [a0];");
        write_access(state, "leader", "mad.lo.u32 got, got, 5, size; st%s.u32 [a0], got;");
    }
    write_access(state, "leader", "ld%s.u32 got, [a0];");
}

void write_in_step(generator *state)
{
    static statement_writer *const forms[] = {write_rotation, write_rotation, write_overwrite, write_broadcast};
    scope outer = open_scope(state);
    if (state->has_parted || (state->may_part && state->repeating))
        emit(state, "%s;", state->is_converged && !pick(state, 3) ? "bar.sync 0" : "bar.warp.sync -1");
    write_party(state, false);
    allocate_cells(state, state->block, CELLS_IN_SHARED);
    emit(state, ".reg .b32 got;");
    forms[pick(state, COUNT_OF(forms))](state);
    write_result(state);
    close_scope(state, outer);
}
