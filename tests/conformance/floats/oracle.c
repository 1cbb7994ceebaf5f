#include "oracle.h"

#include <math.h>
#include <mpfr.h>
#include <string.h>

enum {
    WIDE_PRECISION = 128,
    E4M3_EXPONENT_BITS = 4,
    E4M3_LARGEST = 448
};

#define PI 3.14159265358979323846

static bool is(const form *instruction, const char *opcode)
{
    return !strcmp(instruction->opcode, opcode);
}

static int bias(const number_type *type)
{
    return (int)ones(type->exponent_bits - 1);
}

/* tf32 stands at the top of its word. */
static unsigned padding(const number_type *type)
{
    return type->bits - 1 - type->exponent_bits - type->fraction_bits;
}

static double smallest_normal(const number_type *type)
{
    return ldexp(1, 1 - bias(type));
}

static double largest(const number_type *type)
{
    return type->exponent_bits == E4M3_EXPONENT_BITS ? E4M3_LARGEST
                                                     : ldexp(2 - ldexp(1, -(int)type->fraction_bits), bias(type));
}

static int exponent_of(const number_type *type, double value)
{
    return ilogb(fmax(fmin(fabs(value), largest(type)), smallest_normal(type)));
}

static double unit_in_last_place(const number_type *type, double value)
{
    return ldexp(1, exponent_of(type, value) - (int)type->fraction_bits);
}

double decode_float(const number_type *type, uint64_t bits)
{
    uint64_t fraction = bits >> padding(type) & ones(type->fraction_bits);
    int field = (int)(bits >> (padding(type) + type->fraction_bits) & ones(type->exponent_bits));
    double significand = (field != 0) + ldexp((double)fraction, -(int)type->fraction_bits);
    double magnitude = ldexp(significand, (field ? field : 1) - bias(type));
    if (magnitude > largest(type))
        magnitude = fraction ? NAN : INFINITY;
    return copysign(magnitude, bits >> (type->bits - 1) & 1 ? -1 : 1);
}

/* Of a value that the type has. A NaN becomes the canonical one. */
static uint64_t encode_float(const number_type *type, double value)
{
    if (isnan(value))
        return ones(type->bits - 1) >> padding(type) << padding(type);
    uint64_t magnitude = ones(type->exponent_bits) << type->fraction_bits;
    if (!isinf(value)) {
        magnitude = (uint64_t)(exponent_of(type, value) + bias(type) - 1) << type->fraction_bits;
        magnitude += (uint64_t)(fabs(value) / unit_in_last_place(type, value));
    }
    return (uint64_t)(signbit(value) != 0) << (type->bits - 1) | magnitude << padding(type);
}

static mpfr_rnd_t direction_of(const form *instruction)
{
    static const mpfr_rnd_t directions[] = {
        ['n'] = MPFR_RNDN, ['a'] = MPFR_RNDN, ['z'] = MPFR_RNDZ, ['m'] = MPFR_RNDD, ['p'] = MPFR_RNDU};
    return directions[(size_t)instruction->direction];
}

/* `x` has the type's precision already, and `ternary` says which way it was rounded. */
static double fit_range(const number_type *type, mpfr_t x, int ternary, mpfr_rnd_t direction)
{
    mpfr_exp_t least = mpfr_get_emin();
    mpfr_exp_t most = mpfr_get_emax();
    mpfr_set_emin(2 - bias(type) - (int)type->fraction_bits);
    mpfr_set_emax(ilogb(largest(type)) + 1);
    mpfr_subnormalize(x, mpfr_check_range(x, ternary, direction), direction);
    mpfr_set_emin(least);
    mpfr_set_emax(most);
    return mpfr_get_d(x, MPFR_RNDN);
}

uint64_t nearest_float(const number_type *type, double value)
{
    mpfr_t x;
    mpfr_init2(x, type->fraction_bits + 1);
    value = fit_range(type, x, mpfr_set_d(x, value, MPFR_RNDN), MPFR_RNDN);
    mpfr_clear(x);
    return encode_float(type, value);
}

static int reciprocal(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t direction)
{
    return mpfr_ui_div(result, 1, x, direction);
}

/* MPFR's takes -0 to +infinity. */
static int reciprocal_root(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t direction)
{
    return mpfr_zero_p(x) ? reciprocal(result, x, direction) : mpfr_rec_sqrt(result, x, direction);
}

static int copy_sign(mpfr_ptr result, mpfr_srcptr sign, mpfr_srcptr x, mpfr_rnd_t direction)
{
    return mpfr_copysign(result, x, sign, direction);
}

