/* The kinds of statement, and the kernel and functions around them. */
#include "generator.h"

#include <string.h>

enum {
    KERNEL_STATEMENTS = 50,
    FUNCTION_STATEMENTS = 10,
    MAX_FUNCTIONS = 2
};

typedef enum statement_flag {
    REPEATS = 1, /* It writes no label, so it can be written again. */
    NESTS = 2,
    IN_KERNEL = 4,
    CONVERGED = 8,
    IN_LOOP = 16,
    CALLS = 32,
    IN_TEAM = 64
} statement_flag;

static statement_writer write_again;

static const struct statement_kind {
    statement_writer *write;
    topic topic;
    uint32_t weight;
    unsigned flags;
} kinds[] = {
    {write_integer, TOPIC_ARITHMETIC, 20, REPEATS},
    {write_comparison, TOPIC_ARITHMETIC, 5, REPEATS},
    {write_checksum, TOPIC_ARITHMETIC, 4},
    {write_again, TOPIC_ARITHMETIC, 8},
    {write_float, TOPIC_FLOATS, 10, REPEATS},
    {write_if, TOPIC_BRANCHES, 7, NESTS},
    {write_switch, TOPIC_BRANCHES, 1, NESTS},
    {write_loop, TOPIC_LOOPS, 3, NESTS},
    {write_uniform_loop, TOPIC_LOOPS, 2, NESTS | CONVERGED},
    {write_loop_exit, TOPIC_LOOPS, 5, IN_LOOP},
    {write_tangle, TOPIC_GOTOS, 2, NESTS},
    {write_exit, TOPIC_EXITS, 1},
    {write_load, TOPIC_MEMORY, 12, REPEATS},
    {write_store, TOPIC_MEMORY, 12, REPEATS},
    {write_table_load, TOPIC_MEMORY, 2, REPEATS},
    {write_pointer_change, TOPIC_POINTERS, 7, REPEATS},
    {write_own_atomic, TOPIC_ATOMICS, 2, REPEATS | IN_KERNEL},
    {write_counter, TOPIC_ATOMICS, 2, REPEATS | IN_KERNEL},
    {write_exchange, TOPIC_BARRIERS, 5, CONVERGED},
    {write_barrier_count, TOPIC_BARRIERS, 1, CONVERGED},
    {write_vote, TOPIC_WARPS, 8, IN_TEAM},
    {write_shuffle, TOPIC_WARPS, 5, IN_TEAM},
    {write_team_if, TOPIC_WARPS, 6, IN_TEAM | NESTS},
    {write_team_loop, TOPIC_WARPS, 3, IN_TEAM | NESTS},
    {write_warp_loop, TOPIC_WARPS, 3, IN_TEAM | NESTS},
    {write_meeting, TOPIC_MEETINGS, 2, IN_TEAM | NESTS},
    {write_call, TOPIC_CALLS, 4, CALLS},
};

/* An earlier statement with the same sources, which may or may not still hold the same values. */
static void write_again(generator *state)
{
    if (!state->remembered_count)
        return;
    uint32_t count = state->remembered_count < MAX_REMEMBERED ? state->remembered_count : MAX_REMEMBERED;
    remembered_statement earlier = state->remembered[pick(state, count)];
    uint64_t seed = state->seed;
    state->seed = earlier.seed;
    earlier.write(state);
    state->seed = seed;
}

static uint32_t weight_here(const generator *state, const struct statement_kind *kind)
{
    bool has_callee = state->function_count || (!state->in_kernel && has_topic(state, TOPIC_RECURSION));
    unsigned allowed = REPEATS | (state->depth < MAX_DEPTH ? NESTS : 0) | (state->in_kernel ? IN_KERNEL : 0) |
                       (state->is_converged ? CONVERGED : 0) | (*state->team ? IN_TEAM : 0) |
                       (state->loop_count ? IN_LOOP : 0) | (has_callee && state->depth < MAX_DEPTH - 1 ? CALLS : 0);
    return has_topic(state, kind->topic) && !(kind->flags & ~allowed) ? kind->weight : 0;
}

void write_statements(generator *state, uint32_t count)
{
    for (; count && state->budget > 0; count--) {
        state->budget--;
        uint32_t total = 0;
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            total += weight_here(state, &kinds[i]);
        const struct statement_kind *kind = kinds;
        for (uint32_t choice = pick(state, total); choice >= weight_here(state, kind); kind++)
            choice -= weight_here(state, kind);
        if (kind->flags & REPEATS)
            state->remembered[state->remembered_count++ % MAX_REMEMBERED] =
                (remembered_statement){kind->write, state->seed};
        kind->write(state);
    }
}

