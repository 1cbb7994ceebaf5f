/* usage: check-graphs small MAX_BLOCKS | random COUNT [FIRST_SEED] | device COUNT [FIRST_SEED]
 *
 * Structurizes graphs as SPIR-V and as IR, validates the results, and runs each thread against the graph itself. The
 * last form runs them on the first Vulkan device, from SPIR-V and from PTX. */
#include "graphs.h"
#include "interp/interp.h"
#include "ir/ssa.h"
#include "ir/structurize.h"
#include "ir/verify.h"
#include "program.h"
#include "spirv/module.h"
#include "spirv/validate.h"
#include "tests/harness/launch.h"
#include "tests/harness/random.h"

#include <ptx2spv/ptx2spv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    THREADS = 32,
    MAX_BLOCKS = 200,
    MAX_DEVICE_BLOCKS = 64, /* A driver takes seconds to compile the largest. */
    VULKAN_MINOR = 2
};

typedef struct run {
    ptx2spv_context *context;
    ptx2spv_device *device; /* Or NULL. */
    uint32_t checked;
    uint32_t on_device;
    uint32_t failed;
    /* The graph in hand. */
    arena *memory;
    const cfg_graph *graph;
    ptx2spv_binary *structured;
    uint32_t seeds[THREADS];
    outcome expected[THREADS];
} run;

static void require(const run *state, bool holds, const char *otherwise)
{
    if (!holds)
        context_fail(state->context, PTX2SPV_ERROR_INTERNAL, NO_LOCATION, "%s", otherwise);
}

static void require_ok(const run *state, ptx2spv_status status)
{
    if (status != PTX2SPV_OK)
        context_rethrow(state->context);
}

static void require_words(const run *state, const uint32_t *words, const char *otherwise)
{
    for (uint32_t i = 0; i < THREADS; i++)
        require(state, words[i] == state->expected[i].word, otherwise);
}

/* Each node stores once, so the stores count the copies of nodes. */
static uint32_t count_stores(const uint32_t *words, size_t count)
{
    uint32_t stores = 0;
    for (size_t at = SPIRV_HEADER_WORDS; at < count; at += words[at] >> SpvWordCountShift)
        stores += (words[at] & SpvOpCodeMask) == SpvOpStore;
    return stores;
}

static void check_left_alone(const run *state, const uint32_t *words, size_t count)
{
    ptx2spv_binary *again;
    require_ok(state, ptx2spv_structurize(state->context, words, count * sizeof *words, PTX2SPV_STRUCTURIZE_NO_VALIDATE,
                                          0, &again));
    bool is_same =
        ptx2spv_binary_word_count(again) == count && !memcmp(ptx2spv_binary_words(again), words, count * sizeof *words);
    ptx2spv_binary_destroy(again);
    require(state, is_same, "structurizing the result changes it");
}

static void check_spirv(run *state, const program *subject)
{
    u32_array input = write_spirv(subject);
    size_t size = input.count * sizeof *input.items;
    require_ok(state, ptx2spv_structurize(state->context, input.items, size, PTX2SPV_STRUCTURIZE_NO_VALIDATE, 0,
                                          &state->structured));
    const uint32_t *words = ptx2spv_binary_words(state->structured);
    size_t count = ptx2spv_binary_word_count(state->structured);
    spirv_validate(state->context, words, count, VULKAN_MINOR);
    bool is_unchanged = count == input.count && !memcmp(words, input.items, size);
    require(state, is_unchanged || count_stores(words, count) == subject->dominators.count,
            "a block is lost or copied");
    check_left_alone(state, words, count);
    outcome outcomes[THREADS];
    run_spirv(subject, words, count, state->seeds, THREADS, outcomes);
    for (uint32_t i = 0; i < THREADS; i++)
        require(state,
                outcomes[i].word == state->expected[i].word && outcomes[i].finished == state->expected[i].finished,
                "the structured SPIR-V behaves differently");
}

/* Gives each thread that does not finish the seed of one that does. False if there is none. */
static bool keep_finishing_threads(run *state)
{
    uint32_t model = 0;
    while (model < THREADS && !state->expected[model].finished)
        model++;
    for (uint32_t i = 0; model < THREADS && i < THREADS; i++) {
        if (!state->expected[i].finished) {
            state->seeds[i] = state->seeds[model];
            state->expected[i] = state->expected[model];
        }
    }
    return model < THREADS;
}

static void check_on_interpreter(const run *state, const ir_module *module)
{
    interp_memory *global = interp_memory_create(state->memory);
    uint64_t address = interp_allocate(global, sizeof state->seeds);
    uint32_t *words =
        memcpy(interp_host_bytes(global, address, sizeof state->seeds), state->seeds, sizeof state->seeds);
    interp_run(global,
               &(interp_launch){module, {1, 1, 1}, {THREADS, 1, 1}, .parameters = &address, .subgroup_size = THREADS});
    require_words(state, words, "the structured IR behaves differently");
}

