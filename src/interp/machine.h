/* What the parts of the interpreter share. A module is decoded into steps, whose operands are slots in a frame of
 * 64-bit words. A value takes one slot, or two for 128 bits, and a vector's lanes are packed from the low end. */
#ifndef INTERP_MACHINE_H
#define INTERP_MACHINE_H

#include "interp/interp.h"
#include "ir/matrix.h"

/* A step's code is an ir_op or one of these. Phis, variables and bit casts become moves. */
enum {
    STEP_MOVE = IR_OP_COUNT,
    STEP_FRAME_ADDRESS, /* `immediate` bytes into the activation's local memory. */
    STEP_INTEGER,       /* Left to ir_evaluate_integer(). */
    STEP_FLOAT,         /* Left to ir_evaluate_float(). */
    STEP_REPEAT         /* A jump along a back edge. */
};

enum {
    STEP_OPERANDS = 4,
    MAX_GROUP_SIZE = 64
};

typedef struct step {
    uint8_t code;
    uint8_t words; /* Of the result. */
    uint8_t operand_count;
    ir_type operand_type; /* Of the first, or for a store of the value. */
    uint32_t result;
    uint32_t operands[STEP_OPERANDS];
    uint32_t position;  /* In the function's linear order; for a jump, of its target. */
    uint32_t list;      /* A jump's target. For a branch, call or return, where its numbers start in `lists`. */
    uint64_t immediate; /* Unless the code has its own use for it, a mask of the result's bits. */
    const ir_instruction *source;
} step;

typedef struct routine {
    const ir_function *function;
    uint32_t entry;
    uint32_t *arguments;       /* The slot of each. */
    ARRAY(uint64_t) constants; /* What the first slots start with. */
    uint32_t frame_words;
    uint32_t local_bytes;
    uint32_t local_alignment;
} routine;

typedef struct activation {
    const routine *routine;
    uint32_t call; /* The caller's step. */
    uint32_t base; /* In the thread's words. */
    uint32_t local_base;
    uint32_t saved_local_bytes;
    uint32_t saved_stack_top;
    uint32_t recursion_bytes; /* What this activation and its callers count against the stack. */
} activation;

/* A thread has one from its first step to its exit, and then the next thread takes it over. */
typedef struct storage {
    ARRAY(activation) calls;
    ARRAY(uint64_t) words;
    ARRAY(uint8_t) local;
} storage;

typedef enum thread_state {
    THREAD_RUNNING,
    THREAD_PAUSED,  /* Until the threads behind it in its group have caught up. */
    THREAD_WAITING, /* For the other threads of its warp. */
    THREAD_ARRIVED, /* For other warps, at a barrier. */
    THREAD_EXITED
} thread_state;

typedef struct thread {
    struct thread_block *block;
    uint32_t index;
    thread_state state;
    uint32_t next; /* A step. The thread stops before it. */
    uint32_t stack_top;
    uint64_t *slots;
    storage *storage;
} thread;

typedef struct barrier {
    uint32_t arrived;  /* In warps, like `expected`. */
    uint32_t expected; /* 0 for all that have not exited. */
    uint32_t count;    /* Of true predicates. */
} barrier;

typedef struct thread_block {
    uint32_t id[3];
    thread *threads;
    uint8_t *shared;
    uint32_t live_threads;
    uint32_t live_groups;
    barrier barriers[IR_BARRIER_NAMES];
} thread_block;

/* A warp, or in lockstep a subgroup. */
typedef struct group {
    thread *lanes;
    uint32_t size;
} group;

typedef struct machine {
    arena *memory;
    ptx2spv_context *context;
    interp_memory *global;
    const interp_launch *launch;
    uint64_t hidden[HIDDEN_COUNT];
    uint8_t *parameters; /* The param space, which in a lowered kernel is the push constants. */
    uint32_t parameter_bytes;

    /* From decoding. */
    ARRAY(step) steps;
    u32_array lists;
    routine *routines;
    uint32_t static_shared_bytes;
    uint32_t shared_bytes;
    uint32_t stack_base; /* Local memory holds the symbols that belong to no call, the stack, and then activations. */
    uint32_t stack_limit;
    bool converges;  /* The kernel can tell which threads run together. */
    bool is_padded;  /* It runs as a flat workgroup of whole subgroups. */
    bool has_poison; /* It is lowered, and each value has a word before it for poison.c. */

    uint32_t thread_count; /* In a block. */
    uint32_t group_size;
    ARRAY(storage *) spare_storage;
    int32_t budget; /* What is left of the time slice. */
    bool polled;    /* A thread has read memory that another may be about to write. */
    uint64_t changes;
} machine;

enum {
    SLICE_ITERATIONS = 4096,
    POLL_COST = SLICE_ITERATIONS / 8
};

static inline const step *step_of(const machine *state, const thread *self)
{
    return &state->steps.items[self->next];
}

static inline uint64_t operand_of(const machine *state, const thread *self, uint32_t index)
{
    return self->slots[step_of(state, self)->operands[index]];
}

/* For a call or a matrix operation, which may have more operands than a step holds. */
static inline uint64_t listed_operand(const machine *state, const thread *self, uint32_t index)
{
    return self->slots[state->lists.items[step_of(state, self)->list + 2 * index]];
}

static inline uint32_t words_of(ir_type type)
{
    return ir_type_bits(type) > 64 ? 2 : 1;
}

/* Fails the launch at the thread's step, and says which thread it is. */
noreturn void interp_fail(const machine *state, const thread *self, const char *format, ...) PRINTF_LIKE(3);

/* decode.c */
void interp_decode(machine *state);

/* execute.c: runs a thread until it stops or the budget is spent. */
void interp_execute(machine *state, thread *self);

/* call.c */
void interp_start_thread(machine *state, thread *self);
void interp_call(machine *state, thread *self);
void interp_return(machine *state, thread *self);
void interp_exit(machine *state, thread *self);

/* access.c: the thread's step is a load, a store or an atomic. */
void interp_access(machine *state, thread *self);

/* Up to 8 bytes, in the space of the thread's step. */
uint64_t interp_load(machine *state, const thread *self, uint64_t address, uint32_t size);
void interp_store(machine *state, const thread *self, uint64_t address, uint32_t size, uint64_t bits);

/* matrix.c: runs the matrix operation that the members have come to. */
void interp_matrix(machine *state, group warp, uint64_t members);
uint64_t interp_read_element(const machine *state, const thread *self, uint32_t first, matrix_element type, uint32_t i);
void interp_set_fragments(const machine *state, const thread *self, const uint64_t *registers);

/* The arithmetic of a product. It is done in f32, f64 or 64-bit integers. */
uint64_t interp_widen_element(matrix_element type, uint64_t bits);
uint64_t interp_multiply_add(const matrix_form *form, ir_rounding rounding, uint64_t a, uint64_t b, uint64_t sum);
uint64_t interp_narrow_element(const matrix_form *form, uint64_t sum);

/* coopmat.c: likewise, on the matrices of a device. */
void interp_coopmat(machine *state, group lanes, uint64_t members);

/* collective.c. These report whether a thread can go on. The first completes what the lanes wait for, where it can. */
bool interp_complete_waits(machine *state, group warp);
bool interp_resume_paused(machine *state, group lanes, bool all);
bool interp_release_barriers(machine *state, thread_block *block);

/* poison.c: checks the thread's step before it runs, and marks its result. */
void interp_track_poison(const machine *state, const thread *self);

/* Marks the result of the thread's step as one that SPIR-V leaves undefined. */
void interp_poison_result(const machine *state, const thread *self);

#endif
