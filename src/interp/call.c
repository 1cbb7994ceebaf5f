/* Starts and ends threads, and runs calls and returns. Each call pushes an activation, which has a frame of slots and
 * the function's local memory. */
#include "interp/machine.h"

#include "support/bits.h"

#include <inttypes.h>
#include <string.h>

enum {
    RETURN_ADDRESS_BYTES = 4
};

static void enter(machine *state, thread *self, const routine *callee, uint32_t recursion_bytes)
{
    storage *own = self->storage;
    activation added = {.routine = callee,
                        .call = self->next,
                        .base = own->words.count,
                        .local_base = (uint32_t)align_up(own->local.count, max_u64(callee->local_alignment, 1)),
                        .saved_local_bytes = own->local.count,
                        .saved_stack_top = self->stack_top,
                        .recursion_bytes = recursion_bytes};
    array_push(state->memory, &own->calls, added);
    array_reserve(state->memory, &own->words, (size_t)added.base + callee->frame_words);
    own->words.count += callee->frame_words;
    array_reserve(state->memory, &own->local, (size_t)added.local_base + callee->local_bytes + 1);
    own->local.count = added.local_base + callee->local_bytes;
    memset(own->local.items + added.saved_local_bytes, 0, own->local.count - added.saved_local_bytes);
    self->slots = own->words.items + added.base;
    memcpy(self->slots, callee->constants.items, callee->constants.count * sizeof *self->slots);
    self->next = callee->entry;
}

void interp_start_thread(machine *state, thread *self)
{
    storage *own = state->spare_storage.count ? array_pop(&state->spare_storage) : arena_new(state->memory, storage);
    own->calls.count = own->words.count = 0;
    array_reserve(state->memory, &own->local, (size_t)state->stack_limit + 1);
    own->local.count = state->stack_limit;
    memset(own->local.items, 0, own->local.count);
    self->storage = own;
    self->stack_top = state->stack_base;
    enter(state, self, &state->routines[0], 0);
}

void interp_exit(machine *state, thread *self)
{
    array_push(state->memory, &state->spare_storage, self->storage);
    self->storage = NULL;
    self->state = THREAD_EXITED;
    self->block->live_threads--;
    state->changes++;
}

/* Copies a value, together with its poison word if there is one. */
static void copy_value(const machine *state, uint64_t *to, const uint64_t *from, ir_type type)
{
    memcpy(to - state->has_poison, from - state->has_poison, (words_of(type) + state->has_poison) * sizeof *to);
}

static const routine *find_callee(const machine *state, const thread *self)
{
    uint64_t address = operand_of(state, self, 0);
    for (uint32_t i = 0; address && i < state->launch->module->functions.count; i++) {
        if (state->routines[i].function && state->routines[i].function->address == address)
            return &state->routines[i];
    }
    interp_fail(state, self, "an indirect call to 0x%" PRIx64 ", which is no function", address);
}

static bool types_fit(const ir_type_array *declared, uint32_t index, ir_type type)
{
    return index < declared->count && ir_type_bits(declared->items[index]) == ir_type_bits(type);
}

/* Returns the stack space in use after this call, and fails if that is too much. Lowered code uses the stack only for a
 * recursive call, so only the call of a function that is already active counts. */
static uint32_t charge_recursion(const machine *state, const thread *self, const routine *callee)
{
    const storage *own = self->storage;
    uint64_t bytes = array_last(&own->calls).recursion_bytes;
    uint32_t depth = own->calls.count;
    while (depth && own->calls.items[depth - 1].routine != callee)
        depth--;
    bytes += depth ? callee->local_bytes + RETURN_ADDRESS_BYTES : 0;
    if (bytes > state->launch->stack_bytes)
        interp_fail(state, self, "stack overflow: the stack has %u bytes", state->launch->stack_bytes);
    return (uint32_t)bytes;
}

void interp_call(machine *state, thread *self)
{
    const step *call = step_of(state, self);
    bool is_indirect = call->code == IR_CALL_INDIRECT;
    const routine *callee = is_indirect ? find_callee(state, self) : &state->routines[call->source->immediate];
    const ir_type_array *parameters = &callee->function->parameters;
    const uint32_t *arguments = &state->lists.items[call->list + 2 * is_indirect];
    bool fits = call->source->operand_count - is_indirect == parameters->count;
    for (uint32_t i = 0; fits && i < parameters->count; i++)
        fits = types_fit(parameters, i, arguments[2 * i + 1]);
    if (!fits)
        interp_fail(state, self, "an indirect call to %s, which has other parameters", callee->function->name);
    uint32_t base = array_last(&self->storage->calls).base;
    enter(state, self, callee, charge_recursion(state, self, callee));
    const uint64_t *caller = self->storage->words.items + base;
    for (uint32_t i = 0; i < parameters->count; i++)
        copy_value(state, &self->slots[callee->arguments[i]], &caller[arguments[2 * i]], parameters->items[i]);
}

void interp_return(machine *state, thread *self)
{
    storage *own = self->storage;
    if (own->calls.count == 1) {
        interp_exit(state, self);
        return;
    }
    const uint32_t *returned = &state->lists.items[step_of(state, self)->list];
    const uint64_t *callee = self->slots;
    activation ended = array_pop(&own->calls);
    self->next = ended.call;
    self->slots = own->words.items + array_last(&own->calls).base;
    self->stack_top = ended.saved_stack_top;
    own->words.count = ended.base;
    own->local.count = ended.saved_local_bytes;
    const step *call = step_of(state, self);
    const uint32_t *result = &state->lists.items[call->list + 2 * call->source->operand_count];
    for (uint32_t count = *result++; count; count--, result += 3) {
        if (!types_fit(&ended.routine->function->results, result[0], result[2]))
            interp_fail(state, self, "an indirect call to %s, which has other results", ended.routine->function->name);
        copy_value(state, &self->slots[result[1]], &callee[returned[2 * result[0]]], result[2]);
    }
    self->next++;
}