/* Destroys the module. */
static void check_on_device(const run *state, ptx2spv_module *module, const char *otherwise)
{
    uint32_t words[THREADS];
    const ptx2spv_shape shape = {{1, 1, 1}, {THREADS, 1, 1}};
    ptx2spv_status status =
        run_kernel(state->device, module, NULL, &shape, &(host_buffer){state->seeds, words, sizeof words}, 1);
    ptx2spv_module_destroy(module);
    require_ok(state, status);
    require_words(state, words, otherwise);
}

static void check_both_on_device(run *state, const text *ptx)
{
    ptx2spv_module *module;
    const shader code = {ptx2spv_binary_words(state->structured),
                         ptx2spv_binary_word_count(state->structured) * sizeof(uint32_t),
                         &(shader_parameter){0, sizeof(ptx2spv_address)}, 1};
    require_ok(state, load_shader(state->device, &code, &module));
    check_on_device(state, module, "the structured SPIR-V behaves differently on the device");
    ptx2spv_program *translated;
    require_ok(state, create_program(state->context, "graph.ptx", text_string(ptx), &translated));
    require_ok(state, ptx2spv_module_load(state->device, translated, NULL, &module));
    check_on_device(state, module, "the translated PTX behaves differently on the device");
    ptx2spv_program_destroy(translated);
    state->on_device++;
}

static void check_graph(void *data)
{
    run *state = data;
    program subject = build_program(state->memory, state->graph);
    uint64_t seed = cfg_edge_count(state->graph);
    for (uint32_t i = 0; i < THREADS; i++) {
        state->seeds[i] = random_below(&seed, UINT32_MAX);
        state->expected[i] = run_graph(&subject, state->seeds[i]);
    }
    text ptx = {state->memory};
    if (state->device)
        write_ptx(&subject, &ptx);
    ir_promote_variables(subject.function);
    check_spirv(state, &subject);
    ir_structurize(subject.function, CFG_SPIRV_MAX_DEPTH);
    ir_verify(subject.function->module, "structurizing");
    if (!keep_finishing_threads(state))
        return;
    check_on_interpreter(state, subject.function->module);
    if (state->device)
        check_both_on_device(state, &ptx);
}

static void check(void *user, const cfg_graph *graph)
{
    run *state = user;
    state->graph = graph;
    state->structured = NULL;
    state->memory = arena_create(state->context);
    state->checked++;
    if (context_try(state->context, check_graph, state) != PTX2SPV_OK) {
        state->failed++;
        printf("%sin the graph", ptx2spv_context_error(state->context));
        for (uint32_t node = 0; node < graph->count; node++) {
            cfg_for_each (&graph->successors, node, successor)
                printf(" %u>%u", node, *successor);
        }
        printf("\n");
    }
    ptx2spv_binary_destroy(state->structured);
    arena_destroy(state->memory);
}

/* The seed decides the family and the size too. Every sixteenth graph is from any family, the others from a random one.
 */
static void check_seed(run *state, uint32_t seed)
{
    uint64_t choices = seed;
    random_below(&choices, 1);
    graph_family family = random_below(&choices, seed % 16 ? RANDOM_FAMILIES : FAMILY_COUNT);
    uint32_t limit = 1 + random_below(&choices, (state->device ? MAX_DEVICE_BLOCKS : MAX_BLOCKS) - 1);
    uint32_t size = 2 + random_below(&choices, limit);
    arena *memory = arena_create(state->context);
    cfg_graph graph = generate_graph(memory, family, size, seed);
    uint32_t failed = state->failed;
    check(state, &graph);
    if (state->failed != failed)
        printf("which is %s, from seed %u\n", family_names[family], seed);
    arena_destroy(memory);
}

int main(int argc, char **argv)
{
    const char *mode = argc == 3 || argc == 4 ? argv[1] : "";
    if (strcmp(mode, "small") != 0 && strcmp(mode, "random") != 0 && strcmp(mode, "device") != 0) {
        fputs("usage: check-graphs small MAX_BLOCKS | random COUNT [FIRST_SEED] | device COUNT [FIRST_SEED]\n", stderr);
        return 2;
    }
    uint32_t count = (uint32_t)strtoul(argv[2], NULL, 10);
    uint32_t seed = argc == 4 ? (uint32_t)strtoul(argv[3], NULL, 10) : 0;
    run state = {ptx2spv_context_create()};
    if (strcmp(mode, "device") == 0 && open_named_device(state.context, "vulkan", 0, &state.device)) {
        fputs(ptx2spv_context_error(state.context), stderr);
        state.failed++;
    } else if (strcmp(mode, "small") == 0) {
        for_each_small_graph(state.context->arena, count, check, &state);
    } else {
        while (state.failed + (state.device ? state.on_device : state.checked - state.failed) < count)
            check_seed(&state, seed++);
    }
    printf("%u graphs checked, %u of them on a device too; %u failed\n", state.checked, state.on_device, state.failed);
    ptx2spv_device_destroy(state.device);
    ptx2spv_context_destroy(state.context);
    return state.failed || !state.checked;
}
