/* Runs loads, stores and atomics, and checks their bounds and alignment. Threads take turns, so every access is atomic
 * and sequentially consistent. The host must be little-endian, as PTX is. */
#include "interp/races.h"

#include "ir/atomic.h"
#include "ir/evaluate.h"
#include "support/bits.h"

#include <inttypes.h>
#include <string.h>

static const char *const space_names[] = {[IR_SPACE_GLOBAL] = "global",
                                          [IR_SPACE_SHARED] = "shared",
                                          [IR_SPACE_LOCAL] = "local",
                                          [IR_SPACE_PARAM] = "parameter"};

static ir_space resolve_generic(uint64_t *address)
{
    for (ir_space space = IR_SPACE_SHARED; space <= IR_SPACE_PARAM; space++) {
        if (*address >> 32 == ir_window(space)) {
            *address &= UINT32_MAX;
            return space;
        }
    }
    return IR_SPACE_GLOBAL;
}

bool interp_accesses_in_step(const machine *state, const thread *self)
{
    ir_mode mode = step_of(state, self)->source->mode;
    uint64_t address = operand_of(state, self, 0);
    ir_space space = mode.space == IR_SPACE_GENERIC ? resolve_generic(&address) : mode.space;
    return state->spaces_in_step >> space & 1 && !(mode.flags & IR_READ_ONLY);
}

static uint8_t *find_bytes(const machine *state, const thread *self, ir_space space, uint64_t address, uint32_t size)
{
    switch (space) {
    case IR_SPACE_SHARED:
        return address + size <= state->shared_bytes ? self->block->shared + address : NULL;
    case IR_SPACE_LOCAL:
        return address + size <= self->storage->local.count ? self->storage->local.items + address : NULL;
    case IR_SPACE_PARAM:
        if (step_of(state, self)->code != IR_LOAD)
            interp_fail(state, self, "a write to the kernel's parameters");
        return address + size <= state->parameter_bytes ? state->parameters + address : NULL;
    default:
        return interp_host_bytes(state->global, address, size);
    }
}

static uint64_t add_floats(const ir_instruction *atomic, ir_space space, uint64_t a, uint64_t b)
{
    ir_instruction sum = {.op = IR_FADD, .type = ir_scalar_type(atomic->type), .operand_count = 2};
    sum.mode =
        (ir_mode){.rounding = IR_ROUND_NEAREST, .flags = space == IR_SPACE_SHARED ? 0 : atomic->mode.flags & IR_FTZ};
    unsigned bits = ir_type_bits(sum.type);
    uint64_t result = 0;
    for (unsigned shift = 0; shift < ir_type_bits(atomic->type) && shift < 64; shift += bits) {
        const uint64_t lanes[3] = {a >> shift & low_mask(bits), b >> shift & low_mask(bits)};
        result |= ir_evaluate_float(&sum, sum.type, lanes) << shift;
    }
    return result;
}

static uint64_t update(const machine *state, const thread *self, ir_space space, uint64_t old, uint32_t word)
{
    const step *current = step_of(state, self);
    uint64_t operand = self->slots[current->operands[1] + word];
    if (current->code == IR_COMPARE_SWAP)
        return old == operand ? operand_of(state, self, 2) : old;
    switch ((ir_atomic)current->source->mode.kind) {
    case IR_ATOMIC_EXCHANGE:
        return operand;
    case IR_ATOMIC_INCREMENT:
        return old >= operand ? 0 : old + 1;
    case IR_ATOMIC_DECREMENT:
        return !old || old > operand ? operand : old - 1;
    case IR_ATOMIC_FADD:
        return add_floats(current->source, space, old, operand);
    default:
        return ir_evaluate_atomic(current->source->mode.kind, current->source->type, old, operand);
    }
}

/* The common sizes are constants here, so that the C compiler turns each such copy into one instruction. */
static void copy_bytes(void *to, const void *from, uint32_t size)
{
    if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else
        memcpy(to, from, size);
}

static inline uint8_t *locate(const machine *state, const thread *self, uint64_t address, uint32_t size,
                              ir_space *space)
{
    const step *current = step_of(state, self);
    *space = current->source->mode.space;
    if (*space == IR_SPACE_GENERIC)
        *space = resolve_generic(&address);
    uint8_t *bytes = find_bytes(state, self, *space, address, size);
    if (!bytes || address & (size - 1))
        interp_fail(state, self, "%s %s of %u bytes at %s address 0x%" PRIx64, bytes ? "misaligned" : "out-of-bounds",
                    ir_ops[current->code].name, size, space_names[*space], address);
    return bytes;
}

/* A matrix operation's access, or a load that is checked after it has run. */
static void check_unresolved(const machine *state, const thread *self, race_access access)
{
    access.space = step_of(state, self)->source->mode.space;
    if (access.space == IR_SPACE_GENERIC)
        access.space = resolve_generic(&access.address);
    if (state->race_granule)
        races_note_access(state, self, &access);
    if (state->is_replaying && step_of(state, self)->code != STEP_CHECK_READ)
        replay_follow_access(state, self, access.space, access.address, access.size);
}

