/* Executes the vector memory instructions (the ISA manuals, "Global, Scratch and Flat" and "Data Share"). */
#include "isa/memory.h"

#include <inttypes.h>

enum {
    ADDS_LANE_NUMBER = 1 << 23 /* In a descriptor's last word. */
};

/* Where one element is for each active lane. */
typedef struct targets {
    uint64_t addresses[MAX_LANES];
    uint8_t spaces[MAX_LANES];
    uint8_t *bytes[MAX_LANES]; /* NULL outside LDS, scratch or a buffer. */
    uint64_t split_lanes;      /* Those whose bytes lie in two adjacent mappings. */
} targets;

buffer_descriptor read_descriptor(const wave *self, unsigned first)
{
    return (buffer_descriptor){(uint64_t)sign_extend(scalar_pair(self, first), ADDRESS_BITS), self->scalars[first + 2],
                               self->scalars[first + 3] & ADDS_LANE_NUMBER};
}

static uint64_t lane_value(const wave *self, unsigned first, unsigned words, size_t lane)
{
    const uint32_t *values = vector_at(self, first);
    return (words > 1 ? (uint64_t)values[MAX_LANES + lane] << 32 : 0) | values[lane];
}

static uint64_t scalar_value(const wave *self, const operand *source)
{
    if (source->kind != OPERAND_REGISTER)
        return (uint64_t)source->integer;
    return source->count == 2 ? scalar_pair(self, source->first) : self->scalars[source->first];
}

static void refuse_poison(const wave *self, unsigned first, unsigned words, const char *use)
{
    for (unsigned number = first; self->has_poison && number < first + words; number++) {
        uint64_t lanes = poison_of(self, number) & active_lanes(self);
        if (lanes)
            fault(self, "lane %d's %s comes from a read of an inactive lane, or from outside LDS or scratch",
                  __builtin_ctzll(lanes), use);
    }
}

/* How far a base lies into the wave's scratch, for each lane. */
static uint64_t scratch_start(const wave *self, uint64_t base)
{
    uint64_t distance = (base - self->scratch_address) & low_mask(ADDRESS_BITS);
    if (distance > self->owner->work->wave_scratch_bytes)
        fault(self, "0x%" PRIx64 " is not the wave's scratch", base);
    return distance / self->lanes;
}

static uint8_t *find_bytes(wave *self, segment space, uint64_t address, unsigned size, size_t lane,
                           uint64_t *split_lanes)
{
    const dispatch *work = self->owner->work;
    if (space == SEGMENT_LDS)
        return address + size <= work->lds_bytes ? self->group->lds + address : NULL;
    if (space == SEGMENT_SCRATCH) {
        uint64_t share = work->wave_scratch_bytes / self->lanes;
        return address + size <= share ? self->scratch + lane * share + address : NULL;
    }
    uint8_t *bytes = find_memory(self->owner, address, size);
    if (bytes)
        return bytes;
    bytes = find_memory(self->owner, address, 1);
    uint64_t last = address + size - 1;
    if (!bytes || !find_memory(self->owner, last, 1))
        fault(self, "lane %zu's %u bytes at 0x%" PRIx64 " lie in no allocation%s", lane, size, address,
              explain_address(work->card_addresses, bytes ? last : address));
    *split_lanes |= UINT64_C(1) << lane;
    return bytes;
}

