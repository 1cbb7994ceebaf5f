/* The video instructions, from the manual's pseudocode. */
#include "form.h"

#include <string.h>

#define SIGNS "<u|s>32.<u|s>32"
#define ORDERS "<eq|ne|lt|le|gt|ge>"
#define PART "[||.b0|.b1|.b2|.b3|.h0|.h1]"
#define SOURCES "%a" PART ", %b" PART
#define SECOND_STAGES "<.add %d|.min %d|.max %d| %d.b0| %d.b1| %d.b2| %d.b3| %d.h0| %d.h1>"
#define SOME_STAGE "[.add %d|.min %d|.max %d| %d.b0| %d.b3| %d.h0| %d.h1]"
#define SCALAR_OPERATIONS "<vadd|vsub|vabsdiff|vmin|vmax>"
#define SIMD_OPERATIONS "<vadd|vsub|vavrg|vabsdiff|vmin|vmax>"
#define HALVES "[||.h01|.h23|.h30|.h22|.h12]"
#define BYTES "[||.b0123|.b7531|.b4444|.b2604|.b5670]"
#define PAIRS " %d[||.h0|.h1|.h10], %a" HALVES ", %b" HALVES ", %c"
#define QUADS " %d[||.b0|.b1|.b20|.b31|.b210|.b320|.b3210], %a" BYTES ", %b" BYTES ", %c"

typedef struct part {
    unsigned start;
    unsigned bits;
} part;

/* What follows the dot of an operand such as "%a.", or NULL. */
static const char *selector(const form *op, const char *operand)
{
    const char *found = strstr(op->text, operand);
    return found ? found + strlen(operand) : NULL;
}

static part scalar_part(const form *op, const char *operand)
{
    const char *name = selector(op, operand);
    if (!name)
        return (part){0, 32};
    unsigned bits = name[0] == 'h' ? 16 : 8;
    return (part){(unsigned)(name[1] - '0') * bits, bits};
}

static char source_kind(const form *op, unsigned source)
{
    return op->types[source + !form_is(op, "vset")].kind;
}

static wide scalar_source(const form *op, const uint64_t *in, unsigned source)
{
    part chosen = scalar_part(op, source ? "%b." : "%a.");
    return as_number(in[source] >> chosen.start, (form_type){source_kind(op, source), chosen.bits});
}

static wide shift(const form *op, wide a, wide b)
{
    unsigned count = form_has(op, ".wrap") ? b % 32 : b > 32 ? 32 : (unsigned)b;
    return form_is(op, "vshr") ? a >> count : as_number((uint64_t)a << count, (form_type){'s', 34});
}

static wide operate(const form *op, wide a, wide b)
{
    if (form_is(op, "vset"))
        return form_compares(op, a, b);
    if (form_is(op, "vsh"))
        return shift(op, a, b);
    if (form_is(op, "vmin") || form_is(op, "vmax"))
        return (a < b) == form_is(op, "vmin") ? a : b;
    if (form_is(op, "vavrg"))
        return (a + b + (a + b >= 0)) >> 1;
    if (form_is(op, "vadd"))
        return a + b;
    return a < b && form_is(op, "vabsdiff") ? b - a : a - b;
}

static uint64_t merge(uint64_t word, wide value, part into)
{
    uint64_t mask = ((UINT64_C(1) << into.bits) - 1) << into.start;
    return ((uint64_t)value << into.start & mask) | (word & ~mask);
}

static outcome scalar(const form *op, const uint64_t *in)
{
    char kind = form_is(op, "vset") ? 'u' : op->types[0].kind;
    part destination = scalar_part(op, "%d.");
    wide result = operate(op, scalar_source(op, in, 0), scalar_source(op, in, 1));
    if (form_has(op, ".sat"))
        result = clamp_to(result, (form_type){kind, destination.bits});
    wide c = as_number(in[2], (form_type){kind, 32});
    if (form_has(op, ".add"))
        return (outcome){result + c};
    if (form_has(op, ".min") || form_has(op, ".max"))
        return (outcome){(result < c) == form_has(op, ".min") ? result : c};
    return (outcome){merge(in[2], result, destination)};
}

