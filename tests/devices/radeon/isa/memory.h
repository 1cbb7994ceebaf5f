/* Loads, stores and atomics, in device memory, LDS and scratch. */
#ifndef RADEON_ISA_MEMORY_H
#define RADEON_ISA_MEMORY_H

#include "isa/formats.h"
#include "isa/wave.h"

enum {
    ADDRESS_BITS = 48,
    MAX_ACCESS_BYTES = 16
};

typedef enum segment {
    SEGMENT_GLOBAL,
    SEGMENT_LDS,
    SEGMENT_SCRATCH,
    SEGMENT_FLAT,  /* Any of those three: the high bits of the address decide. */
    SEGMENT_BUFFER /* Device memory or scratch: a buffer_descriptor decides. */
} segment;

typedef struct data_size {
    const char *names;
    unsigned bytes;
    bool is_signed;
} data_size;

typedef struct atomic_operands {
    uint64_t old;
    uint64_t value;
    uint64_t second; /* What a swap compares with. */
    unsigned bits;
    bool flushes;
} atomic_operands;

typedef uint64_t atomic_function(const atomic_operands *given);

typedef struct memory_access {
    segment space;
    operand address;     /* Vector: each lane's address or offset. */
    operand base;        /* Scalar: an address, an offset or a descriptor. */
    operand base_offset; /* Scalar: the offset into a buffer. */
    /* 2 for ds_read2 and ds_write2, which access two elements, each with its own offset and data. */
    unsigned element_count;
    int32_t offsets[2];
    unsigned data[2]; /* The first register of each element to store. */
    unsigned result;  /* The first register to load, or NO_REGISTER. */
    unsigned bytes;
    bool is_signed;
    unsigned halves;    /* Which halves of the register it uses: LOW_HALF, HIGH_HALF or both. */
    bool follows_lanes; /* ds_*_addtid: the address is M0 + 4 * lane. */
    bool skips_cache;
    atomic_function *atomic;
    register_use awaited; /* The queues that it joins, and the registers that are unusable until a wait. */
} memory_access;

/* What four scalar registers say of a buffer. */
typedef struct buffer_descriptor {
    uint64_t address;
    uint32_t size;
    bool is_scratch; /* Each lane has its own part of the buffer. */
} buffer_descriptor;

/* memory.c */
buffer_descriptor read_descriptor(const wave *self, unsigned first);
void execute_load(wave *self, const instruction *current);
void execute_store(wave *self, const instruction *current);
void execute_atomic(wave *self, const instruction *current);
void execute_append(wave *self, const instruction *current);

/* memory_decode.c: NULL for an unknown name. */
const data_size *find_data_size(const char *name);

/* atomics.c: `name` is like "min_i32" or "smin_x2". NULL if it is unknown. */
atomic_function *find_atomic(const char *name, unsigned *bytes);

#endif
