/* The integer, bit, carry, comparison, select and move instructions, bit by bit where the manual goes so. */
#include "form.h"

#include <stdlib.h>
#include <string.h>

#define INTEGERS "<u16|s16|u32|s32|u64|s64>"
#define WIDE_INTEGERS "<u32|s32|u64|s64>"
#define ALL_INTEGERS "<u8|s8|u16|s16|u32|s32|u64|s64>"
#define ANY_TYPE "<b16|u16|s16|b32|u32|s32|f32|b64|u64|s64|f64>"
#define ORDERS "<eq|ne|lt|le|gt|ge>"
#define DIGIT "<0|1|2|3|4|5|6|7|8|9|a|b|c|d|e|f>"

static const form_type signed_word = {'s', 32};

static unsigned bit(uint64_t value, unsigned position)
{
    return value >> position & 1;
}

/* The manual leaves a zero divisor's result to the machine. ptx2spv promises all ones. */
static wide combine(const form *op, wide a, wide b)
{
    if (form_is(op, "add"))
        return a + b;
    if (form_is(op, "sub"))
        return a - b;
    if (form_is(op, "min") || form_is(op, "max"))
        return (a < b) == form_is(op, "min") ? a : b;
    if (!b)
        return -1;
    return form_is(op, "div") ? a / b : a % b;
}

static outcome binary(const form *op, const uint64_t *in)
{
    form_type type = op->types[0];
    uint64_t result = 0;
    for (unsigned start = 0; start < form_register_bits(op, 0); start += type.bits) {
        wide lane = combine(op, as_number(in[0] >> start, type), as_number(in[1] >> start, type));
        if (form_has(op, ".sat"))
            lane = clamp_to(lane, type);
        if (lane < 0 && form_has(op, ".relu"))
            lane = 0;
        result |= (uint64_t)as_number((uint64_t)lane, (form_type){'u', type.bits}) << start;
    }
    return (outcome){result};
}

static outcome negate(const form *op, const uint64_t *in)
{
    wide a = as_number(in[0], op->types[0]);
    return (outcome){form_is(op, "neg") || a < 0 ? -a : a};
}

static uint64_t product(const form *op, const uint64_t *in)
{
    bool is_short = form_has(op, "24.");
    form_type type = {op->types[0].kind, is_short ? 24 : op->types[0].bits};
    unsigned_wide whole = (unsigned_wide)as_number(in[0], type) * (unsigned_wide)as_number(in[1], type);
    return (uint64_t)(form_has(op, ".hi") ? whole >> (is_short ? 16 : type.bits) : whole);
}

static outcome multiply(const form *op, const uint64_t *in)
{
    if (form_has(op, ".sat"))
        return (outcome){
            clamp_to(as_number(product(op, in), signed_word) + as_number(in[2], signed_word), signed_word)};
    return (outcome){product(op, in) + in[2]};
}

static outcome sum_of_difference(const form *op, const uint64_t *in)
{
    wide a = as_number(in[0], op->types[0]);
    wide b = as_number(in[1], op->types[0]);
    return (outcome){in[2] + (a < b ? b - a : a - b)};
}

static outcome dot_product(const form *op, const uint64_t *in)
{
    unsigned count = form_is(op, "dp2a") ? 2 : 4;
    unsigned first = form_has(op, ".hi") ? 2 : 0;
    wide sum = in[2];
    for (unsigned i = 0; i < count; i++)
        sum += as_number(in[0] >> i * 32 / count, (form_type){op->types[0].kind, 32 / count}) *
               as_number(in[1] >> (first + i) * 8, (form_type){op->types[1].kind, 8});
    return (outcome){sum};
}

/* An instruction without .cc leaves the flag as it was. */
static outcome with_carry(const form *op, const uint64_t *in)
{
    form_type type = {'u', op->types[0].bits};
    bool is_product = form_is(op, "mad");
    bool flag = in[is_product ? 3 : 2];
    wide carried = op->text[3] == 'c' && flag;
    wide result = is_product ? as_number(product(op, in), type) + in[2] + carried : combine(op, in[0], in[1] + carried);
    return (outcome){result, form_has(op, ".cc") ? result != clamp_to(result, type) : flag};
}

static outcome logic(const form *op, const uint64_t *in)
{
    uint64_t a = form_has(op, "!%a") ? !in[0] : in[0];
    if (form_is(op, "not") || form_is(op, "cnot"))
        return (outcome){form_is(op, "not") ? ~a : !a};
    if (form_is(op, "mov"))
        return (outcome){a};
    return (outcome){form_is(op, "and") ? a & in[1] : form_is(op, "or") ? a | in[1] : a ^ in[1]};
}

