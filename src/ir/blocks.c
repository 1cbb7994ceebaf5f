/* Edits the control flow graph: blocks, the edges between them, and their order. Each end of an edge records its index
 * at the other end, so an edge is removed without a search. */
#include "ir/ir.h"

ir_block ir_add_block(ir_function *function, const char *name)
{
    ir_block_data block = {.name = name, .merge = IR_NO_BLOCK, .continue_target = IR_NO_BLOCK};
    array_push(function->memory, &function->blocks, block);
    function->is_sorted = false;
    return function->blocks.count - 1;
}

ir_value ir_first_after_phis(const ir_function *function, ir_block block)
{
    ir_value value = ir_block_at(function, block)->first;
    while (value && ir_op_of(function, value) == IR_PHI)
        value = ir_at(function, value)->next;
    return value;
}

/* An instruction does not record a capacity, so a phi's operands are reallocated for each new edge. To give a block
 * many edges in linear time, add them before its phis. */
static void add_phi_operand(ir_function *function, ir_value value)
{
    ir_instruction *phi = ir_at(function, value);
    ir_value *operands = arena_new_array(function->memory, ir_value, phi->operand_count + 1);
    for (uint32_t i = 0; i < phi->operand_count; i++)
        operands[i] = phi->operands[i];
    operands[phi->operand_count++] = ir_undefined(function, phi->type);
    phi->operands = operands;
}

static void attach(ir_function *function, ir_block from, uint32_t index, ir_block to)
{
    function->is_sorted = false;
    ir_edge_array *predecessors = &ir_block_at(function, to)->predecessors;
    ir_block_at(function, from)->successors.items[index] = (ir_edge){to, predecessors->count};
    array_push(function->memory, predecessors, (ir_edge){from, index});
    ir_for_each_phi (function, to, phi)
        add_phi_operand(function, phi);
}

static void detach(ir_function *function, ir_block from, uint32_t index)
{
    function->is_sorted = false;
    ir_edge edge = ir_block_at(function, from)->successors.items[index];
    ir_edge_array *predecessors = &ir_block_at(function, edge.block)->predecessors;
    ir_edge moved = array_pop(predecessors);
    predecessors->items[edge.index] = moved;
    ir_block_at(function, moved.block)->successors.items[moved.index].index = edge.index;
    ir_for_each_phi (function, edge.block, value) {
        ir_instruction *phi = ir_at(function, value);
        phi->operands[edge.index] = phi->operands[--phi->operand_count];
        function->is_simplified = false;
    }
}

void ir_add_edge(ir_function *function, ir_block from, ir_block to)
{
    ir_edge_array *successors = &ir_block_at(function, from)->successors;
    array_push(function->memory, successors, (ir_edge){0});
    attach(function, from, successors->count - 1, to);
}

void ir_redirect_edge(ir_function *function, ir_block from, uint32_t index, ir_block to)
{
    detach(function, from, index);
    attach(function, from, index, to);
}

static void remove_successors(ir_function *function, ir_block block)
{
    ir_edge_array *successors = &ir_block_at(function, block)->successors;
    for (; successors->count; successors->count--)
        detach(function, block, successors->count - 1);
}

void ir_remove_terminator(ir_function *function, ir_block block)
{
    remove_successors(function, block);
    ir_remove(function, ir_terminator(function, block));
}

ir_block ir_split_edge(ir_function *function, ir_block from, uint32_t index)
{
    ir_block middle = ir_add_block(function, NULL);
    ir_edge *out = &ir_block_at(function, from)->successors.items[index];
    ir_edge *in = &ir_block_at(function, out->block)->predecessors.items[out->index];
    array_push(function->memory, &ir_block_at(function, middle)->predecessors, *in);
    array_push(function->memory, &ir_block_at(function, middle)->successors, *out);
    *in = *out = (ir_edge){middle, 0};
    return middle;
}

void ir_bypass_block(ir_function *function, ir_block block)
{
    function->is_sorted = false;
    ir_block_data *data = ir_block_at(function, block);
    ir_edge in = array_pop(&data->predecessors);
    ir_edge out = array_pop(&data->successors);
    ir_block_at(function, in.block)->successors.items[in.index] = out;
    ir_block_at(function, out.block)->predecessors.items[out.index] = in;
    ir_at(function, data->last)->op = IR_UNREACHABLE;
}

void ir_swap_successors(ir_function *function, ir_block block, uint32_t a, uint32_t b)
{
    function->is_sorted = false;
    ir_edge *successors = ir_block_at(function, block)->successors.items;
    ir_edge first = successors[a];
    ir_edge second = successors[b];
    successors[a] = second;
    successors[b] = first;
    ir_block_at(function, first.block)->predecessors.items[first.index].index = b;
    ir_block_at(function, second.block)->predecessors.items[second.index].index = a;
}

void ir_keep_successor(ir_function *function, ir_block block, uint32_t kept)
{
    ir_swap_successors(function, block, 0, kept);
    ir_edge_array *successors = &ir_block_at(function, block)->successors;
    for (; successors->count > 1; successors->count--)
        detach(function, block, successors->count - 1);
    ir_instruction *terminator = ir_at(function, ir_terminator(function, block));
    terminator->op = IR_JUMP;
    terminator->operand_count = 0;
    terminator->mode.flags &= IR_NO_UNROLL;
}

