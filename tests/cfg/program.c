#include "program.h"

#include "ir/builder.h"

#define HASH_MULTIPLIER UINT32_C(0x9e3779b1)

enum {
    REGISTERS = 4,
    HASH = REGISTERS, /* The variable after them. */
    CHOICE_SHIFT = 16,
    STEPS_PER_NODE = 4
};

/* A node computes register[sum] = register[a] + hash, and copies register[b] to register[a]. */
typedef struct recipe {
    uint32_t sum, a, b;
} recipe;

static recipe recipe_of(uint32_t node)
{
    uint32_t bits = node * HASH_MULTIPLIER >> CHOICE_SHIFT;
    return (recipe){bits % REGISTERS, bits / REGISTERS % REGISTERS, bits / REGISTERS / REGISTERS % REGISTERS};
}

uint32_t distant_dominator(const program *subject, uint32_t node)
{
    return cfg_is_reachable(&subject->dominators, node) ? subject->dominators.jump[node] : node;
}

outcome run_graph(const program *subject, uint32_t seed)
{
    const cfg_lists *successors = &subject->graph->successors;
    arena *scratch = arena_create_child(subject->memory);
    uint32_t *sums = arena_new_array(scratch, uint32_t, subject->graph->count);
    uint32_t registers[REGISTERS] = {0, 1, 2, 3};
    outcome result = {seed, false};
    for (uint32_t step = 0, node = 0; step < subject->max_steps && !result.finished; step++) {
        recipe how = recipe_of(node);
        sums[node] = registers[how.a] + result.word;
        registers[how.a] = registers[how.b];
        registers[how.sum] = sums[node];
        result.word = (sums[node] + node + (result.word >> CHOICE_SHIFT) + sums[distant_dominator(subject, node)]) *
                      HASH_MULTIPLIER;
        result.finished = !cfg_length(successors, node);
        if (!result.finished)
            node = cfg_list(successors, node)[(result.word >> CHOICE_SHIFT) % cfg_length(successors, node)];
    }
    arena_destroy(scratch);
    return result;
}

static void build_terminator(ir_builder *builder, const cfg_lists *successors, ir_value hash)
{
    const uint32_t *targets = cfg_list(successors, builder->block);
    uint32_t count = cfg_length(successors, builder->block);
    if (count == 0) {
        ir_build(builder, IR_RETURN, IR_VOID, IR_PLAIN, NULL, 0);
    } else if (count == 1) {
        ir_build_jump(builder, targets[0]);
    } else {
        ir_value high = ir_build_with_constant(builder, IR_USHR, hash, CHOICE_SHIFT);
        ir_value choice = ir_build_with_constant(builder, IR_UREM, high, count);
        if (count == 2)
            ir_build_branch(builder, ir_build_compare_constant(builder, IR_EQUAL, choice, 0), targets[0], targets[1]);
        else
            ir_build_switch(builder, choice, targets, count);
    }
}

static void build_node(const program *subject, uint32_t node, ir_value address, ir_value *sums)
{
    ir_builder builder = ir_builder_at_end(subject->function, node, NO_LOCATION);
    recipe how = recipe_of(node);
    ir_value hash = ir_build_get(&builder, HASH);
    sums[node] = ir_build_binary(&builder, IR_ADD, ir_build_get(&builder, how.a), hash);
    ir_build_set(&builder, how.a, ir_build_get(&builder, how.b));
    ir_build_set(&builder, how.sum, sums[node]);
    ir_value mixed = ir_build_with_constant(&builder, IR_ADD, sums[node], node);
    mixed = ir_build_binary(&builder, IR_ADD, mixed, ir_build_with_constant(&builder, IR_USHR, hash, CHOICE_SHIFT));
    mixed = ir_build_binary(&builder, IR_ADD, mixed, sums[distant_dominator(subject, node)]);
    hash = ir_build_with_constant(&builder, IR_MUL, mixed, HASH_MULTIPLIER);
    ir_build_set(&builder, HASH, hash);
    ir_build_store(&builder, (ir_mode){.space = IR_SPACE_GLOBAL}, address, hash);
    build_terminator(&builder, &subject->graph->successors, hash);
}

static ir_value build_address(ir_builder *builder)
{
    ir_value thread = ir_build_resize(builder, IR_I64, ir_build_special(builder, IR_SPECIAL_THREAD_ID, 0), false);
    ir_value offset = ir_build_with_constant(builder, IR_MUL, thread, sizeof(uint32_t));
    ir_value first = ir_constant(builder->function, IR_I32, 0);
    return ir_build_binary(builder, IR_ADD, offset,
                           ir_build_load(builder, IR_I64, (ir_mode){.space = IR_SPACE_PARAM}, first));
}

program build_program(arena *memory, const cfg_graph *graph)
{
    ir_module *module = ir_module_create(memory);
    module->parameter_bytes = sizeof(uint64_t);
    program subject = {memory, graph, cfg_find_dominators(memory, graph, 0), STEPS_PER_NODE * graph->count,
                       ir_add_function(module, "walk")};
    for (uint32_t node = 0; node < graph->count; node++)
        ir_add_block(subject.function, NULL);
    ir_builder builder = ir_builder_at_end(subject.function, IR_ENTRY_BLOCK, NO_LOCATION);
    ir_value address = build_address(&builder);
    subject.seed = ir_build_load(&builder, IR_I32, (ir_mode){.space = IR_SPACE_GLOBAL}, address);
    for (uint32_t i = 0; i <= HASH; i++) {
        ir_add_variable(subject.function, IR_I32, NULL);
        ir_build_set(&builder, i, i == HASH ? subject.seed : ir_constant(subject.function, IR_I32, i));
    }
    ir_value *sums = arena_new_array(memory, ir_value, graph->count);
    for (uint32_t rank = 0; rank < subject.dominators.count; rank++)
        build_node(&subject, subject.dominators.order[rank], address, sums);
    for (uint32_t node = 0; node < graph->count; node++) {
        if (!cfg_is_reachable(&subject.dominators, node))
            build_node(&subject, node, address, sums);
    }
    return subject;
}
