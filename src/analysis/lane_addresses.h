/* The low word of an address, as a sum that shows how it differs between lanes:
 *
 *     &tile[threadIdx.y][k + 1]    // 4 + a table of 132 * threadIdx.y + @tile + 4 * k
 *
 * All arithmetic is modulo 2^32. Sums, products and changes of width keep their meaning there, so nothing is assumed
 * about overflow, and a generic address has the same form as the shared or global one that it stands for. */
#ifndef ANALYSIS_LANE_ADDRESSES_H
#define ANALYSIS_LANE_ADDRESSES_H

#include "analysis/thread_tables.h"
#include "analysis/uniformity.h"

enum {
    MAX_ADDRESS_TERMS = 12
};

/* An unknown number times a coefficient. */
typedef struct address_term {
    ir_value value;
    uint32_t coefficient;
    uint32_t possible; /* The bits of the number that may be set. */
    bool is_uniform;   /* The lanes of a warp that compute it together get the same number. */
    bool is_progress;  /* The number is not the value, a loop's counter, but how far that has moved from its start. */
} address_term;

typedef struct lane_address {
    uint32_t constant;
    const uint32_t *offsets; /* For each thread, the part that its index decides. Equal parts often share a table. */
    uint32_t term_count;
    address_term terms[MAX_ADDRESS_TERMS];
} lane_address;

typedef struct lane_addresses {
    thread_tables threads;
    uniformity_analysis uniformity; /* Its `values` are NULL where that analysis does not apply. */
    uint32_t analyzed_values;       /* Values that were made later have no facts there. */
    map offset_numbers;             /* From a list of terms to the index of their sum in `offsets`, plus 1. */
    ARRAY(const uint32_t *) offsets;
} lane_addresses;

/* `block` is the size of a thread block, or zeros. */
lane_addresses lane_addresses_create(arena *memory, const ir_function *function, const uint32_t *block);

lane_address lane_address_of(lane_addresses *known, ir_value address);

#endif