static int compute(const form *instruction, mpfr_t result, mpfr_t *sources)
{
    static const struct {
        const char *opcode;
        int (*unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
        int (*binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    } functions[] = {
        {"cvt", mpfr_set},       {"add", NULL, mpfr_add}, {"sub", NULL, mpfr_sub},    {"mul", NULL, mpfr_mul},
        {"div", NULL, mpfr_div}, {"min", NULL, mpfr_min}, {"max", NULL, mpfr_max},    {"copysign", NULL, copy_sign},
        {"rcp", reciprocal},     {"sqrt", mpfr_sqrt},     {"rsqrt", reciprocal_root}, {"abs", mpfr_abs},
        {"neg", mpfr_neg},       {"sin", mpfr_sin},       {"cos", mpfr_cos},          {"lg2", mpfr_log2},
        {"ex2", mpfr_exp2},      {"tanh", mpfr_tanh},
    };
    mpfr_rnd_t direction = direction_of(instruction);
    if (instruction->to_integer)
        return mpfr_rint(result, sources[0], direction);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (is(instruction, functions[i].opcode))
            return functions[i].unary ? functions[i].unary(result, sources[0], direction)
                                      : functions[i].binary(result, sources[0], sources[1], direction);
    }
    return mpfr_fma(result, sources[0], sources[1], sources[2], direction);
}

static bool is_subnormal(const number_type *type, double value)
{
    return value != 0 && fabs(value) < smallest_normal(type);
}

static double flush(const form *instruction, const number_type *type, double value)
{
    bool applies = instruction->ftz && (!is(instruction, "cvt") || type->bits == 32);
    return applies && is_subnormal(type, value) ? copysign(0, value) : value;
}

static bool is_gross(const form *instruction)
{
    return instruction->approximate && instruction->ftz && instruction->source->bits == 64;
}

/* The error that the manual allows. One in units of the last place counts from the correctly rounded result. */
static void allow_error(const form *instruction, double x, double rounded, lane_answer *lane)
{
    const number_type *type = instruction->result;
    double size = fabs(lane->value);
    double unit = unit_in_last_place(type, rounded);
    if (is_gross(instruction)) {
        lane->tolerance = size * 0x1p-19;
    } else if (type->bits == 16) {
        bool is_half = type->exponent_bits == 5;
        lane->tolerance =
            is(instruction, "ex2") ? fmax(size * exp2(is_half ? -9.9 : -7), unit / 2) : exp2(is_half ? -10.987 : -8);
    } else if (is(instruction, "sin") || is(instruction, "cos")) {
        lane->tolerance = fabs(x) <= 2 * PI ? exp2(-20.5) : fabs(x) <= 100 * PI ? exp2(-14.7) : 2.001;
    } else if (is(instruction, "lg2")) {
        lane->tolerance = 0x1p-22 * fmax(size, 1);
    } else if (type->bits == 32 && strstr("rsqrt tanh", instruction->opcode)) {
        lane->tolerance = size * exp2(is(instruction, "tanh") ? -11 : is(instruction, "sqrt") ? -23 : -22.9);
    } else {
        lane->value = fmax(fmin(rounded, largest(type)), -largest(type));
        lane->tolerance = unit * (is(instruction, "div") || is(instruction, "ex2") ? 2 : 1);
    }
}

static double clamp(const form *instruction, double value)
{
    if (instruction->sat)
        return value > 0 ? fmin(value, 1) : 0;
    if (instruction->relu && value <= 0)
        return 0;
    return instruction->satfinite && fabs(value) > largest(instruction->result)
               ? copysign(largest(instruction->result), value)
               : value;
}

static void answer_float(const form *instruction, mpfr_t *sources, lane_answer *lane)
{
    const number_type *type = instruction->result;
    double x = mpfr_get_d(sources[0], MPFR_RNDN);
    bool negative = instruction->xorsign && !mpfr_signbit(sources[0]) != !mpfr_signbit(sources[1]);
    for (unsigned i = 0; instruction->xorsign && i < 2; i++)
        mpfr_abs(sources[i], sources[i], MPFR_RNDN);
    if (instruction->direction == 'a' && mpfr_regular_p(sources[0]))
        (x < 0 ? mpfr_nextbelow : mpfr_nextabove)(sources[0]);
    if (is(instruction, "div") && instruction->approximate && !instruction->full &&
        fabs(mpfr_get_d(sources[1], MPFR_RNDN)) > 0x1p126)
        mpfr_set_inf(sources[1], mpfr_sgn(sources[1]));

    mpfr_t result;
    mpfr_init2(result, type->fraction_bits + 1);
    int ternary = compute(instruction, result, sources);
    /* Like IEEE 754 (7.5), the manual does not say whether a result counts as subnormal before it is rounded to the
     * subnormals' precision, or after. */
    double rounded = mpfr_get_d(result, MPFR_RNDZ);
    lane->may_flush = flush(instruction, type, rounded) != rounded && !isnan(rounded);
    double value = fit_range(type, result, ternary, direction_of(instruction));
    if (instruction->xorsign)
        value = copysign(value, negative ? -1 : 1);
    bool keeps_nan = instruction->keep_nan && mpfr_unordered_p(sources[0], sources[1]);
    double unflushed = value;
    value = keeps_nan ? NAN : clamp(instruction, flush(instruction, type, value));
    lane->bits = encode_float(type, value) & (is_gross(instruction) ? ~ones(32) : UINT64_MAX);
    lane->any_nan = isnan(value) && !keeps_nan && !instruction->relu && !is_gross(instruction);

    mpfr_set_prec(result, WIDE_PRECISION);
    if (instruction->approximate && mpfr_regular_p(sources[0]) &&
        mpfr_regular_p(sources[instruction->source_count - 1])) {
        compute(instruction, result, sources);
        lane->value = mpfr_get_d(result, MPFR_RNDN);
        if (!isnan(value))
            allow_error(instruction, x, unflushed, lane);
    }
    mpfr_clear(result);
}

static uint64_t saturated_integer(const number_type *type, mpfr_t x)
{
    if (type->name[0] == 'u')
        return mpfr_cmp_ui_2exp(x, 1, type->bits) >= 0 ? ones(type->bits) : mpfr_get_uj(x, MPFR_RNDZ);
    int64_t most = (int64_t)ones(type->bits - 1);
    int64_t value = mpfr_get_sj(x, MPFR_RNDZ);
    return (uint64_t)(value > most ? most : value < -most ? -most - 1 : value) & ones(type->bits);
}

static uint64_t answer_integer(const form *instruction, mpfr_t *sources, const uint64_t *bits)
{
    const number_type *type = instruction->result;
    if (instruction->pack) {
        uint64_t fields = ones(type->bits) + 1;
        uint64_t high = bits[2] * fields + saturated_integer(type, sources[0]);
        return (uint32_t)(high * fields + saturated_integer(type, sources[1]));
    }
    if (mpfr_nan_p(sources[0]))
        return instruction->source->bits == 64 || type->bits == 64 ? ones(type->bits - 1) + 1 : 0;
    mpfr_rint(sources[0], sources[0], direction_of(instruction));
    if (instruction->sat || instruction->to_integer)
        return saturated_integer(type, sources[0]);
    return (mpfr_sgn(sources[0]) < 0 ? (uint64_t)mpfr_get_sj(sources[0], MPFR_RNDZ) : bits[0]) & ones(type->bits);
}

static bool answer_test(const form *instruction, double x)
{
    bool subnormal = is_subnormal(instruction->source, x);
    const struct {
        const char *modifier;
        bool holds;
    } properties[] = {{".finite", isfinite(x)},
                      {".infinite", isinf(x)},
                      {".number", !isnan(x)},
                      {".notanumber", isnan(x)},
                      {".subnormal", subnormal}};
    for (size_t i = 0; i < sizeof properties / sizeof *properties; i++) {
        if (strstr(instruction->spelling, properties[i].modifier))
            return properties[i].holds;
    }
    return isfinite(x) && !subnormal;
}

static void read_source(const form *instruction, uint64_t bits, mpfr_t x)
{
    const number_type *type = instruction->source;
    if (!type->exponent_bits) {
        bool negative = type->name[0] == 's' && bits >> (type->bits - 1);
        mpfr_set_uj(x, negative ? -bits & ones(type->bits) : bits, MPFR_RNDN);
        mpfr_setsign(x, x, negative, MPFR_RNDN);
        return;
    }
    double value = flush(instruction, type, decode_float(type, is_gross(instruction) ? bits & ~ones(32) : bits));
    mpfr_set_d(x, value, MPFR_RNDN);
    mpfr_setsign(x, x, signbit(value), MPFR_RNDN);
}

/* A NaN's fraction, made quiet. */
static uint64_t payload_of(const number_type *type, uint64_t bits)
{
    return (bits & ones(type->fraction_bits)) | UINT64_C(1) << (type->fraction_bits - 1);
}

/* The manual supports payloads only in f64. It gives the minimum of two NaNs as just "NaN", and the product of zero and
 * infinity is a NaN of its own. */
static bool passes_payloads(const form *instruction, mpfr_t *sources)
{
    bool is_invalid_product =
        (mpfr_zero_p(sources[0]) && mpfr_inf_p(sources[1])) || (mpfr_inf_p(sources[0]) && mpfr_zero_p(sources[1]));
    return instruction->source->bits == 64 && instruction->result == instruction->source && !is_invalid_product &&
           !is(instruction, "min") && !is(instruction, "max");
}

static bool answer_comparison(const form *instruction, mpfr_t *sources)
{
    const char *name = instruction->spelling + strlen("setp.");
    if (mpfr_unordered_p(sources[0], sources[1]))
        return name[2] == 'u';
    int order = mpfr_cmp(sources[0], sources[1]);
    return order ? name[0] == 'n' || name[0] == (order < 0 ? 'l' : 'g')
                 : name[0] == 'e' || (name[0] != 'n' && name[1] == 'e');
}

static lane_answer answer_lane(const form *instruction, const uint64_t *bits)
{
    lane_answer lane = {0};
    mpfr_t sources[MAX_SOURCES];
    for (unsigned i = 0; i < MAX_SOURCES; i++) {
        mpfr_init2(sources[i], WIDE_PRECISION);
        read_source(instruction, bits[i], sources[i]);
    }
    for (unsigned i = 0; i < MAX_SOURCES && passes_payloads(instruction, sources); i++)
        lane.payloads[i] = mpfr_nan_p(sources[i]) ? payload_of(instruction->source, bits[i]) : 0;
    if (is(instruction, "setp"))
        lane.bits = answer_comparison(instruction, sources);
    else if (is(instruction, "testp"))
        lane.bits = answer_test(instruction, mpfr_get_d(sources[0], MPFR_RNDN));
    else if (instruction->result->exponent_bits)
        answer_float(instruction, sources, &lane);
    else
        lane.bits = answer_integer(instruction, sources, bits);
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        mpfr_clear(sources[i]);
    return lane;
}

answer ask_oracle(const form *instruction, const uint64_t *sources)
{
    const number_type *type = instruction->source;
    answer expected = {0};
    for (unsigned lane = 0; lane < instruction->result->lanes; lane++) {
        uint64_t bits[MAX_SOURCES] = {0};
        if (instruction->result->lanes > type->lanes) {
            bits[0] = sources[1 - lane];
        } else {
            for (unsigned i = 0; i < instruction->source_count; i++) {
                char operand = instruction->operands[i];
                bits[i] = operand ? sources[operand - 'a'] >> lane * type->bits & ones(type->bits)
                                  : nearest_float(type, instruction->constants[i]);
            }
        }
        expected.lanes[lane] = answer_lane(instruction, bits);
    }
    return expected;
}

static bool has_payload(const lane_answer *lane, uint64_t payload)
{
    bool has_any = false;
    for (unsigned i = 0; i < MAX_SOURCES; i++) {
        if (lane->payloads[i] == payload)
            return true;
        has_any |= lane->payloads[i] != 0;
    }
    return !has_any;
}

static bool is_lane_right(const form *instruction, const lane_answer *lane, uint64_t bits)
{
    const number_type *type = instruction->result;
    if (lane->any_nan)
        return isnan(decode_float(type, bits)) && has_payload(lane, payload_of(type, bits));
    if (lane->may_flush && bits == (lane->bits & ~ones(type->bits - 1)))
        return true;
    if (bits == lane->bits || lane->tolerance == 0)
        return bits == lane->bits;
    double value = decode_float(type, bits);
    if (isnan(value))
        return false;
    if (instruction->ftz && (value == 0 || is_subnormal(type, value)))
        return value == 0 && fabs(lane->value) - lane->tolerance < smallest_normal(type);
    if (isinf(value))
        value = copysign(largest(type) + unit_in_last_place(type, value), value);
    return fabs(value - lane->value) <= lane->tolerance && !(is_gross(instruction) && bits & ones(32));
}

bool is_right(const form *instruction, const answer *expected, uint64_t bits)
{
    unsigned width = instruction->pack ? 32 : instruction->result->bits;
    for (unsigned lane = 0; lane < instruction->result->lanes; lane++) {
        if (!is_lane_right(instruction, &expected->lanes[lane], bits >> lane * width & ones(width)))
            return false;
    }
    return true;
}
