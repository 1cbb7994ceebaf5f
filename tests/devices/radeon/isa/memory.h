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
    SEGMENT_FLAT,  /* Any of those, by its address. */
    SEGMENT_BUFFER /* Device memory or scratch, by its descriptor. */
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
    operand address;     /* Each lane's. */
    operand base;        /* Scalar: an address, an offset or a descriptor. */
    operand base_offset; /* A buffer's. */
    /* LDS can take two elements at once. */
    unsigned element_count;
    int32_t offsets[2];
    unsigned data[2]; /* Registers. */
    unsigned result;  /* Or NO_REGISTER. */
    unsigned bytes;
    bool is_signed;
    unsigned halves;    /* Of the register. */
    bool follows_lanes; /* It has no address operand: each lane takes its own word, from M0. */
    bool skips_cache;
    atomic_function *atomic;
    register_use awaited;
} memory_access;

/* What four scalar registers say of a buffer. */
typedef struct buffer_descriptor {
    uint64_t address;
    uint32_t size;
    bool is_scratch; /* It adds the lane's number. */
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
