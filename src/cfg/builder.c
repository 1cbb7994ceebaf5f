#include "cfg/builder.h"

#define MERGE_OF (UINT32_C(1) << 31) /* The target `MERGE_OF | header` stands for the merge block of that header. */

cfg_builder cfg_builder_start(arena *memory, cfg_structure *structure)
{
    cfg_builder builder = {memory, structure, .cursor = CFG_NONE, .last_merge = CFG_NONE};
    builder.spare = cfg_builder_add(&builder);
    return builder;
}

uint32_t cfg_builder_add(cfg_builder *builder)
{
    uint32_t block = builder->structure->blocks.count;
    cfg_block empty = {.node = CFG_NONE, .merge = CFG_NONE, .continue_target = CFG_NONE, .loop_node = CFG_NONE};
    array_push(builder->memory, &builder->structure->blocks, empty);
    if (builder->cursor != CFG_NONE)
        builder->targets.items[builder->cursor] = block;
    cfg_builder_move(builder, builder->targets.count);
    array_push(builder->memory, &builder->first_edge, builder->targets.count);
    array_push(builder->memory, &builder->targets, CFG_NONE);
    return block;
}

uint32_t cfg_builder_take(cfg_builder *builder)
{
    uint32_t block = builder->spare;
    builder->spare = CFG_NONE;
    return block == CFG_NONE ? cfg_builder_add(builder) : block;
}

uint32_t cfg_builder_end(cfg_builder *builder, cfg_ending ending, uint32_t count)
{
    uint32_t first = --builder->targets.count;
    array_last(&builder->structure->blocks).ending = ending;
    for (uint32_t i = 0; i < count; i++)
        array_push(builder->memory, &builder->targets, CFG_NONE);
    cfg_builder_move(builder, CFG_NONE);
    return first;
}

void cfg_builder_move(cfg_builder *builder, uint32_t edge)
{
    builder->cursor = edge;
    builder->spare = CFG_NONE;
}

void cfg_builder_leave(cfg_builder *builder, uint32_t header)
{
    builder->targets.items[builder->cursor] = MERGE_OF | header;
    cfg_builder_move(builder, CFG_NONE);
}

void cfg_builder_merge(cfg_builder *builder, uint32_t header, bool reached)
{
    builder->spare = builder->last_merge = cfg_builder_add(builder);
    builder->structure->blocks.items[header].merge = builder->last_merge;
    if (!reached)
        cfg_builder_end(builder, CFG_END_UNREACHABLE, 0);
}

/* In compact form the last block serves as the continue target, unless it is the merge block of a construct in the
 * body: SPIR-V does not let one block be both. */
void cfg_builder_close_loop(cfg_builder *builder, uint32_t header, bool compact)
{
    uint32_t last = builder->structure->blocks.count - 1;
    if (!compact || last == builder->last_merge)
        last = cfg_builder_add(builder);
    builder->structure->blocks.items[header].continue_target = last;
    builder->targets.items[builder->cursor] = header;
    cfg_builder_move(builder, CFG_NONE);
}

void cfg_builder_finish(cfg_builder *builder)
{
    cfg_structure *structure = builder->structure;
    const cfg_block *blocks = structure->blocks.items;
    uint32_t edge_count = builder->targets.count;
    uint32_t *sources = arena_new_array(builder->memory, uint32_t, edge_count);
    array_push(builder->memory, &builder->first_edge, edge_count);
    cfg_graph graph = {structure->blocks.count, {builder->first_edge.items, builder->targets.items}};
    structure->is_loop_header = arena_new_array(builder->memory, bool, graph.count);
    for (uint32_t block = 0; block < graph.count; block++) {
        structure->is_loop_header[block] = blocks[block].continue_target != CFG_NONE;
        for (uint32_t edge = graph.successors.start[block]; edge < graph.successors.start[block + 1]; edge++) {
            uint32_t *target = &graph.successors.items[edge];
            if (*target & MERGE_OF)
                *target = blocks[*target & ~MERGE_OF].merge;
            sources[edge] = block;
        }
    }
    graph.predecessors = cfg_group(builder->memory, graph.count, graph.successors.items, edge_count);
    for (uint32_t i = 0; i < edge_count; i++)
        graph.predecessors.items[i] = sources[graph.predecessors.items[i]];
    structure->graph = graph;
    structure->dominators = cfg_find_dominators(builder->memory, &structure->graph, 0);
}