static void move_tail(ir_function *function, ir_block from, ir_value first, ir_block to)
{
    function->is_sorted = false;
    for (ir_value value = first; value;) {
        ir_value next = ir_at(function, value)->next;
        ir_remove(function, value);
        ir_insert(function, to, IR_NO_VALUE, value);
        value = next;
    }
    ir_edge_array *successors = &ir_block_at(function, to)->successors;
    *successors = ir_block_at(function, from)->successors;
    ir_block_at(function, from)->successors = (ir_edge_array){0};
    array_for_each (successors, edge)
        ir_block_at(function, edge->block)->predecessors.items[edge->index].block = to;
}

ir_block ir_split_block(ir_function *function, ir_value first)
{
    ir_block tail = ir_add_block(function, NULL);
    move_tail(function, ir_at(function, first)->block, first, tail);
    return tail;
}

void ir_move_contents(ir_function *function, ir_block from, ir_block to)
{
    move_tail(function, from, ir_block_at(function, from)->first, to);
}

bool ir_absorb_successor(ir_function *function, ir_block block)
{
    ir_value jump = ir_terminator(function, block);
    if (!jump || ir_op_of(function, jump) != IR_JUMP)
        return false;
    ir_block next = ir_successor(function, block, 0);
    if (next == block || ir_block_at(function, next)->predecessors.count != 1)
        return false;
    ir_for_each_phi (function, next, phi)
        ir_replace(function, phi, ir_operand(function, phi, 0));
    ir_at(function, ir_terminator(function, next))->mode.flags |= ir_at(function, jump)->mode.flags & IR_NO_UNROLL;
    ir_remove_terminator(function, block);
    ir_move_contents(function, next, block);
    if (!ir_block_at(function, block)->name && block != IR_ENTRY_BLOCK)
        ir_block_at(function, block)->name = ir_block_at(function, next)->name;
    return true;
}

static void renumber(ir_function *function, ir_block block, const ir_block *numbers)
{
    ir_block_data *data = ir_block_at(function, block);
    array_for_each (&data->predecessors, edge)
        edge->block = numbers[edge->block];
    array_for_each (&data->successors, edge)
        edge->block = numbers[edge->block];
    if (data->merge != IR_NO_BLOCK)
        data->merge = numbers[data->merge];
    if (data->continue_target != IR_NO_BLOCK)
        data->continue_target = numbers[data->continue_target];
}

void ir_reorder_blocks(ir_function *function, const ir_block *order, uint32_t count)
{
    uint32_t in_place = 0;
    while (in_place < count && order[in_place] == in_place)
        in_place++;
    if (in_place == function->blocks.count)
        return;
    function->is_sorted = false;
    arena *scratch = arena_create_child(function->memory);
    ir_block *numbers = arena_new_array(scratch, ir_block, function->blocks.count);
    ir_for_each_block (function, block)
        numbers[block] = IR_NO_BLOCK;
    for (uint32_t i = 0; i < count; i++)
        numbers[order[i]] = i;
    ir_for_each_block (function, block) {
        if (numbers[block] == IR_NO_BLOCK)
            remove_successors(function, block);
    }
    ir_for_each_block (function, block) {
        if (numbers[block] == block)
            continue;
        ir_for_each_instruction (function, block, value)
            ir_at(function, value)->block = numbers[block];
    }
    const ir_block_data *old = arena_copy(scratch, function->blocks.items, function->blocks.count * sizeof *old);
    function->blocks.count = count;
    ir_for_each_block (function, block) {
        function->blocks.items[block] = old[order[block]];
        renumber(function, block, numbers);
    }
    arena_destroy(scratch);
}

void ir_sort_blocks(ir_function *function)
{
    if (function->is_sorted)
        return;
    arena *scratch = arena_create_child(function->memory);
    uint32_t total = function->blocks.count;
    ir_block *order = arena_new_array(scratch, ir_block, total);
    /* The stack of the depth-first search. Each entry's `index` counts the successors that are still to be visited. */
    ir_edge *path = arena_new_array(scratch, ir_edge, total);
    bool *seen = arena_new_array(scratch, bool, total);
    uint32_t first = total;
    uint32_t depth = 0;
    seen[IR_ENTRY_BLOCK] = true;
    path[depth++] = (ir_edge){IR_ENTRY_BLOCK, ir_block_at(function, IR_ENTRY_BLOCK)->successors.count};
    while (depth) {
        ir_edge *top = &path[depth - 1];
        if (!top->index) {
            order[--first] = path[--depth].block;
            continue;
        }
        ir_block next = ir_successor(function, top->block, --top->index);
        if (!seen[next]) {
            seen[next] = true;
            path[depth++] = (ir_edge){next, ir_block_at(function, next)->successors.count};
        }
    }
    ir_reorder_blocks(function, order + first, total - first);
    function->is_sorted = true;
    arena_destroy(scratch);
}
