/* What the statements of scheduling programs are made of: scopes, cells, and ways to show a value. */
#include "scheduling.h"

#include <string.h>

enum {
    MAX_SHARED_CELLS = 512, /* Only statements that cannot do with global memory take more. */
    TALLY_OFFSET = 32
};

scope open_scope(generator *state)
{
    scope outer = state->scope;
    state->scope.number = new_labels(state, 1);
    emit(state, "{\n");
    return outer;
}

void close_scope(generator *state, scope outer)
{
    emit(state, "}\n");
    state->scope = outer;
}

void write_enclosed(generator *state, const char *team)
{
    if (pick(state, 2))
        return;
    generator outside = *state;
    if (state->may_exit)
        state->topics &= ~(1U << TOPIC_EXITS | 1U << TOPIC_CALLS);
    state->loop_count = 0;
    write_nested(state, false, team, 3);
    state->topics = outside.topics;
    state->loop_count = outside.loop_count;
    memcpy(state->loops, outside.loops, sizeof outside.loops);
}

static uint32_t visit_count(const generator *state)
{
    return state->scope.cells.is_fresh ? 1U << 2 * state->repeating : 1;
}

void allocate_cells(generator *state, uint32_t count, cell_use use)
{
    cells *own = &state->scope.cells;
    *own = (cells){.is_fresh = use == CELLS_FRESH && state->repeating, .count = count};
    uint32_t total = count * visit_count(state);
    own->is_shared = use == CELLS_IN_SHARED || (pick(state, 2) && state->shared_cells + total <= MAX_SHARED_CELLS);
    own->is_for_grid = use == CELLS_LASTING && !own->is_shared && pick(state, 2);
    own->uses_fences = pick(state, 2);
    own->scope = own->is_for_grid || !pick(state, 3) ? "gpu" : "cta";
    uint32_t *used = own->is_shared ? &state->shared_cells : &state->global_cells;
    own->first = *used;
    *used += own->is_shared ? total : total * state->program->grid;
}

const char *locate(generator *state, const char *address, const char *index)
{
    const cells *own = &state->scope.cells;
    emit(state, "mov.u32 t3, %s;", index);
    if (own->is_fresh)
        emit(state, "mad.lo.u32 t3, visit, %u, t3;", own->count);
    if (!own->is_shared && !own->is_for_grid && state->program->grid > 1)
        emit(state, "mov.u32 t2, %%ctaid.x; mad.lo.u32 t3, t2, %u, t3;", own->count * visit_count(state));
    if (own->is_shared)
        emit(state, "mov.u64 a1, cells; add.u64 a1, a1, %u;", own->first * CELL_BYTES);
    else
        emit(state, "add.u64 a1, <output|alias>, %zu;", state->program->result_bytes + (size_t)own->first * CELL_BYTES);
    emit(state, "<|||add.u32 t3, t3, $0;>mad.wide.u32 %s, t3, %d, a1;", address, CELL_BYTES);
    const char *space = own->is_shared ? ".shared" : ".global";
    if (pick(state, 4))
        return space;
    emit(state, "cvta%s.u64 %s, %s;", space, address, address);
    if (pick(state, 2))
        emit(state, "%s; setp.eq.u32 q1, $0, 0; selp.b64 %s, %s, a1, q1;",
             own->is_shared ? "cvta.global.u64 a1, output" : "cvta.shared.u64 a1, cells", address, address);
    return "";
}

void locate_polled(generator *state, const char *index)
{
    emit(state, ".reg .b64 polled; .reg .b32 seen;");
    state->scope.cells.polled_space = locate(state, "polled", index);
}

void write_tally(generator *state, const char *value)
{
    emit(state, "mad.lo.u32 t0, %s, %s, %u; red.global.add.u32 [output+%d], t0;", value, value,
         state->scope.cells.first + 1, TALLY_OFFSET);
}

void write_result(generator *state)
{
    emit(state, "mad.lo.u32 sum, sum, 33, got;<|mov.u32 $W, got;>");
}

void write_choice(generator *state, const char *name, uint32_t limit)
{
    static const char *const sources[] = {
        "mov.u32 t0, $w;",
        "shr.u32 t0, $w, <1|3|9>;",
        "add.u32 t0, <thread|lane>, <0|1|uniform>;",
        "selp.u32 t0, 1, 0, $p;",
        "mul.lo.u32 t0, $1, <1|3|16|20|32|37>; setp.<lt|ge>.u32 q0, <thread|lane>, t0; selp.u32 t0, 1, 0, q0;",
        "setp.<eq|ne>.u32 q0, <thread|lane>, <0|0|1|31>; selp.u32 t0, 1, 0, q0;",
        "<shr.u32 t0, thread, 5|shr.u32 t0, thread, 4|mov.u32 t0, %tid.y|mov.u32 t0, %tid.x; shr.u32 t0, t0, 4>;",
        "<mov.u32 t0, uniform|add.u32 t0, uniform, zero3|mad.lo.u32 t0, thread, one0, zero1>;",
    };
    emit(state, "%s", sources[pick(state, COUNT_OF(sources))]);
    emit(state, "rem.u32 %s, t0, %u;", name, limit);
}
