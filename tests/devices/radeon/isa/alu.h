/* Scalar and vector arithmetic. Decoding turns an instruction into one `alu_step`, or two for packed (v_pk_) and dual
 * (v_dual_) instructions. Executing a step widens its sources into a `calculation`, calls the function of its
 * `alu_form`, and narrows the result into the destination. So one function serves every size and encoding. */
#ifndef RADEON_ISA_ALU_H
#define RADEON_ISA_ALU_H

#include "isa/formats.h"
#include "isa/wave.h"

enum {
    MAX_SOURCES = 4,
    MAX_STEPS = 2
};

/* A comparison is the set of relations for which it is true: "le" is LESS | EQUAL. */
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
    const float_format *format; /* The result's, or the first source's if the result is no float. */
    unsigned count;             /* The number of lanes: 1 for a scalar instruction. */
    unsigned bits;              /* The width of the first source. */
    unsigned variant;           /* The relations of a comparison, or which sources of a dot product have signs. */
    bool is_ieee;               /* MODE's IEEE bit: min and max give NaN for a signalling NaN. */
} calculation;

typedef enum alu_option {
    QUARTER_RATE = 1 << 0,   /* Takes four times as long in the cycle model. */
    FLUSHES = 1 << 1,        /* Flushes f32 subnormals, whatever the MODE register says. */
    KEEPS_INPUTS = 1 << 2,   /* Never flushes a subnormal source. */
    SEES_SIGNALS = 1 << 3,   /* Tells a signalling NaN from a quiet one. */
    TOWARDS_ZERO = 1 << 4,   /* Rounds towards zero, whatever the MODE register says. */
    SATURATES = 1 << 5,      /* Behaves as if it had the `clamp` modifier. */
    PACKS_SOURCES = 1 << 6,  /* Each of two sources gives a half of the result. */
    REVERSES = 1 << 7,       /* The first two sources change places, as in v_subrev. */
    INDEXES_SOURCE = 1 << 8, /* M0 is added to the number of the source register, as in v_movrels. */
    INDEXES_RESULT = 1 << 9, /* The same for the destination, as in v_movreld. */
    SELECTS = 1 << 10,       /* v_cndmask: a lane reads only the source that its mask chooses. */
    /* Picks bytes from two sources, as v_perm does. Compilers pass any register as a source that they do not need, so
     * the result is poison (see wave.h) only if both are. */
    MERGES = 1 << 11
} alu_option;

/* A row of the tables in integer.c and float.c:
 *
 *     {"cndmask_b*", "* = * * mask", choose_second, SELECTS}     // v_cndmask_b16, v_cndmask_b32, v_dual_cndmask_b32
 *
 * `names` are mnemonics with spaces between them. One may leave out its prefix ("s_", "v_", "v_pk_" or "v_dual_"), and
 * end in * for any size. Where several rows match, the one that leaves out least is used.
 *
 * `signature` is "RESULTS = SOURCES", in the order of the operands, of these words:
 *   u32, i24, f16...  an operand of that type; r16 is a float's bits. A * stands for the mnemonic's own type or size.
 *   mask              a bit for each lane in a scalar operand, or else in VCC; for a scalar instruction, SCC
 *   scc, nonzero      a scalar instruction sets SCC from calculation.flag, or from whether the result is not zero
 *   old               the destination is a source too */
typedef struct alu_form {
    const char *names;
    const char *signature;
    void (*calculate)(calculation *work);
    unsigned options;
} alu_form;

/* Each ends in a row with no names. */
extern const alu_form integer_forms[], float_forms[];

/* Defines an alu_form's function, which runs `statements` for each lane with that lane's sources in a, b and c. */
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

/* A source or a destination: the `width` bits from bit `shift` of a register or a constant, as a value of `bits` bits.
 */
typedef struct place {
    uint8_t kind; /* A value_kind. */
    uint8_t bits;
    uint8_t shift;
    uint8_t width;
    bool sign_extends; /* A source's field is sign-extended. A result's sign fills the bits above it. */
    bool keeps_rest;   /* Writing the field preserves the register's other bits. */
    bool negates;
    bool is_absolute;
    uint16_t first; /* The first register, or NO_REGISTER for a constant. */
    uint64_t constant;
} place;

typedef struct alu_step {
    const alu_form *form;
    place sources[MAX_SOURCES];
    place result;
    uint16_t flag_registers[2]; /* Where calculation.flag goes, or NO_REGISTER. */
    uint8_t source_count;
    uint8_t variant;
    bool is_scalar;
    bool sets_nonzero;
    bool clamps;
    bool is_mixed; /* It calculates in f32, whatever its result. */
    double scale;  /* The output modifier. */
} alu_step;

/* A DPP modifier (data-parallel primitives): lane i reads its first source from lane from[i]. */
typedef struct lane_pattern {
    int8_t from[MAX_LANES]; /* Negative for none. */
    uint64_t enabled;
    bool gives_zero; /* A lane with no active lane to read gets 0. If false, it is not written. */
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

/* alu_forms.c: the mnemonic's row, or NULL. `type` gets its last part, such as "f32". */
const alu_form *find_alu_form(const char *mnemonic, const char **type);

/* alu_operands.c */

/* Fills in the places of a step from the operands, as its form's signature says. `half` says which half of a
 * packed instruction the step is. Returns false if the operands do not fit the signature. */
bool read_operands(statement *text, const char *type, unsigned half, alu_step *step);

/* dpp.c: returns false if the instruction has no DPP modifier. */
bool read_lane_pattern(statement *text, lane_pattern *pattern);

#endif
