/* Fatbins made by hand, so that tests need no toolkit. tests/cuda/containers.sh reads nvcc's own. */
#ifndef TESTS_CONTAINER_FATBINS_H
#define TESTS_CONTAINER_FATBINS_H

#include <stddef.h>
#include <stdint.h>

#define PTX_HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"

typedef enum packing {
    PLAIN = 0,
    LZ4 = 0x2000,
    ZSTD = 0x8000
} packing;

/* A zeroed one is not a fatbin until it gets an entry. */
typedef struct fatbin {
    _Alignas(8) uint8_t bytes[4096];
    size_t size;
} fatbin;

/* Kind 1 is PTX. */
void add_entry(fatbin *out, uint16_t kind, uint32_t architecture, packing how, const char *text);

#endif
