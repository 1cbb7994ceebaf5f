/* The caches of a compute unit, which nothing keeps coherent: a plain load may give an old value until the code
 * invalidates them. So a missing acquire shows here, as it could on the hardware. Each workgroup starts with its own.
 */
#include "isa/wave.h"

#include <string.h>

static const region *find_recent(machine *owner, uint64_t address)
{
    region *recent = owner->recent;
    for (unsigned i = 0; i < RECENT_REGIONS; i++) {
        if (address - recent[i].address < recent[i].size)
            return &recent[i];
    }
    memmove(recent + 1, recent, (RECENT_REGIONS - 1) * sizeof *recent);
    *recent = find_region(address);
    if (!recent->size && owner->work->card_addresses)
        *recent = find_mapping_or_alias(owner->work->card_addresses, address);
    return recent;
}

uint8_t *find_memory(machine *owner, uint64_t address, unsigned size)
{
    const region *memory = find_recent(owner, address);
    return region_holds(memory, address, size) ? memory->host + (address - memory->address) : NULL;
}

static unsigned slot_of(uint64_t line)
{
    return line / LINE_BYTES % CACHE_LINES;
}

static void fill_line(machine *owner, cache *lines, uint64_t address)
{
    const region *memory = find_recent(owner, address);
    uint64_t line = address - address % LINE_BYTES;
    uint64_t start = max_u64(line, memory->address);
    uint64_t end = min_u64(line + LINE_BYTES, memory->address + memory->size);
    memcpy(&lines->lines[slot_of(line)][start - line], memory->host + (start - memory->address), end - start);
    lines->tags[slot_of(line)] = line;
}

void cache_read(machine *owner, cache *lines, uint64_t address, void *to, unsigned size)
{
    for (unsigned done = 0, piece; done < size; done += piece, address += piece) {
        unsigned offset = address % LINE_BYTES;
        if (lines->tags[slot_of(address)] != address - offset)
            fill_line(owner, lines, address);
        piece = (unsigned)min_u64(size - done, LINE_BYTES - offset);
        memcpy((uint8_t *)to + done, &lines->lines[slot_of(address)][offset], piece);
    }
}

void cache_drop(cache *lines, uint64_t address, unsigned size)
{
    for (uint64_t line = address - address % LINE_BYTES; line < address + size; line += LINE_BYTES) {
        if (lines->tags[slot_of(line)] == line)
            lines->tags[slot_of(line)] = 0;
    }
}

void cache_clear(cache *lines)
{
    memset(lines->tags, 0, sizeof lines->tags);
}

/* The rest are hints, or concern caches further out, which are taken to be coherent. */
bool take_cache_policy(statement *text)
{
    static const char *const ignored[] = {"slc", "dlc", "nt", "sc0", "scc", "th"};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        take_modifier(text, ignored[i]);
    const char *scope = take_modifier(text, "scope");
    return take_flag(text, "glc") || take_flag(text, "sc1") || (scope && strcmp(scope, "SCOPE_CU") != 0);
}

static void invalidate_vector_cache(wave *self, const instruction *current)
{
    (void)current;
    cache_clear(self->vector_cache);
    if (self->owner->chip->generation >= 12)
        enqueue(self, (register_use){.queues = 1 << QUEUE_MEMORY}, 0);
}

static void invalidate_scalar_cache(wave *self, const instruction *current)
{
    (void)current;
    cache_clear(&self->group->scalar_cache);
}

static void leave_caches(wave *self, const instruction *current)
{
    (void)self, (void)current;
}

static const struct cache_form {
    const char *mnemonics;
    void (*execute)(wave *self, const instruction *current);
    bool needs_scope; /* One wider than the compute unit. */
} forms[] = {
    {"buffer_wbinvl1 buffer_wbinvl1_vol buffer_gl0_inv", invalidate_vector_cache},
    {"buffer_inv global_inv global_wbinv", invalidate_vector_cache, true},
    {"s_dcache_inv s_dcache_inv_vol", invalidate_scalar_cache},
    {"buffer_gl1_inv s_gl1_inv buffer_invl2 buffer_wbl2 global_wb s_dcache_wb", leave_caches},
};

bool decode_cache_control(statement *text, instruction *decoded)
{
    for (const struct cache_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (is_listed(text->mnemonic, form->mnemonics)) {
            decoded->execute = take_cache_policy(text) || !form->needs_scope ? form->execute : leave_caches;
            return true;
        }
    }
    return false;
}