static void write_bytes(machine *state, const thread *self, ir_space space, uint8_t *to, const void *from,
                        uint32_t size)
{
    if (state->race_granule && space == IR_SPACE_GLOBAL)
        replay_note_write(state, self, to, size);
    copy_bytes(to, from, size);
    state->changes += space != IR_SPACE_LOCAL;
}

uint64_t interp_load(machine *state, const thread *self, uint64_t address, uint32_t size)
{
    ir_space space;
    uint64_t bits = 0;
    memcpy(&bits, locate(state, self, address, size, &space), size);
    check_unresolved(state, self, (race_access){.address = address, .size = size, .read_bytes = ALL_BYTES});
    return bits;
}

void interp_store(machine *state, const thread *self, uint64_t address, uint32_t size, uint64_t bits)
{
    ir_space space;
    uint8_t *bytes = locate(state, self, address, size, &space);
    check_unresolved(state, self, (race_access){.address = address, .size = size, .written = (const uint8_t *)&bits});
    write_bytes(state, self, space, bytes, &bits, size);
}

/* The first store after a fence counts as strong, because programs set flags and free locks with a plain one. */
static race_strength strength_of(const step *current, const thread *self)
{
    const ir_instruction *access = current->source;
    bool is_volatile = access->mode.order == IR_ORDER_RELAXED && access->mode.scope == IR_SCOPE_SYSTEM &&
                       access->mode.kind != IR_ACCESS_NOT_VOLATILE;
    race_strength declared = access->mode.order == IR_ORDER_WEAK ? RACE_WEAK
                             : is_volatile                       ? RACE_VOLATILE
                                                                 : RACE_STRONG;
    if (access->op != IR_LOAD)
        return access->op == IR_STORE && !self->has_fenced ? declared : RACE_STRONG;
    uint64_t flags = current->immediate >> READ_FLAGS_SHIFT;
    bool may_poll = is_volatile && (flags & READ_IS_TESTED || races_has_polled(self));
    return may_poll || flags & READ_IS_GUESS ? RACE_STRONG : declared;
}

void interp_check_read(const machine *state, const thread *self)
{
    const step *current = step_of(state, self);
    for (uint32_t i = 0; i < MAX_CONDITIONS; i++) {
        if (operand_of(state, self, i + 1) != (current->list >> i & 1))
            return;
    }
    check_unresolved(state, self,
                     (race_access){.address = operand_of(state, self, 0),
                                   .size = ir_type_bytes(current->source->type),
                                   .read_bytes = (uint16_t)current->immediate,
                                   .strength = strength_of(current, self)});
}

static void check_access(const machine *state, thread *self, ir_space space, uint32_t size, const uint64_t *written)
{
    const step *current = step_of(state, self);
    if (space != IR_SPACE_SHARED && space != IR_SPACE_GLOBAL)
        return;
    bool is_load = current->code == IR_LOAD;
    bool is_used = current->immediate >> READ_FLAGS_SHIFT & READ_IS_USED;
    race_access access = {space,
                          (uint32_t)operand_of(state, self, 0),
                          size,
                          is_load ? NULL : (const uint8_t *)written,
                          is_load || current->code == IR_STORE ? (uint16_t)current->immediate : ALL_BYTES,
                          strength_of(current, self),
                          is_used && current->source->mode.order != IR_ORDER_WEAK};
    self->has_fenced &= is_load;
    if (space == IR_SPACE_SHARED || access.strength != RACE_WEAK)
        races_note_access(state, self, &access);
}

void interp_access(machine *state, thread *self)
{
    const step *current = step_of(state, self);
    bool is_store = current->code == IR_STORE;
    uint32_t size = ir_type_bytes(is_store ? current->operand_type : current->source->type);
    uint64_t address = operand_of(state, self, 0);
    ir_space space;
    uint8_t *bytes = locate(state, self, address, size, &space);
    uint64_t old[2] = {0};
    uint64_t written[2] = {0};
    copy_bytes(old, bytes, size);
    for (uint32_t i = 0; i * sizeof *old < size; i++) {
        if (current->code != IR_LOAD)
            written[i] = is_store ? self->slots[current->operands[1] + i] : update(state, self, space, old[i], i);
        if (!is_store)
            self->slots[current->result + i] = old[i];
    }
    if (state->race_granule)
        check_access(state, self, space, size, written);
    if (state->is_replaying)
        replay_follow_access(state, self, space, (uint32_t)address, size);
    if (current->code != IR_LOAD && (old[0] != written[0] || old[1] != written[1]))
        write_bytes(state, self, space, bytes, written, size);
    if (ir_is_strong_read(current->source)) {
        state->polled = true;
        interp_note_strong_read(self, address, old[0]);
        state->budget -= state->budget > 0 ? POLL_COST : 0;
    }
}