static bool with_predicate(const form *op, bool value, uint64_t predicate)
{
    bool other = form_has(op, "!%") ? !predicate : predicate;
    if (form_has(op, ".and"))
        return value && other;
    if (form_has(op, ".or"))
        return value || other;
    return form_has(op, ".xor") ? value != other : value;
}

static outcome three_input_logic(const form *op, const uint64_t *in)
{
    uint64_t table = strtoull(strstr(op->text, "0x"), NULL, 0);
    uint64_t result = 0;
    for (unsigned i = 0; i < 32; i++)
        result |= (uint64_t)bit(table, 4 * bit(in[0], i) + 2 * bit(in[1], i) + bit(in[2], i)) << i;
    return (outcome){result, with_predicate(op, result, in[3])};
}

static outcome shift(const form *op, const uint64_t *in)
{
    unsigned count = in[1] < op->types[0].bits ? (unsigned)in[1] : op->types[0].bits;
    return (outcome){form_is(op, "shl") ? (wide)((unsigned_wide)in[0] << count)
                                        : as_number(in[0], op->types[0]) >> count};
}

static outcome funnel_shift(const form *op, const uint64_t *in)
{
    uint64_t count = form_has(op, ".wrap") ? in[2] % 32 : in[2] < 32 ? in[2] : 32;
    uint64_t both = in[1] << 32 | in[0];
    return (outcome){form_has(op, ".l.") ? both << count >> 32 : both >> count};
}

static unsigned permuted_byte(const form *op, unsigned control, unsigned position)
{
    if (form_has(op, ".f4e"))
        return control + position;
    if (form_has(op, ".b4e"))
        return (8 + control - position) % 8;
    if (form_has(op, ".rc8"))
        return control;
    if (form_has(op, ".rc16"))
        return control % 2 * 2 + position % 2;
    return (control > position) == form_has(op, ".ecl") ? control : position;
}

static outcome permute(const form *op, const uint64_t *in)
{
    uint64_t result = 0;
    for (unsigned i = 0; i < 4; i++) {
        unsigned choice = form_has(op, ".b32 ") ? in[2] >> 4 * i & 15 : permuted_byte(op, in[2] & 3, i);
        uint64_t byte = (in[1] << 32 | in[0]) >> choice % 8 * 8 & 0xff;
        result |= (choice < 8 ? byte : bit(byte, 7) * 0xff) << 8 * i;
    }
    return (outcome){result};
}

static outcome scan_bits(const form *op, const uint64_t *in)
{
    unsigned top = op->types[0].bits - 1;
    uint64_t a = as_number(in[0], op->types[0]) < 0 ? ~in[0] : in[0];
    wide ones = 0;
    wide highest = -1;
    uint64_t reversed = 0;
    for (unsigned i = 0; i <= top; i++) {
        ones += bit(a, i);
        highest = bit(a, i) ? (wide)i : highest;
        reversed |= (uint64_t)bit(a, i) << (top - i);
    }
    if (form_is(op, "bfind"))
        return (outcome){highest >= 0 && form_has(op, ".shiftamt") ? top - highest : highest};
    return (outcome){form_is(op, "popc") ? ones : form_is(op, "clz") ? top - highest : reversed};
}

static outcome find_nth_set(const form *op, const uint64_t *in)
{
    (void)op;
    wide offset = as_number(in[2], signed_word);
    if (!offset)
        return (outcome){bit(in[0], (unsigned)in[1]) ? (wide)in[1] : -1};
    int step = offset > 0 ? 1 : -1;
    for (int position = (int)in[1]; position >= 0 && position < 32; position += step) {
        offset -= bit(in[0], (unsigned)position) ? step : 0;
        if (!offset)
            return (outcome){position};
    }
    return (outcome){-1};
}

static outcome extract(const form *op, const uint64_t *in)
{
    unsigned top = op->types[0].bits - 1;
    unsigned start = in[1] & 0xff;
    unsigned length = in[2] & 0xff;
    unsigned sign =
        op->types[0].kind == 's' && length && bit(in[0], start + length - 1 < top ? start + length - 1 : top);
    uint64_t result = 0;
    for (unsigned i = 0; i <= top; i++)
        result |= (uint64_t)(i < length && start + i <= top ? bit(in[0], start + i) : sign) << i;
    return (outcome){result};
}

