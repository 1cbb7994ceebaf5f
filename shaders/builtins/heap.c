/* Device-side malloc() and free(). The heap is divided into 16-byte granules, and a bitmap records which are in use.
 * The allocator is lock-free, so lanes that run in lockstep cannot deadlock in it, and adjacent free blocks need no
 * coalescing. Each call advances a shared cursor to get its own starting point for the search, so threads rarely
 * contend. The first granule of a block is a header that holds the block's length in granules. */
#include "kernel_services.h"

/* A header holds the length XORed with this, so that free() can usually detect a pointer that is not to a block. */
#define HEADER_KEY UINT32_C(0xa110c8ed)

/* Handing a block on needs no sequential consistency, which costs some targets a hidden value. */
static inline void fence(void)
{
    __asm__ volatile("fence.acq_rel.gpu;" ::: "memory");
}

static inline GLOBAL heap_control *the_heap(void)
{
    return (GLOBAL heap_control *)services()->heap;
}

static inline GLOBAL uint32_t *word_of(GLOBAL heap_control *heap, uint32_t granule)
{
    return (GLOBAL uint32_t *)(heap + 1) + granule / HEAP_GRANULES_PER_WORD;
}

static inline uint32_t next_word(uint32_t granule)
{
    return (granule | (HEAP_GRANULES_PER_WORD - 1)) + 1;
}

/* The mask of the granules from `granule` up to `end`, within the bitmap word that holds `granule`. */
static inline uint32_t bits_of(uint32_t granule, uint32_t end)
{
    uint32_t past_end = next_word(granule) > end ? next_word(granule) - end : 0;
    return UINT32_MAX << granule % HEAP_GRANULES_PER_WORD & UINT32_MAX >> past_end;
}

static inline void release(GLOBAL heap_control *heap, uint32_t start, uint32_t end)
{
    KEEP_ROLLED
    for (uint32_t granule = start; granule < end; granule = next_word(granule))
        __sync_fetch_and_and(word_of(heap, granule), ~bits_of(granule, end));
}

/* Returns the first granule that may be free above the highest bit of `taken`. `word` is the bitmap word that holds
 * `granule`. */
static inline uint32_t skip_taken(uint32_t granule, uint32_t word, uint32_t taken)
{
    uint32_t free_above = ~word & UINT32_MAX << (31 - __builtin_clz(taken));
    return next_word(granule) - (free_above ? 1 + __builtin_clz(free_above & -free_above) : 0);
}

/* Tries to allocate the granules from `start` up to `end`. Returns 0 on success. Otherwise it allocates none, and
 * returns the next start that is worth trying. Words are claimed from the highest down, so a thread that runs into
 * another's unfinished claim moves on above it, and cannot make that claim fail as well. */
static inline uint32_t claim(GLOBAL heap_control *heap, uint32_t start, uint32_t end)
{
    KEEP_ROLLED
    for (uint32_t held = end, granule; held > start; held = granule) {
        granule = next_word(held - 1) - HEAP_GRANULES_PER_WORD;
        granule = granule > start ? granule : start;
        uint32_t wanted = bits_of(granule, end);
        uint32_t word = peek(word_of(heap, granule));
        if (!(word & wanted)) {
            word = __sync_fetch_and_or(word_of(heap, granule), wanted);
            if (!(word & wanted))
                continue;
            __sync_fetch_and_and(word_of(heap, granule), word | ~wanted);
        }
        release(heap, held, end);
        return skip_taken(granule, word, word & wanted);
    }
    return 0;
}

static inline GLOBAL uint32_t *header_of(const GLOBAL heap_control *heap, uint32_t granule)
{
    return (GLOBAL uint32_t *)(heap->first_granule + (uint64_t)granule * HEAP_GRANULE_BYTES);
}

void *malloc(size_t size)
{
    GLOBAL heap_control *heap = the_heap();
    uint32_t total = heap->granule_count;
    if (size >= (size_t)total * HEAP_GRANULE_BYTES)
        return NULL;
    uint32_t length = 1 + ((uint32_t)size + HEAP_GRANULE_BYTES - 1) / HEAP_GRANULE_BYTES;
    if (peek(&heap->granules_used) + length > total)
        return NULL;
    uint32_t start = __sync_fetch_and_add(&heap->cursor, length) % total;
    KEEP_ROLLED
    for (uint32_t searched = 0; searched < total;) {
        uint32_t next = start + length > total ? total : claim(heap, start, start + length);
        if (!next) {
            __sync_fetch_and_add(&heap->granules_used, length);
            fence(); /* Orders the previous owner's accesses before ours. */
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
    uint64_t offset = (uint64_t)pointer - HEAP_GRANULE_BYTES - heap->first_granule;
    uint32_t start = (uint32_t)offset / HEAP_GRANULE_BYTES;
    uint32_t length = 0;
    if (offset < (uint64_t)heap->granule_count * HEAP_GRANULE_BYTES && offset % HEAP_GRANULE_BYTES == 0)
        length = __sync_lock_test_and_set(header_of(heap, start), HEADER_KEY) ^ HEADER_KEY;
    if (!length || length > heap->granule_count - start) {
        claim_failure(SERVICES_BAD_FREE);
        __builtin_trap();
    }
    fence();
    __sync_fetch_and_sub(&heap->granules_used, length);
    release(heap, start, start + length);
}