static outcome multiply_add(const form *op, const uint64_t *in)
{
    bool negates_product = form_has(op, "-%a") != form_has(op, "-%b");
    bool negates_addend = form_has(op, "-%c");
    bool is_signed = source_kind(op, 0) == 's' || source_kind(op, 1) == 's' || negates_product || negates_addend;
    form_type final = {is_signed ? 's' : 'u', 32};
    wide product = scalar_source(op, in, 0) * scalar_source(op, in, 1);
    wide sum = (negates_product ? ~product : product) + as_number(negates_addend ? ~in[2] : in[2], final);
    sum += form_has(op, ".po") || negates_product || negates_addend;
    sum >>= form_has(op, ".shr7") ? 7 : form_has(op, ".shr15") ? 15 : 0;
    return (outcome){form_has(op, ".sat") ? clamp_to(sum, final) : sum};
}

static wide lane_source(const form *op, const uint64_t *in, unsigned source, unsigned lane, unsigned lanes)
{
    const char *name = selector(op, source ? "%b." : "%a.");
    unsigned index = name ? (unsigned)(name[lanes - lane] - '0') : source * lanes + lane;
    return as_number((in[1] << 32 | in[0]) >> index * 32 / lanes, (form_type){source_kind(op, source), 32 / lanes});
}

static outcome simd(const form *op, const uint64_t *in)
{
    unsigned lanes = (unsigned)(strchr(op->text, '.')[-1] - '0');
    const char *mask = selector(op, "%d.");
    uint64_t result = in[2];
    for (unsigned i = 0; i < lanes; i++) {
        if (mask && !memchr(mask, (int)('0' + i), strcspn(mask, ",")))
            continue;
        wide lane = operate(op, lane_source(op, in, 0, i, lanes), lane_source(op, in, 1, i, lanes));
        if (form_has(op, ".sat"))
            lane = clamp_to(lane, (form_type){op->types[0].kind, 32 / lanes});
        result =
            form_has(op, ".add") ? result + (uint64_t)lane : merge(result, lane, (part){i * 32 / lanes, 32 / lanes});
    }
    return (outcome){result};
}

const form_family video_families[] = {
    {SCALAR_OPERATIONS ".<u|s>32." SIGNS "<|.sat> %d, " SOURCES, "www", scalar},
    {SCALAR_OPERATIONS ".<u|s>32.[u|s]32.[u|s]32<|.sat>" SECOND_STAGES ", " SOURCES ", %c", "wwww", scalar},
    {"<vshl|vshr>." SIGNS ".u32<|.sat>.<clamp|wrap> %d, " SOURCES, "www", scalar},
    {"<vshl|vshr>." SIGNS ".u32<|.sat>.<clamp|wrap>" SOME_STAGE ", " SOURCES ", %c", "wwww", scalar},
    {"vset." SIGNS "." ORDERS " %d, " SOURCES, "www", scalar},
    {"vset." SIGNS "." ORDERS SOME_STAGE ", " SOURCES ", %c", "wwww", scalar},
    {"vmad.[u|s]32." SIGNS "<|.po><|.sat><|.shr7|.shr15> %d, " SOURCES ", %c", "wwww", multiply_add},
    {"vmad.[u|s]32." SIGNS "<|.sat><|.shr7|.shr15> %d, <-%a, %b, |%a, -%b, |%a, %b, -|-%a, -%b, |%a, %b, >%c", "wwww",
     multiply_add},
    {SIMD_OPERATIONS "2.<u|s>32." SIGNS "<|.sat|.add>" PAIRS, "wwww", simd},
    {SIMD_OPERATIONS "4.<u|s>32." SIGNS "<|.sat|.add>" QUADS, "wwww", simd},
    {"vset2." SIGNS "." ORDERS "[|.add]" PAIRS, "wwww", simd},
    {"vset4." SIGNS "." ORDERS "[|.add]" QUADS, "wwww", simd},
    {0},
};
