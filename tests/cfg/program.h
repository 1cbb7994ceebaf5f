/* A graph as a kernel. Each thread reads a seed from its word of the one buffer. Each node mixes some registers and a
 * value from a distant dominator into a hash, stores that in the word, and chooses its successor by it. So the word
 * depends on the whole path, and on every value that is live across blocks. */
#ifndef TESTS_CFG_PROGRAM_H
#define TESTS_CFG_PROGRAM_H

#include "cfg/dominators.h"
#include "ir/ir.h"
#include "support/text.h"

typedef struct program {
    arena *memory;
    const cfg_graph *graph;
    cfg_dominators dominators;
    uint32_t max_steps;    /* Nodes that a thread runs before its word is compared anyway. */
    ir_function *function; /* Block n is node n. It has variables until the caller promotes them. */
    ir_value seed;         /* The instructions before this one only find the thread's word. */
} program;

typedef struct outcome {
    uint32_t word;
    bool finished;
} outcome;

program build_program(arena *memory, const cfg_graph *graph);

/* The dominator whose value the node uses. */
uint32_t distant_dominator(const program *subject, uint32_t node);

/* Walks the graph itself. */
outcome run_graph(const program *subject, uint32_t seed);

/* Needs the variables. */
void write_ptx(const program *subject, text *out);

/* These two need the variables promoted. The SPIR-V has no merge instructions. */
void write_llvm(const program *subject, text *out);
u32_array write_spirv(const program *subject);

/* Runs what write_spirv() gave, or its structured form, once for each seed. */
void run_spirv(const program *subject, const uint32_t *words, size_t count, const uint32_t *seeds, uint32_t seed_count,
               outcome *outcomes);

#endif