static outcome insert(const form *op, const uint64_t *in)
{
    unsigned start = in[2] & 0xff;
    uint64_t result = in[1];
    for (unsigned i = 0; i < (in[3] & 0xff) && start + i < op->types[0].bits; i++)
        result ^= (uint64_t)(bit(result, start + i) ^ bit(in[0], i)) << (start + i);
    return (outcome){result};
}

static outcome extend(const form *op, const uint64_t *in)
{
    if (in[1] >= 32 && form_has(op, ".clamp"))
        return (outcome){in[0]};
    return (outcome){in[1] % 32 ? as_number(in[0], (form_type){op->types[0].kind, in[1] % 32}) : 0};
}

static outcome mask(const form *op, const uint64_t *in)
{
    uint64_t start = form_has(op, ".wrap") ? in[0] % 32 : in[0];
    uint64_t length = form_has(op, ".wrap") ? in[1] % 32 : in[1];
    uint64_t result = 0;
    for (uint64_t i = start; i < 32 && i < start + length; i++)
        result |= UINT64_C(1) << i;
    return (outcome){result};
}

static outcome set_predicate(const form *op, const uint64_t *in)
{
    form_type type = op->types[!form_is(op, "setp")];
    bool holds = form_compares(op, as_number(in[0], type), as_number(in[1], type));
    return (outcome){with_predicate(op, holds, in[2]), with_predicate(op, !holds, in[2])};
}

static outcome set(const form *op, const uint64_t *in)
{
    return (outcome){set_predicate(op, in).value * (op->types[0].kind == 'f' ? 0x3f800000 : -1)};
}

static outcome choose(const form *op, const uint64_t *in)
{
    bool takes_first = form_is(op, "slct") ? as_number(in[2], signed_word) >= 0 : in[2] != form_has(op, "!%c");
    return (outcome){takes_first ? in[0] : in[1]};
}

static outcome pack(const form *op, const uint64_t *in)
{
    unsigned count = form_has(op, "%e") ? 4 : 2;
    uint64_t result = 0;
    for (unsigned i = 0; i < count; i++)
        result |= in[i] << i * op->types[0].bits / count;
    return (outcome){result};
}

static outcome unpack(const form *op, const uint64_t *in)
{
    unsigned position = 0;
    for (const char *cursor = op->text; *cursor != '%'; cursor++)
        position += *cursor == '_';
    return (outcome){in[0] >> position * form_register_bits(op, 0)};
}

static outcome convert(const form *op, const uint64_t *in)
{
    wide value = as_number(in[0], op->types[1]);
    return (outcome){form_has(op, ".sat") ? clamp_to(value, op->types[0]) : as_number((uint64_t)value, op->types[0])};
}

static outcome convert_and_pack(const form *op, const uint64_t *in)
{
    form_type field = {'u', op->types[0].bits};
    wide result = in[2];
    for (unsigned i = 0; i < 2; i++)
        result =
            result << field.bits | as_number((uint64_t)clamp_to(as_number(in[i], signed_word), op->types[0]), field);
    return (outcome){result};
}

