/* malloc and free, on a bitmap of small units. No thread ever waits for another, so lanes in lockstep cannot deadlock,
 * and freed neighbours join by themselves. Each call starts its search at a place that no other call has, so threads
 * rarely meet. A block's first unit is its header, which holds its length in units. */
#include "kernel_services.h"

/* Mixed into a header, so that free() can tell one from other bytes. */
#define HEADER_KEY UINT32_C(0xa110c8ed)

static inline GLOBAL heap_control *the_heap(void)
{
    return (GLOBAL heap_control *)services()->heap;
}

static inline GLOBAL uint32_t *word_of(GLOBAL heap_control *heap, uint32_t unit)
{
    return (GLOBAL uint32_t *)(heap + 1) + unit / HEAP_UNITS_PER_WORD;
}

static inline uint32_t next_word(uint32_t unit)
{
    return (unit | (HEAP_UNITS_PER_WORD - 1)) + 1;
}

/* The bits of the units from `unit` up to `end`, in the first one's word. */
static inline uint32_t bits_of(uint32_t unit, uint32_t end)
{
    uint32_t past_end = next_word(unit) > end ? next_word(unit) - end : 0;
    return UINT32_MAX << unit % HEAP_UNITS_PER_WORD & UINT32_MAX >> past_end;
}

static inline void release(GLOBAL heap_control *heap, uint32_t start, uint32_t end)
{
    KEEP_ROLLED
    for (uint32_t unit = start; unit < end; unit = next_word(unit))
        __sync_fetch_and_and(word_of(heap, unit), ~bits_of(unit, end));
}

/* The first unit after the highest of `taken` that may be free, where `word` is the bitmap's word for `unit`. */
static inline uint32_t skip_taken(uint32_t unit, uint32_t word, uint32_t taken)
{
    uint32_t free_above = ~word & UINT32_MAX << (31 - __builtin_clz(taken));
    return next_word(unit) - (free_above ? 1 + __builtin_clz(free_above & -free_above) : 0);
}

/* Takes the units and gives 0, or takes none and gives the next start that is worth trying. Words are taken from the
 * top down, so a thread that meets another's unfinished claim moves above it, and cannot spoil it. */
static inline uint32_t claim(GLOBAL heap_control *heap, uint32_t start, uint32_t end)
{
    KEEP_ROLLED
    for (uint32_t held = end, unit; held > start; held = unit) {
        unit = next_word(held - 1) - HEAP_UNITS_PER_WORD;
        unit = unit > start ? unit : start;
        uint32_t wanted = bits_of(unit, end);
        uint32_t word = peek(word_of(heap, unit));
        if (!(word & wanted)) {
            word = __sync_fetch_and_or(word_of(heap, unit), wanted);
            if (!(word & wanted))
                continue;
            __sync_fetch_and_and(word_of(heap, unit), word | ~wanted);
        }
        release(heap, held, end);
        return skip_taken(unit, word, word & wanted);
    }
    return 0;
}

static inline GLOBAL uint32_t *header_of(const GLOBAL heap_control *heap, uint32_t unit)
{
    return (GLOBAL uint32_t *)(heap->first_unit + (uint64_t)unit * HEAP_UNIT_BYTES);
}

void *malloc(size_t size)
{
    GLOBAL heap_control *heap = the_heap();
    uint32_t total = heap->unit_count;
    if (size >= (size_t)total * HEAP_UNIT_BYTES)
        return NULL;
    uint32_t length = 1 + ((uint32_t)size + HEAP_UNIT_BYTES - 1) / HEAP_UNIT_BYTES;
    if (peek(&heap->units_used) + length > total)
        return NULL;
    uint32_t start = __sync_fetch_and_add(&heap->cursor, length) % total;
    KEEP_ROLLED
    for (uint32_t searched = 0; searched < total;) {
        uint32_t next = start + length > total ? total : claim(heap, start, start + length);
        if (!next) {
            __sync_fetch_and_add(&heap->units_used, length);
            __nvvm_membar_gl(); /* The last owner's accesses come before ours. */
            *(volatile GLOBAL uint32_t *)header_of(heap, start) = length ^ HEADER_KEY;
            return (void *)header_of(heap, start + 1);
        }
        searched += next - start;
        start = next == total ? 0 : next;
    }
    return NULL;
}

void free(void *pointer)
{
    if (!pointer)
        return;
    GLOBAL heap_control *heap = the_heap();
    uint64_t offset = (uint64_t)pointer - HEAP_UNIT_BYTES - heap->first_unit;
    uint32_t start = (uint32_t)offset / HEAP_UNIT_BYTES;
    uint32_t length = 0;
    if (offset < (uint64_t)heap->unit_count * HEAP_UNIT_BYTES && offset % HEAP_UNIT_BYTES == 0)
        length = __sync_lock_test_and_set(header_of(heap, start), HEADER_KEY) ^ HEADER_KEY;
    if (!length || length > heap->unit_count - start) {
        claim_failure(SERVICES_BAD_FREE);
        __builtin_trap();
    }
    __nvvm_membar_gl();
    __sync_fetch_and_sub(&heap->units_used, length);
    release(heap, start, start + length);
}
