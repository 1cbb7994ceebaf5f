#include "cfg/outline.h"

#define MERGE_OF (UINT32_C(1) << 31) /* In a target, beside the number of a header. */

cfg_outline cfg_outline_start(arena *memory, cfg_structure *structure)
{
    cfg_outline outline = {memory, structure, .cursor = CFG_NONE, .last_merge = CFG_NONE};
    outline.spare = cfg_outline_add(&outline);
    return outline;
}

uint32_t cfg_outline_add(cfg_outline *outline)
{
    uint32_t block = outline->structure->blocks.count;
    cfg_block empty = {.node = CFG_NONE, .merge = CFG_NONE, .continue_target = CFG_NONE, .loop_node = CFG_NONE};
    array_push(outline->memory, &outline->structure->blocks, empty);
    if (outline->cursor != CFG_NONE)
        outline->targets.items[outline->cursor] = block;
    cfg_outline_move(outline, outline->targets.count);
    array_push(outline->memory, &outline->first_edge, outline->targets.count);
    array_push(outline->memory, &outline->targets, CFG_NONE);
    return block;
}

uint32_t cfg_outline_take(cfg_outline *outline)
{
    uint32_t block = outline->spare;
    outline->spare = CFG_NONE;
    return block == CFG_NONE ? cfg_outline_add(outline) : block;
}

uint32_t cfg_outline_end(cfg_outline *outline, cfg_ending ending, uint32_t count)
{
    uint32_t first = --outline->targets.count;
    array_last(&outline->structure->blocks).ending = ending;
    for (uint32_t i = 0; i < count; i++)
        array_push(outline->memory, &outline->targets, CFG_NONE);
    cfg_outline_move(outline, CFG_NONE);
    return first;
}

void cfg_outline_move(cfg_outline *outline, uint32_t edge)
{
    outline->cursor = edge;
    outline->spare = CFG_NONE;
}

void cfg_outline_leave(cfg_outline *outline, uint32_t header)
{
    outline->targets.items[outline->cursor] = MERGE_OF | header;
    cfg_outline_move(outline, CFG_NONE);
}

void cfg_outline_merge(cfg_outline *outline, uint32_t header, bool reached)
{
    outline->spare = outline->last_merge = cfg_outline_add(outline);
    outline->structure->blocks.items[header].merge = outline->last_merge;
    if (!reached)
        cfg_outline_end(outline, CFG_END_UNREACHABLE, 0);
}

/* The merge block of a construct in the body cannot be the continue target too. */
void cfg_outline_repeat(cfg_outline *outline, uint32_t header, bool compact)
{
    uint32_t last = outline->structure->blocks.count - 1;
    if (!compact || last == outline->last_merge)
        last = cfg_outline_add(outline);
    outline->structure->blocks.items[header].continue_target = last;
    outline->targets.items[outline->cursor] = header;
    cfg_outline_move(outline, CFG_NONE);
}

void cfg_outline_finish(cfg_outline *outline)
{
    cfg_structure *structure = outline->structure;
    const cfg_block *blocks = structure->blocks.items;
    uint32_t edge_count = outline->targets.count;
    uint32_t *sources = arena_new_array(outline->memory, uint32_t, edge_count);
    array_push(outline->memory, &outline->first_edge, edge_count);
    cfg_graph graph = {structure->blocks.count, {outline->first_edge.items, outline->targets.items}};
    structure->is_loop_header = arena_new_array(outline->memory, bool, graph.count);
    for (uint32_t block = 0; block < graph.count; block++) {
        structure->is_loop_header[block] = blocks[block].continue_target != CFG_NONE;
        for (uint32_t edge = graph.successors.start[block]; edge < graph.successors.start[block + 1]; edge++) {
            uint32_t *target = &graph.successors.items[edge];
            if (*target & MERGE_OF)
                *target = blocks[*target & ~MERGE_OF].merge;
            sources[edge] = block;
        }
    }
    graph.predecessors = cfg_group(outline->memory, graph.count, graph.successors.items, edge_count);
    for (uint32_t i = 0; i < edge_count; i++)
        graph.predecessors.items[i] = sources[graph.predecessors.items[i]];
    structure->graph = graph;
    structure->dominators = cfg_find_dominators(outline->memory, &structure->graph, 0);
}
