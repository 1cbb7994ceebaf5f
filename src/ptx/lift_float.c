/* Lifts floating-point arithmetic (PTX ISA, "Floating-Point Instructions" and "Half Precision Floating-Point
 * Instructions"). A packed instruction becomes one operation for each lane. */
#include "ptx/lift.h"

#include "ir/float_builder.h"

/* A rule's variant holds an ir_op, and a bit for each kind of modifier that the instruction accepts. */
enum {
    OP_MASK = 0xff,
    NEAREST = 1 << 8,
    DIRECTED = 1 << 9,
    APPROXIMATE = 1 << 10,
    FULL = 1 << 11,
    MAY_OMIT_ROUNDING = 1 << 12, /* The rounding modifier may be omitted. */
    FTZ = 1 << 13,
    SATURATE = 1 << 14,
    RELU = 1 << 15,
    KEEP_NAN = 1 << 16, /* Allows .NaN, and also .xorsign.abs. */
    ROUNDED = NEAREST | DIRECTED
};

enum {
    MAX_SOURCES = 3
};

typedef struct modifier {
    const char *spelling;
    uint32_t permission;
    uint16_t value;
} modifier;

static const modifier roundings[] = {
    {"rn", NEAREST, IR_ROUND_NEAREST},
    {"rz", DIRECTED, IR_ROUND_ZERO},
    {"rm", DIRECTED, IR_ROUND_DOWN},
    {"rp", DIRECTED, IR_ROUND_UP},
    {"approx", APPROXIMATE, IR_ROUND_APPROXIMATE},
    {"full", FULL, IR_ROUND_FULL_RANGE},
};

static const modifier flags[] = {
    {"ftz", FTZ, IR_FTZ}, {"sat", SATURATE, IR_SATURATE}, {"relu", RELU, IR_RELU}, {"NaN", KEEP_NAN, IR_KEEP_NAN}};

static bool accept(lifter *state, const modifier *candidate)
{
    return state->rule->variant & candidate->permission && lift_accept(state, candidate->spelling);
}

static ir_rounding take_rounding(lifter *state)
{
    lift_choice choices[sizeof roundings / sizeof *roundings + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < sizeof roundings / sizeof *roundings; i++) {
        if (state->rule->variant & roundings[i].permission)
            choices[count++] = (lift_choice){roundings[i].spelling, roundings[i].value};
    }
    return !count || state->rule->variant & MAY_OMIT_ROUNDING ? lift_choose(state, choices)
                                                              : lift_require(state, choices);
}

static ir_mode take_mode(lifter *state)
{
    ir_mode mode = {.rounding = take_rounding(state)};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        if (accept(state, &flags[i]))
            mode.flags |= flags[i].value;
    }
    if (mode.flags & IR_SATURATE && mode.flags & IR_RELU)
        lift_invalid(state, ".sat and .relu exclude each other");
    return mode;
}

typedef ir_value (*lane_builder)(ir_builder *builder, ir_op op, ir_mode mode, const ir_value *sources, uint32_t count);

static void lift_lanes(lifter *state, ir_builder *builder, lane_builder build, ir_mode mode, uint32_t count)
{
    ir_value packed[MAX_SOURCES];
    for (uint32_t i = 0; i < count; i++)
        packed[i] = lift_read(state, 1 + i, state->type);
    ir_value results[IR_MAX_LANES];
    unsigned lanes = ir_type_lanes(ptx_ir_type(state->type));
    for (unsigned lane = 0; lane < lanes; lane++) {
        ir_value sources[MAX_SOURCES];
        for (uint32_t i = 0; i < count; i++)
            sources[i] = ir_build_extract(builder, packed[i], lane);
        results[lane] = build(builder, state->rule->variant & OP_MASK, mode, sources, count);
    }
    lift_write(state, 0, ir_build_vector(builder, results, lanes));
}

static ir_value build_plain(ir_builder *builder, ir_op op, ir_mode mode, const ir_value *sources, uint32_t count)
{
    return ir_build(builder, op, ir_type_of(builder->function, sources[0]), mode, sources, count);
}

static void lift_unary(lifter *state, ir_builder *builder)
{
    lift_lanes(state, builder, build_plain, take_mode(state), 1);
}

static void lift_binary(lifter *state, ir_builder *builder)
{
    lift_lanes(state, builder, build_plain, take_mode(state), 2);
}

static void lift_fma(lifter *state, ir_builder *builder)
{
    ir_mode mode = take_mode(state);
    if (mode.rounding == IR_ROUND_DEFAULT)
        mode.rounding = IR_ROUND_NEAREST;
    lift_lanes(state, builder, build_plain, mode, 3);
}