static void find_targets(wave *self, const memory_access *access, unsigned element, targets *found)
{
    segment space = access->space;
    uint64_t base = scalar_value(self, &access->base);
    uint64_t limit = UINT64_MAX;
    if (space == SEGMENT_BUFFER) {
        buffer_descriptor buffer = read_descriptor(self, access->base.first);
        uint64_t offset = (uint32_t)scalar_value(self, &access->base_offset);
        space = buffer.is_scratch ? SEGMENT_SCRATCH : SEGMENT_GLOBAL;
        base = buffer.is_scratch ? scratch_start(self, buffer.address + offset) : buffer.address + offset;
        limit = buffer.is_scratch ? limit : buffer.address + buffer.size;
    } else if (space == SEGMENT_SCRATCH) {
        base += scratch_start(self, scalar_pair(self, FLAT_SCRATCH));
    }
    base += (uint64_t)access->offsets[element];
    refuse_poison(self, access->address.first, access->address.count, "address");
    found->split_lanes = 0;
    for_each_lane (lane, active_lanes(self)) {
        uint64_t address = base + (access->follows_lanes ? (uint16_t)self->scalars[M0] + lane * sizeof(uint32_t) : 0);
        if (access->address.count)
            address += lane_value(self, access->address.first, access->address.count, lane);
        segment own = space != SEGMENT_FLAT               ? space
                      : address >> 32 == SHARED_APERTURE  ? SEGMENT_LDS
                      : address >> 32 == PRIVATE_APERTURE ? SEGMENT_SCRATCH
                                                          : SEGMENT_GLOBAL;
        address = own == SEGMENT_GLOBAL ? address : (uint32_t)address;
        found->addresses[lane] = address;
        found->spaces[lane] = (uint8_t)own;
        found->bytes[lane] = address + access->bytes > limit
                                 ? NULL
                                 : find_bytes(self, own, address, access->bytes, lane, &found->split_lanes);
    }
    if (self->owner->is_counted) {
        unit kind = space == SEGMENT_LDS ? UNIT_LDS : space == SEGMENT_SCRATCH ? UNIT_SCRATCH : UNIT_MEMORY;
        if (!element)
            count_access(self, kind);
        count_traffic(self, kind, kind == UNIT_SCRATCH ? NULL : found->addresses, access->bytes);
    }
}

static void copy_bytes(void *to, const void *from, unsigned size)
{
    if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else
        memcpy(to, from, size);
}

static void copy_split(wave *self, uint64_t address, void *words, unsigned size, bool is_store)
{
    for (uint8_t *own = words; size--; own++) {
        uint8_t *byte = find_memory(self->owner, address++, 1);
        *(is_store ? byte : own) = *(is_store ? own : byte);
    }
}

static void load_element(wave *self, const memory_access *access, const targets *found, unsigned first)
{
    unsigned word_count = (access->bytes + 3) / 4;
    bool clears = self->owner->chip->traits & CLEARS_OTHER_HALF;
    uint64_t poisoned = 0;
    self->owner->coherent_loads += access->skips_cache;
    for_each_lane (lane, active_lanes(self)) {
        uint32_t words[MAX_ACCESS_BYTES / sizeof(uint32_t)] = {0};
        if (!found->bytes[lane])
            poisoned |= (uint64_t)(found->spaces[lane] != SEGMENT_GLOBAL) << lane;
        else if (found->spaces[lane] == SEGMENT_GLOBAL && !access->skips_cache)
            cache_read(self->owner, self->vector_cache, found->addresses[lane], words, access->bytes);
        else if (found->split_lanes >> lane & 1)
            copy_split(self, found->addresses[lane], words, access->bytes, false);
        else
            copy_bytes(words, found->bytes[lane], access->bytes);
        if (access->skips_cache && found->spaces[lane] == SEGMENT_GLOBAL)
            cache_drop(self->vector_cache, found->addresses[lane], access->bytes);
        if (access->is_signed)
            words[0] = (uint32_t)sign_extend(words[0], 8 * access->bytes);
        if (access->halves != BOTH_HALVES) {
            uint32_t half = words[0];
            words[0] = clears ? 0 : vector_at(self, first)[lane];
            set_field(words, access->halves == HIGH_HALF ? 16 : 0, 16, half);
        }
        for (unsigned word = 0; word < word_count; word++)
            vector_at(self, first + word)[lane] = words[word];
    }
    for (unsigned word = 0; word < word_count; word++)
        set_poison(self, first + word, active_lanes(self), access->halves == BOTH_HALVES ? poisoned : 0);
}

void execute_load(wave *self, const instruction *current)
{
    const memory_access *access = current->detail;
    targets found[2];
    unsigned count = access->element_count;
    for (unsigned element = 0; element < count; element++)
        find_targets(self, access, element, &found[element]);
    for (unsigned element = 0; element < count; element++)
        load_element(self, access, &found[element], access->result + element * access->bytes / 4);
    enqueue(self, access->awaited, active_lanes(self));
}

