/* Arithmetic, scalar and vector. An instruction is one or two steps, each of which reads its sources into arrays of
 * wide values, applies a function of a table to them, and writes the result back. */
#ifndef RADEON_ISA_ALU_H
#define RADEON_ISA_ALU_H

#include "isa/formats.h"
#include "isa/wave.h"

enum {
    MAX_SOURCES = 4,
    MAX_STEPS = 2
};

/* What a comparison accepts. */
enum {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4,
    UNORDERED = 8
};

/* Integers are extended as their type says, floats are doubles, and a lane's bit of a mask is 0 or 1. */
typedef union lane_values {
    uint64_t u[MAX_LANES];
    int64_t i[MAX_LANES];
    double f[MAX_LANES];
} lane_values;

typedef struct calculation {
    _Alignas(32) lane_values in[MAX_SOURCES];
    lane_values out;
    lane_values flag;           /* A carry, or the outcome of a comparison. */
    const float_format *format; /* Of the result, or else of the first source. */
    unsigned count;             /* Of lanes. A scalar instruction has one. */
    unsigned bits;              /* Of the first source. */
    unsigned variant;           /* The relations of a comparison, or which sources of a dot product have signs. */
    bool is_ieee;               /* A signalling NaN wins a minimum or a maximum. */
} calculation;

typedef enum alu_option {
    QUARTER_RATE = 1 << 0,
    FLUSHES = 1 << 1,       /* f32 subnormals, whatever the mode. */
    KEEPS_INPUTS = 1 << 2,  /* Never flushes them. */
    SEES_SIGNALS = 1 << 3,  /* Tells a signalling NaN from a quiet one. */
    TOWARDS_ZERO = 1 << 4,  /* Whatever the mode. */
    SATURATES = 1 << 5,     /* As with `clamp`. */
    PACKS_SOURCES = 1 << 6, /* Each of two sources gives a half of the result. */
    REVERSES = 1 << 7,      /* The first two sources change places. */
    INDEXES_SOURCE = 1 << 8,
    INDEXES_RESULT = 1 << 9,
    SELECTS = 1 << 10, /* It needs only the source that it chooses. */
    MERGES = 1 << 11   /* Bytes of two sources, of which one may only fill space. It takes both to poison the result. */
} alu_option;

/* A name may leave out its "s_", "v_", "v_pk_" or "v_dual_", and have * for the size that it ends in. The most exact
 * name wins. A signature is "RESULTS = SOURCES", in the order of the operands, of these words:
 *   u32, i24, f16...  an operand of that type; r16 is a float's bits. A * stands for the name's own type or size.
 *   mask              a bit for each lane in a scalar operand, or else in VCC; for a scalar instruction, SCC
 *   scc, nonzero      a scalar instruction sets SCC from the flag, or from the result
 *   old               the result's register is read too */
typedef struct alu_form {
    const char *names;
    const char *signature;
    void (*calculate)(calculation *work);
    unsigned options;
} alu_form;

/* Each ends in a row with no names. */
extern const alu_form integer_forms[], float_forms[];

/* A function of the tables. Its statements see a lane's sources as a, b and c. */
#define LANEWISE(name, type, member, statements)                                                     \
    static void name(calculation *work)                                                              \
    {                                                                                                \
        __attribute__((unused)) const unsigned bits = work->bits, variant = work->variant;           \
        for (size_t lane = 0, count = work->count; lane < count; lane++) {                           \
            __attribute__((unused)) type a = work->in[0].member[lane], b = work->in[1].member[lane], \
                                         c = work->in[2].member[lane];                               \
            statements;                                                                              \
        }                                                                                            \
    }

typedef enum value_kind {
    VALUE_NONE,
    VALUE_UNSIGNED,
    VALUE_SIGNED,
    VALUE_REAL,
    VALUE_RAW_REAL,
    VALUE_MASK
} value_kind;

/* A source or a result: a field of a register, or of a constant. */
typedef struct place {
    uint8_t kind;
    uint8_t bits;
    uint8_t shift;
    uint8_t width;
    bool sign_extends; /* The field, before it is taken as its type; or the result, above its field. */
    bool keeps_rest;   /* Of a result's register. */
    bool negates;
    bool is_absolute;
    uint16_t first; /* NO_REGISTER for a constant. */
    uint64_t constant;
} place;

typedef struct alu_step {
    const alu_form *form;
    place sources[MAX_SOURCES];
    place result;
    uint16_t flag_registers[2]; /* Or NO_REGISTER. */
    uint8_t source_count;
    uint8_t variant;
    bool is_scalar;
    bool sets_nonzero;
    bool clamps;
    bool is_mixed; /* It calculates in f32, whatever its result. */
    double scale;  /* The output modifier. */
} alu_step;

/* Which lane each takes its first source from. */
typedef struct lane_pattern {
    int8_t from[MAX_LANES]; /* Negative for none. */
    uint64_t enabled;
    bool gives_zero; /* Where there is no active lane to read. Otherwise the lane is not written. */
    bool reads_inactive;
} lane_pattern;

typedef struct alu_instruction {
    unsigned step_count;
    bool has_pattern;
    alu_step steps[MAX_STEPS];
    lane_pattern pattern;
} alu_instruction;

/* alu.c */
void execute_alu(wave *self, const instruction *current);

/* alu_forms.c: NULL if there is none. `type` gets what the name ends in. */
const alu_form *find_alu_form(const char *mnemonic, const char **type);

/* alu_operands.c */

/* Fills in the places of a step from the operands, as its form's signature says. `half` is that of a packed
 * instruction. Returns false if they do not agree. */
bool read_operands(statement *text, const char *type, unsigned half, alu_step *step);

/* dpp.c: false if the instruction has none. */
bool read_lane_pattern(statement *text, lane_pattern *pattern);

#endif
