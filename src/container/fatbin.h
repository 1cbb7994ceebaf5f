/* A fatbin holds one source file's device code, as an entry for each architecture and kind. */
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
    fatbin_kind kind; /* There are others, such as link-time optimisation's. */
    uint32_t architecture;
    uint64_t flags;
    uint64_t expanded_size;
    span payload;
} fatbin_entry;

/* With its header, from that header alone. */
uint64_t fatbin_size(span header);

/* The PTX that suits the translator best, or else some other entry. */
fatbin_entry fatbin_choose(span fatbin);

span fatbin_expand(arena *memory, const fatbin_entry *entry);

#endif