/* The hardware drops a write outside LDS or scratch in silence. */
static uint8_t *written_bytes(wave *self, const memory_access *access, const targets *found, size_t lane)
{
    if (!found->bytes[lane])
        fault(self, "lane %zu writes %u bytes at 0x%" PRIx64 ", outside its %s", lane, access->bytes,
              found->addresses[lane],
              found->spaces[lane] == SEGMENT_LDS       ? "LDS"
              : found->spaces[lane] == SEGMENT_SCRATCH ? "scratch"
                                                       : "buffer");
    if (found->spaces[lane] == SEGMENT_GLOBAL)
        cache_drop(self->vector_cache, found->addresses[lane], access->bytes);
    return found->bytes[lane];
}

void execute_store(wave *self, const instruction *current)
{
    const memory_access *access = current->detail;
    unsigned word_count = (access->bytes + 3) / 4;
    if (access->space == SEGMENT_GLOBAL)
        refuse_poison(self, access->data[0], word_count, "value");
    for (unsigned element = 0; element < access->element_count; element++) {
        targets found;
        find_targets(self, access, element, &found);
        for_each_lane (lane, active_lanes(self)) {
            uint32_t words[MAX_ACCESS_BYTES / sizeof(uint32_t)] = {0};
            for (unsigned word = 0; word < word_count; word++)
                words[word] = vector_at(self, access->data[element] + word)[lane];
            words[0] >>= access->halves == HIGH_HALF ? 16 : 0;
            uint8_t *bytes = written_bytes(self, access, &found, lane);
            if (found.split_lanes >> lane & 1)
                copy_split(self, found.addresses[lane], words, access->bytes, true);
            else
                copy_bytes(bytes, words, access->bytes);
        }
    }
    enqueue(self, access->awaited, 0);
}

/* The host may be using the same memory. */
#define UPDATE(type, bytes, function, given)                                                          \
    for (type *cell = (type *)(bytes), seen = __atomic_load_n(cell, __ATOMIC_RELAXED);                \
         (given)->old = seen, !__atomic_compare_exchange_n(cell, &seen, (type)function(given), false, \
                                                           __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);)      \
    continue

/* Float atomics in LDS follow the wave's mode. */
static bool atomic_flushes(const wave *self, segment space, unsigned bytes)
{
    if (space == SEGMENT_GLOBAL)
        return bytes == sizeof(float) && self->owner->chip->traits & FLUSHES_ATOMIC_SUMS;
    return !(self->mode >> (MODE_SUBNORMALS + (bytes == sizeof(float) ? 0 : 2)) & 1);
}

void execute_atomic(wave *self, const instruction *current)
{
    const memory_access *access = current->detail;
    unsigned word_count = access->bytes / 4;
    targets found;
    find_targets(self, access, 0, &found);
    refuse_poison(self, access->data[0], word_count, "value");
    for_each_lane (lane, active_lanes(self)) {
        uint8_t *bytes = written_bytes(self, access, &found, lane);
        if (found.addresses[lane] % access->bytes)
            fault(self, "lane %" PRIu64 "'s atomic at 0x%" PRIx64 " is not aligned", lane, found.addresses[lane]);
        atomic_operands given = {0, lane_value(self, access->data[0], word_count, lane),
                                 lane_value(self, access->data[1], word_count, lane), 8 * access->bytes,
                                 atomic_flushes(self, found.spaces[lane], access->bytes)};
        if (word_count == 1)
            UPDATE(uint32_t, bytes, access->atomic, &given);
        else
            UPDATE(uint64_t, bytes, access->atomic, &given);
        for (unsigned word = 0; access->result != NO_REGISTER && word < word_count; word++) {
            vector_at(self, access->result + word)[lane] = (uint32_t)(given.old >> 32 * word);
            set_poison(self, access->result + word, UINT64_C(1) << lane, 0);
        }
    }
    enqueue(self, access->awaited, active_lanes(self));
}

/* ds_append and ds_consume: each lane gets the counter as it was before the whole wave. */
void execute_append(wave *self, const instruction *current)
{
    const memory_access *access = current->detail;
    targets found;
    find_targets(self, access, 0, &found);
    uint64_t lanes = active_lanes(self);
    if (lanes) {
        uint32_t *counter = (uint32_t *)written_bytes(self, access, &found, (size_t)__builtin_ctzll(lanes));
        for_each_lane (lane, lanes)
            vector_at(self, access->result)[lane] = *counter;
        *counter = (uint32_t)access->atomic(&(atomic_operands){*counter, (uint64_t)__builtin_popcountll(lanes)});
        set_poison(self, access->result, lanes, 0);
    }
    enqueue(self, access->awaited, lanes);
}