static void open_body(generator *state)
{
    text_printf(&state->out, "{\n.reg .b32 t<4>, first, second, sum, fuel;\n.reg .b64 a<2>;\n.reg .pred q<2>;\n"
                             ".reg .f32 x<1>;\nmov.u32 sum, 0;\n");
}

static void write_body(generator *state, uint32_t most)
{
    write_memory_setup(state);
    state->remembered_count = 0;
    state->budget = (int)(most / 4 + pick(state, most));
    write_statements(state, UINT32_MAX);
    emit(state, "finish:\n");
    write_register_checksum(state);
    write_memory_checksum(state);
}

static void write_function(generator *state)
{
    emit(state, ".func (.param .b32 result) function%u(.param .align 8 .b8 given[16], .param .b64 pointer)\n",
         state->function_count);
    open_body(state);
    emit(state, "ld.param.v2.b32 {first, fuel}, [given]; ld.param.b32 second, [given+<8|12>];");
    write_registers(state);
    write_body(state, FUNCTION_STATEMENTS);
    emit(state, "st.param.b32 [result], sum; ret;}\n");
    state->function_count++;
}

/* `thread` is %tid.x, and `uniform` is the same throughout a block. */
static void write_kernel(generator *state)
{
    state->in_kernel = state->is_converged = true;
    memcpy(state->team, "-1", sizeof "-1");
    emit(state, ".entry random(.param .u64 in, .param .u64 out)\n");
    open_body(state);
    emit(state, ".shared .align 16 .b8 slices[%u]; .shared .u32 mailboxes[%u]; .shared .u32 counters[%d];",
         state->block * REGION_BYTES, state->block, COUNTER_BYTES / 4);
    emit(state, ".reg .b32 thread, uniform; .reg .b64 input, output, own_shared, own_global; mov.u32 fuel, 2; "
                "ld.param.u64 input, [in]; ld.param.u64 output, [out]; mov.u32 thread, %%tid.x; "
                "mov.u32 t0, %%ctaid.x; ld.global.u32 uniform, [input]; add.u32 uniform, uniform, t0;");
    emit(state,
         "mad.lo.u32 t0, t0, %u, thread; mad.wide.u32 a0, t0, 4, input; ld.global.u32 first, [a0]; "
         "ld.global.u32 second, [a0+4]; mad.wide.u32 a0, t0, %d, output; add.u64 own_global, a0, %d; "
         "mov.u64 a0, slices; mad.wide.u32 own_shared, thread, %d, a0;",
         state->block, THREAD_OUT_BYTES, COUNTER_BYTES, REGION_BYTES);
    if (has_topic(state, TOPIC_BARRIERS))
        emit(state, "mov.u32 t1, mailboxes; mad.lo.u32 t0, thread, 4, t1; st.shared.u32 [t0], first; "
                    "setp.eq.u32 q0, thread, 0; @q0 st.shared.u32 [counters], 0; @q0 st.shared.u32 [counters+4], 0; "
                    "bar.sync 0;");
    write_registers(state);
    write_body(state, KERNEL_STATEMENTS);
    emit(state, "st.global.u32 [own_global+%d], sum; ret;}\n", THREAD_OUT_BYTES - 4);
}

random_program generate_program(arena *memory, uint64_t seed, uint32_t topics)
{
    static const uint32_t blocks[] = {3, 4, 8, 8, 8, 13, 16, 32, 40, 64};
    generator state = {.out = {.memory = memory}, .seed = seed * UINT64_C(0x9e3779b97f4a7c15)};
    state.destination_seed = ~state.seed;
    state.topics = (pick(&state, UINT32_MAX) & topics) | 1U << TOPIC_ARITHMETIC;
    state.topics |= pick(&state, 2) ? pick(&state, UINT32_MAX) & topics : 0;
    state.block = blocks[pick(&state, COUNT_OF(blocks))];
    random_program program = {.block = state.block, .grid = state.block < 32 && !pick(&state, 4) ? 2 : 1};
    for (size_t i = 0; i < COUNT_OF(program.in); i++)
        program.in[i] = pick(&state, UINT32_MAX);

    emit(&state, ".version 8.0\n.target sm_89\n.address_size 64\n.const .u32 table[4] = {7, 0x80000081, 0, 12345};");
    for (uint32_t count = has_topic(&state, TOPIC_CALLS) ? 1 + pick(&state, MAX_FUNCTIONS) : 0; count; count--)
        write_function(&state);
    write_kernel(&state);
    program.ptx = text_string(&state.out);
    return program;
}