static ir_value build_xor_sign(ir_builder *builder, ir_op op, ir_mode mode, const ir_value *sources, uint32_t count)
{
    ir_value magnitudes[2];
    ir_value bits[2];
    for (uint32_t i = 0; i < 2; i++) {
        magnitudes[i] = ir_build_unary(builder, IR_FABS, sources[i]);
        bits[i] = ir_build_bits(builder, sources[i]);
    }
    ir_value result = build_plain(builder, op, mode, magnitudes, count);
    ir_value number = ir_build_copy_sign(builder, result, ir_build_binary(builder, IR_XOR, bits[0], bits[1]));
    return ir_build_select(builder, ir_build_is_nan(builder, result), result, number);
}

static void lift_min_or_max(lifter *state, ir_builder *builder)
{
    bool xor_sign = state->rule->variant & KEEP_NAN && lift_accept(state, "xorsign");
    if (xor_sign && !lift_accept(state, "abs"))
        lift_invalid(state, ".xorsign needs .abs");
    lift_lanes(state, builder, xor_sign ? build_xor_sign : build_plain, take_mode(state), 2);
}

static ir_value build_root(ir_builder *builder, ir_op op, ir_mode mode, ir_value x)
{
    if (op != IR_FDIV)
        return build_plain(builder, op, mode, &x, 1);
    ir_value one = ir_power_of_two(builder->function, ir_type_of(builder->function, x), 0);
    if (mode.rounding == IR_ROUND_APPROXIMATE)
        mode.rounding = IR_ROUND_FULL_RANGE;
    return build_plain(builder, op, mode, IR_OPERANDS(one, x));
}

static ir_value high_word(ir_builder *builder, ir_value x)
{
    ir_value bits = ir_build_with_constant(builder, IR_AND, ir_build_bits(builder, x), ~low_mask(32));
    return ir_build_bitcast(builder, IR_F64, bits);
}

/* Lifts rcp and rsqrt. Their .approx.ftz.f64 forms use only the high 32 bits of the operand and of the result. */
static void lift_reciprocal(lifter *state, ir_builder *builder)
{
    ir_op op = state->rule->variant & OP_MASK;
    ir_mode mode = take_mode(state);
    ir_value x = lift_read(state, 1, state->type);
    bool is_gross = state->type == PTX_F64 && mode.rounding == IR_ROUND_APPROXIMATE && mode.flags & IR_FTZ;
    if (is_gross) {
        ir_value result = build_root(builder, op, mode, high_word(builder, x));
        lift_write(state, 0, high_word(builder, ir_build_canonical_nan(builder, result, result)));
        return;
    }
    if (state->type == PTX_F64 && op == IR_FDIV && mode.rounding == IR_ROUND_APPROXIMATE)
        lift_invalid(state, "rcp.approx.f64 needs .ftz");
    lift_write(state, 0, build_root(builder, op, mode, x));
}

static void lift_copy_sign(lifter *state, ir_builder *builder)
{
    ir_value sign = lift_read(state, 1, state->type);
    ir_value magnitude = lift_read(state, 2, state->type);
    lift_write(state, 0, ir_build_copy_sign(builder, magnitude, sign));
}

typedef enum property {
    FINITE = IR_LESS,
    INFINITE = IR_EQUAL,
    NUMBER = IR_LESS | IR_EQUAL,
    /* The values up to here are the conditions for comparing the magnitude's bits with infinity's. */
    NOT_A_NUMBER = IR_GREATER,
    NORMAL,
    SUBNORMAL
} property;

static void lift_test(lifter *state, ir_builder *builder)
{
    static const lift_choice properties[] = {{"finite", FINITE},
                                             {"infinite", INFINITE},
                                             {"number", NUMBER},
                                             {"notanumber", NOT_A_NUMBER},
                                             {"normal", NORMAL},
                                             {"subnormal", SUBNORMAL},
                                             {0}};
    property wanted = lift_require(state, properties);
    float_format format = format_of_type(ptx_ir_type(state->type));
    ir_value magnitude = ir_build_magnitude_bits(builder, lift_read(state, 1, state->type));
    if (wanted <= NOT_A_NUMBER) {
        lift_write(state, 0, ir_build_compare_constant(builder, wanted, magnitude, format_infinity(format)));
        return;
    }
    /* PTX counts zero as normal. Subtracting 1 wraps it around, so that it fails the test for a subnormal. */
    ir_value below = ir_build_with_constant(builder, IR_SUB, magnitude, 1);
    ir_value result = ir_build_compare_constant(builder, IR_LESS, below, format_smallest_normal(format) - 1);
    if (wanted == NORMAL) {
        ir_value finite = ir_build_compare_constant(builder, IR_LESS, magnitude, format_infinity(format));
        result = ir_build_binary(builder, IR_XOR, finite, result);
    }
    lift_write(state, 0, result);
}

#define F16 (PTX_ONLY(F16) | PTX_ONLY(F16X2))
#define BF16 (PTX_ONLY(BF16) | PTX_ONLY(BF16X2))
#define F32 PTX_ONLY(F32)
#define F32X2 PTX_ONLY(F32X2)
#define F64 PTX_ONLY(F64)

