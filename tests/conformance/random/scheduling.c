/* The kernel of a scheduling program, its parts, and their frames. */
#include "scheduling.h"

#include <string.h>

enum {
    PARTING_TOPICS = (SUBJECTS & ~(1 << TOPIC_IN_STEP)) | 1 << TOPIC_MASKS | 1 << TOPIC_MEETINGS | 1 << TOPIC_EXITS,
    PART_STATEMENTS = 4
};

/* The last parameter, and the end of the input. */
static const uint32_t numbers[] = {0, 1, 0, 1};

/* `same` returns its argument, from the depth that it is told. */
static const char helpers[] =
    ".func (.reg .b32 seen) peek(.reg .b64 address)\n{\nld.acquire.gpu.u32 seen, [address]; ret;}\n"
    ".func (.reg .b32 result) copy(.reg .b32 value)\n{\nmov.u32 result, value; ret;}\n"
    ".func (.reg .b32 result) same(.reg .b32 value, .reg .b32 depth)\n{\n.reg .pred last; .reg .b32 less; "
    "mov.u32 result, value; setp.eq.u32 last, depth, 0; @last ret; sub.u32 less, depth, 1; "
    "call (result), same, (value, less); ret;}\n";

static uint32_t pick_subject(generator *state, uint32_t topics)
{
    for (;;) {
        uint32_t subject = FIRST_SUBJECT + pick(state, TOPIC_COUNT - FIRST_SUBJECT + 2);
        uint32_t bit = 1U << (subject < TOPIC_COUNT ? subject : TOPIC_PLACES);
        if (topics & bit || !(topics & SUBJECTS))
            return topics & bit;
    }
}

void plan_scheduling_program(generator *state, random_program *program, uint32_t topics)
{
    static const uint32_t shapes[][2] = {{2, 1},  {5, 1},  {16, 1}, {32, 1}, {32, 1}, {32, 1}, {33, 1},
                                         {40, 1}, {64, 1}, {64, 1}, {64, 1}, {70, 1}, {96, 1}, {4, 2},
                                         {16, 2}, {8, 5},  {32, 2}, {16, 4}, {24, 3}, {1, 36}};
    state->topics = 1U << TOPIC_ARITHMETIC;
    for (topic each = 0; each < (topic)FIRST_SUBJECT; each++) {
        bool is_common = each == TOPIC_BRANCHES || each == TOPIC_LOOPS;
        bool is_rare = each == TOPIC_FLOATS || each == TOPIC_MEETINGS || each == TOPIC_CALLS;
        state->topics |= (uint32_t)!pick(state, is_common ? 2 : is_rare ? 12 : 4) << each & topics;
    }
    state->topics |= pick_subject(state, topics);
    while (!pick(state, 3))
        state->topics |= pick_subject(state, topics);
    state->may_exit = has_topic(state, TOPIC_EXITS);
    state->may_part = state->topics & PARTING_TOPICS;
    const uint32_t *shape = shapes[pick(state, COUNT_OF(shapes))];
    program->block = shape[0] * shape[1];
    program->rows = shape[1];
    program->grid = pick(state, 8) ? 1 : 2;
    program->numbers = numbers;
    program->number_count = COUNT_OF(numbers);
}

void write_thread_index(generator *state)
{
    emit(state, "mov.u32 thread, %%tid.x;");
    if (state->program->rows > 1 || (state->has_frame && !pick(state, 8)))
        emit(state, "mov.u32 t0, %%tid.y; mov.u32 t1, %%ntid.x; mad.lo.u32 thread, t0, t1, thread;");
}

/* What a frame does not get from its caller. */
static void complete_frame(generator *state)
{
    emit(state, ".local .align 4 .b8 detour[8]; .reg .b32 lane, zero2, one2, zero3, one3; "
                "<mov.u32 lane, %%laneid|and.b32 lane, thread, 31>;");
    emit(state,
         "add.u64 a0, input, %zu; ld.global.v2.u32 {zero2, one2}, [a0]; and.b32 t0, thread, 1; "
         "mad.wide.u32 a0, t0, 8, a0; ld.global.v2.u32 {zero3, one3}, [a0];",
         INPUT_BYTES - sizeof numbers);
    write_registers(state);
}

static void append(generator *state, const text *piece)
{
    text_append(&state->out, piece->bytes.items, piece->bytes.count);
}

text begin_callee(generator *state)
{
    text caller = state->out;
    state->out = (text){.memory = caller.memory};
    return caller;
}

void end_callee(generator *state, text caller)
{
    text_append(&state->callees, state->out.bytes.items, state->out.bytes.count);
    state->out = caller;
}

