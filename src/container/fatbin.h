/* Reads NVIDIA's fatbin format. A fatbin holds the device code of one source file, with an entry for each architecture
 * and kind of code (PTX or machine code) that it was compiled to. */
#ifndef CONTAINER_FATBIN_H
#define CONTAINER_FATBIN_H

#include "container/span.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"

enum {
    FATBIN_HEADER_BYTES = 16
};

typedef enum fatbin_kind {
    FATBIN_NOTHING = 0,
    FATBIN_PTX = 1,
    FATBIN_CUBIN = 2
} fatbin_kind;

typedef struct fatbin_entry {
    fatbin_kind kind; /* Other values occur too, such as that of the IR for link-time optimisation. */
    uint32_t architecture;
    uint64_t flags;
    uint64_t expanded_size;
    span payload;
} fatbin_entry;

/* Returns the size of a whole fatbin, given only its header, or UINT64_MAX if the header is nonsense. */
uint64_t fatbin_size(span header);

/* Chooses the PTX for the newest architecture up to the given one or, failing that, for the oldest after it. If the
 * fatbin has no PTX, returns its first entry. */
fatbin_entry fatbin_choose(span fatbin, uint32_t architecture);

/* Returns the entry's payload, decompressed if necessary. */
span fatbin_expand(arena *memory, const fatbin_entry *entry);

#endif