const lift_rule lift_float_rules[] = {
    {"add", F32, lift_binary, IR_FADD | ROUNDED | MAY_OMIT_ROUNDING | FTZ | SATURATE},
    {"add", F32X2, lift_binary, IR_FADD | ROUNDED | MAY_OMIT_ROUNDING | FTZ},
    {"add", F64, lift_binary, IR_FADD | ROUNDED | MAY_OMIT_ROUNDING},
    {"add", F16, lift_binary, IR_FADD | NEAREST | MAY_OMIT_ROUNDING | FTZ | SATURATE},
    {"add", BF16, lift_binary, IR_FADD | NEAREST | MAY_OMIT_ROUNDING},
    {"sub", F32, lift_binary, IR_FSUB | ROUNDED | MAY_OMIT_ROUNDING | FTZ | SATURATE},
    {"sub", F32X2, lift_binary, IR_FSUB | ROUNDED | MAY_OMIT_ROUNDING | FTZ},
    {"sub", F64, lift_binary, IR_FSUB | ROUNDED | MAY_OMIT_ROUNDING},
    {"sub", F16, lift_binary, IR_FSUB | NEAREST | MAY_OMIT_ROUNDING | FTZ | SATURATE},
    {"sub", BF16, lift_binary, IR_FSUB | NEAREST | MAY_OMIT_ROUNDING},
    {"mul", F32, lift_binary, IR_FMUL | ROUNDED | MAY_OMIT_ROUNDING | FTZ | SATURATE},
    {"mul", F32X2, lift_binary, IR_FMUL | ROUNDED | MAY_OMIT_ROUNDING | FTZ},
    {"mul", F64, lift_binary, IR_FMUL | ROUNDED | MAY_OMIT_ROUNDING},
    {"mul", F16, lift_binary, IR_FMUL | NEAREST | MAY_OMIT_ROUNDING | FTZ | SATURATE},
    {"mul", BF16, lift_binary, IR_FMUL | NEAREST | MAY_OMIT_ROUNDING},
    {"fma", F32, lift_fma, IR_FMA | ROUNDED | FTZ | SATURATE},
    {"fma", F32X2, lift_fma, IR_FMA | ROUNDED | FTZ},
    {"fma", F64, lift_fma, IR_FMA | ROUNDED},
    {"fma", F16, lift_fma, IR_FMA | NEAREST | FTZ | SATURATE | RELU},
    {"fma", BF16, lift_fma, IR_FMA | NEAREST | RELU},
    /* Before PTX 3.2, mad did not need a rounding modifier. */
    {"mad", F32, lift_fma, IR_FMA | ROUNDED | MAY_OMIT_ROUNDING | FTZ | SATURATE},
    {"mad", F64, lift_fma, IR_FMA | ROUNDED | MAY_OMIT_ROUNDING},
    {"div", F32, lift_binary, IR_FDIV | ROUNDED | APPROXIMATE | FULL | FTZ},
    {"div", F64, lift_binary, IR_FDIV | ROUNDED},
    {"rcp", F32 | F64, lift_reciprocal, IR_FDIV | ROUNDED | APPROXIMATE | FTZ},
    {"sqrt", F32, lift_unary, IR_FSQRT | ROUNDED | APPROXIMATE | FTZ},
    {"sqrt", F64, lift_unary, IR_FSQRT | ROUNDED},
    {"rsqrt", F32 | F64, lift_reciprocal, IR_FRSQRT | APPROXIMATE | FTZ},
    {"abs", F32 | F16, lift_unary, IR_FABS | FTZ},
    {"abs", F64 | BF16, lift_unary, IR_FABS},
    {"neg", F32 | F16, lift_unary, IR_FNEG | FTZ},
    {"neg", F64 | BF16, lift_unary, IR_FNEG},
    {"min", F32 | F16, lift_min_or_max, IR_FMIN | FTZ | KEEP_NAN},
    {"min", BF16, lift_min_or_max, IR_FMIN | KEEP_NAN},
    {"min", F64, lift_min_or_max, IR_FMIN},
    {"max", F32 | F16, lift_min_or_max, IR_FMAX | FTZ | KEEP_NAN},
    {"max", BF16, lift_min_or_max, IR_FMAX | KEEP_NAN},
    {"max", F64, lift_min_or_max, IR_FMAX},
    {"sin", F32, lift_unary, IR_FSIN | APPROXIMATE | FTZ},
    {"cos", F32, lift_unary, IR_FCOS | APPROXIMATE | FTZ},
    {"lg2", F32, lift_unary, IR_FLOG2 | APPROXIMATE | FTZ},
    {"ex2", F32 | BF16, lift_unary, IR_FEXP2 | APPROXIMATE | FTZ},
    {"ex2", F16, lift_unary, IR_FEXP2 | APPROXIMATE},
    {"tanh", F32 | F16 | BF16, lift_unary, IR_FTANH | APPROXIMATE},
    {"copysign", F32 | F64, lift_copy_sign},
    {"testp", F32 | F64, lift_test},
    {0},
};