/* The body is written first, since what comes before it depends on the cells that it takes. */
void write_scheduling_kernel(generator *state, random_program *program)
{
    static const uint32_t quotas[] = {1, 1, 1, 1, 1, 2, 2, 2, 3, 5};
    static const uint32_t lengths[] = {2, 6, 6, 12, 12, 24};
    memcpy(program->in + COUNT_OF(program->in) - COUNT_OF(numbers), numbers, sizeof numbers);
    state->has_frame = true;
    state->quota = quotas[pick(state, COUNT_OF(quotas))];
    text head = state->out;
    state->out = state->callees = (text){.memory = head.memory};
    write_body(state, lengths[pick(state, COUNT_OF(lengths))]);
    text body = state->out;
    state->out = head;

    uint32_t rows = (state->shared_cells + state->block - 1) / state->block;
    emit(state, ".shared .align 16 .b8 cells[%u];%s", (rows ? rows * state->block : 1) * CELL_BYTES, helpers);
    append(state, &state->callees);
    emit(state,
         ".entry random(.param .u64 in, .param .u64 out, .param .u64 out_again, .param .align 4 .b8 numbers[16])\n");
    if (!pick(state, 6))
        emit(state, ".<reqntid|maxntid> %u, %u\n", program->block / program->rows, program->rows);
    open_kernel(state);
    emit(state, ".reg .b32 zero0, one0, zero1, one1, visit; .reg .b64 alias; ld.param.u64 alias, [out_again]; "
                "ld.param.u32 zero0, [numbers]; ld.param.u32 one0, [numbers+4]; ld.param.u32 zero1, [numbers+8]; "
                "ld.param.u32 one1, [numbers+12]; mov.u32 visit, 0;");
    if (rows) {
        emit(state, "mov.u32 t0, cells; mad.lo.u32 t0, thread, %d, t0; mov.u32 t1, 0;", CELL_BYTES);
        for (uint32_t row = 0; row < rows; row++)
            emit(state, "st.shared.v4.u32 [t0+%u], {t1, t1, t1, t1};", row * state->block * CELL_BYTES);
        emit(state, "bar.sync 0;");
    }
    complete_frame(state);
    append(state, &body);
    program->out_bytes += (size_t)state->global_cells * CELL_BYTES;
}

#define FRAME_ARGUMENTS "uniform, visit, zero0, one0, zero1, one1, input, output, alias"

static void write_part_body(generator *state, bool recurs)
{
    emit(state, ".func (.reg .b32 result) part~(.reg .b32 value, .reg .b32 team, .reg .b32 depth, "
                ".param .b64 pointer, .reg .b32 uniform, .reg .b32 visit, .reg .b32 zero0, .reg .b32 one0, "
                ".reg .b32 zero1, .reg .b32 one1, .reg .b64 input, .reg .b64 output, .reg .b64 alias)\n");
    open_body(state);
    if (recurs)
        emit(state, "setp.eq.u32 q0, depth, 0; @q0 bra deepest~; {\n.param .b64 address; ld.param.u64 a0, [pointer]; "
                    "st.param.b64 [address], a0; sub.u32 t0, depth, 1; "
                    "call (result), part~, (value, team, t0, address, " FRAME_ARGUMENTS ");}\nret;deepest~:\n");
    emit(state, ".reg .b32 thread; mov.u32 first, value; mov.u32 second, 12345; mov.u32 fuel, 1;");
    write_thread_index(state);
    complete_frame(state);
    write_body(state, PART_STATEMENTS);
    emit(state, "mov.u32 result, sum; ret;}\n");
}

/* Statements in a function of their own. One that recurs cannot be inlined, and its threads may run it at different
 * depths. */
void write_part(generator *state)
{
    scope outer = open_scope(state);
    bool recurs = !pick(state, 3);
    bool depths_differ = recurs && pick(state, 2);
    if (depths_differ)
        write_choice(state, "t1", 2);
    else
        emit(state, "mov.u32 t1, $1;");
    emit(state, ".param .b64 address; st.param.b64 [address], $g; call ($W), part~, ($w, %s, t1, address, %s);",
         *state->team ? state->team : "0", FRAME_ARGUMENTS);

    generator caller = *state;
    begin_callee(state);
    state->in_kernel = false;
    state->loop_count = 0;
    state->depth++;
    state->is_converged &= !depths_differ;
    if (depths_differ)
        state->topics &= ~(1U << TOPIC_IN_STEP);
    if (*state->team && !(has_whole_warp(state) && (state->is_converged || pick(state, 2))))
        memcpy(state->team, "team", sizeof "team");
    write_part_body(state, recurs);
    end_callee(state, caller.out);
    state->in_kernel = caller.in_kernel;
    state->loop_count = caller.loop_count;
    state->depth = caller.depth;
    state->is_converged = caller.is_converged;
    state->topics = caller.topics;
    state->budget = caller.budget;
    state->remembered_count = 0;
    memcpy(state->loops, caller.loops, sizeof caller.loops);
    memcpy(state->team, caller.team, sizeof caller.team);
    close_scope(state, outer);
}

void begin_visits(generator *state)
{
    state->repeating++;
    if (state->has_frame)
        emit(state, "shl.b32 visit, visit, 2;");
}

void next_visit(generator *state)
{
    if (state->has_frame)
        emit(state, "add.u32 visit, visit, 1;");
}

void end_visits(generator *state)
{
    state->repeating--;
    if (state->has_frame)
        emit(state, "shr.u32 visit, visit, 2;");
}

void write_leave(generator *state, const char *predicate)
{
    state->has_exits = true;
    if (!state->in_kernel)
        emit(state, "@%s exit;", predicate);
    else if (pick(state, 2))
        emit(state, "@%s bra finish;", predicate);
    else
        emit(state, "@%s st.global.u32 [own_global+%d], sum; @%s <ret|exit>;", predicate, THREAD_OUT_BYTES - 4,
             predicate);
}

void write_bounds_exit(generator *state)
{
    emit(state, "mul.lo.u32 t0, $1, %u; setp.<ge|ge|eq>.u32 q0, <thread|thread|lane>, t0;",
         1 + pick(state, state->block));
    write_leave(state, "q0");
}