const form_family integer_families[] = {
    {"<add|sub|min|max|div|rem>." INTEGERS " %d, %a, %b", "TTT", binary},
    {"<add.sat|sub.sat|min.relu|max.relu>.s32 %d, %a, %b", "TTT", binary},
    {"<add.u|add.s|min.u|min.s|max.u|max.s|min.relu.s|max.relu.s>16x2 %d, %a, %b", "TTT", binary},
    {"<neg|abs>.s<16|32|64> %d, %a", "TT", negate},
    {"mul.<lo|hi>." INTEGERS " %d, %a, %b", "TTT", multiply},
    {"mad.<lo|hi>." INTEGERS " %d, %a, %b, %c", "TTTT", multiply},
    {"mul.wide.<u|s><16|32> %d, %a, %b", "WTT", multiply},
    {"mad.wide.<u|s><16|32> %d, %a, %b, %c", "WTTW", multiply},
    {"mul24.<lo|hi>.<u|s>32 %d, %a, %b", "TTT", multiply},
    {"mad24.<lo|hi>.<u|s>32 %d, %a, %b, %c", "TTTT", multiply},
    {"<mad|mad24>.hi.sat.s32 %d, %a, %b, %c", "TTTT", multiply},
    {"sad." INTEGERS " %d, %a, %b, %c", "TTTT", sum_of_difference},
    {"<dp4a|dp2a.lo|dp2a.hi>.<u|s>32.<u|s>32 %d, %a, %b, %c", "wwww", dot_product},
    {"<add.cc|addc|addc.cc|sub.cc|subc|subc.cc>." WIDE_INTEGERS " %d, %a, %b", "TTTk", with_carry},
    {"<mad.lo.cc|mad.hi.cc|madc.lo|madc.hi|madc.lo.cc|madc.hi.cc>." WIDE_INTEGERS " %d, %a, %b, %c", "TTTTk",
     with_carry},
    {"<and|or|xor>.b<16|32|64> %d, %a, %b", "TTT", logic},
    {"<not|cnot>.b<16|32|64> %d, %a", "TT", logic},
    {"<and|or|xor>.pred %d, <|!>%a, %b", "ppp", logic},
    {"<not|mov>.pred %d, <|!>%a", "pp", logic},
    {"mov." ANY_TYPE " %d, %a", "TT", logic},
    {"lop3.b32 %d, %a, %b, %c, 0x" DIGIT DIGIT, "TTTT", three_input_logic},
    {"lop3.<and|or>.b32 %d/%q, %a, %b, %c, 0x<80|00|96>, <|!>%e", "TTTTp", three_input_logic},
    {"<shl.b|shr.b|shr.u|shr.s><16|32|64> %d, %a, %b", "TTw", shift},
    {"shf.<l|r>.<clamp|wrap>.b32 %d, %a, %b, %c", "TTTT", funnel_shift},
    {"prmt.b32<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> %d, %a, %b, %c", "TTTT", permute},
    {"<popc.b|clz.b|bfind.u|bfind.s|bfind.shiftamt.u|bfind.shiftamt.s><32|64> %d, %a", "wT", scan_bits},
    {"brev.b<32|64> %d, %a", "TT", scan_bits},
    {"fns.b32 %d, %a, %b, %c", "TTnT", find_nth_set},
    {"bfe." WIDE_INTEGERS " %d, %a, %b, %c", "TTww", extract},
    {"bfi.b<32|64> %d, %a, %b, %c, %e", "TTTww", insert},
    {"szext.<clamp|wrap>.<u|s>32 %d, %a, %b", "TTT", extend},
    {"bmsk.<clamp|wrap>.b32 %d, %a, %b", "TTT", mask},
    {"setp." ORDERS "." INTEGERS " %d[|/%q], %a, %b", "pTT", set_predicate},
    {"setp.<lo.u|ls.u|hi.u|hs.u|eq.b|ne.b><16|32|64> %d, %a, %b", "pTT", set_predicate},
    {"setp." ORDERS ".<and|or|xor>.[u|s]<16|32|64> %d[|/%q], %a, %b, [|!]%c", "pTTp", set_predicate},
    {"set." ORDERS ".[u32|s32|f32]." INTEGERS " %d, %a, %b", "TSS", set},
    {"set.[eq|ne|lt|ge].<and|or|xor>.<u32|s32|f32>.[u|s][16|32|64] %d, %a, %b, <|!>%c", "TSSp", set},
    {"selp." ANY_TYPE " %d, %a, %b, <|!>%c", "TTTp", choose},
    {"slct." ANY_TYPE ".s32 %d, %a, %b, %c", "TTTw", choose},
    {"mov.b64 %d, {%a, %b}", "Tww", pack},
    {"mov.b32 %d, {%a, %b}", "Thh", pack},
    {"mov.b64 %d, {%a, %b, %c, %e}", "Thhhh", pack},
    {"mov.b64 {<%d, _|_, %d>}, %a", "wT", unpack},
    {"mov.<b32 {%d, _|b32 {_, %d|b64 {%d, _, _, _|b64 {_, _, %d, _|b64 {_, _, _, %d>}, %a", "hT", unpack},
    {"cvt." ALL_INTEGERS "." ALL_INTEGERS " %d, %a", "TS", convert},
    {"cvt.sat.<u8|s8|u16|s16|u32|s32>.<u64|s64> %d, %a", "TS", convert},
    {"cvt.sat.<u8|s8|u16|s16>.<u32|s32> %d, %a", "TS", convert},
    {"cvt.sat.<u8|s8>.<u16|s16> %d, %a", "TS", convert},
    {"cvt.sat.<u8.s8|s8.u8|u16.s16|s16.u16|u32.s32|s32.u32|u64.s64|s64.u64> %d, %a", "TS", convert},
    {"cvt.sat.<u16.s8|u32.s8|u64.s8|u32.s16|u64.s16|u64.s32> %d, %a", "TS", convert},
    {"cvt.pack.sat.<u|s>16.s32 %d, %a, %b", "www", convert_and_pack},
    {"cvt.pack.sat.<u|s><2|4|8>.s32.b32 %d, %a, %b, %c", "wwww", convert_and_pack},
    {0},
};
