/* Integer and bit arithmetic. */
#include "isa/alu.h"

#define UNSIGNED(name, value) LANEWISE(name, uint64_t, u, work->out.u[lane] = (uint64_t)(value))
#define SIGNED(name, value) LANEWISE(name, int64_t, i, work->out.i[lane] = (int64_t)(value))
#define FLAGGED(name, type, member, value, condition)                                    \
    LANEWISE(name, type, member, type result = (value); work->out.member[lane] = result; \
             work->flag.u[lane] = (condition))

/* Shifts and fields take only the low bits of a count. */
#define COUNT(value) ((uint64_t)(value) & (bits - 1))
#define RELATION(a, b) ((a) < (b) ? LESS : (a) == (b) ? EQUAL : GREATER)

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t leading_zeros(uint64_t value, unsigned bits)
{
    return value ? __builtin_clzll(value) - (64 - (int)bits) : -1;
}

static uint64_t reversed_bits(uint64_t value, unsigned bits)
{
    uint64_t reversed = 0;
    for (unsigned bit = 0; bit < bits; bit++)
        reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

static uint64_t doubled_bits(uint64_t value)
{
    uint64_t doubled = 0;
    for (unsigned bit = 0; bit < 32; bit++)
        doubled |= (value >> bit & 1) * 3 << 2 * bit;
    return doubled;
}

static uint64_t whole_quads(uint64_t lanes)
{
    return ((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & UINT64_MAX / 0xf) * 0xf;
}

static int64_t signed_field(int64_t value, uint64_t offset, uint64_t width)
{
    return width ? sign_extend((uint64_t)(value >> offset), (unsigned)width) : 0;
}

/* Selectors 8 to 11 spread the sign of a half, 12 is zeros, and the rest ones. */
static uint64_t permuted_bytes(uint64_t bytes, uint64_t selectors)
{
    uint64_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        unsigned selector = (uint8_t)(selectors >> shift);
        uint64_t byte = selector < 8    ? bytes >> 8 * selector
                        : selector < 12 ? -(bytes >> (16 * (selector - 8) + 15) & 1)
                                        : -(uint64_t)(selector > 12);
        result |= (byte & UINT8_MAX) << shift;
    }
    return result;
}

/* `signs` has a bit for each source. */
static int64_t dot_product(int64_t a, int64_t b, unsigned element_bits, unsigned signs)
{
    int64_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += element_bits) {
        uint64_t left = (uint64_t)a >> shift & low_mask(element_bits);
        uint64_t right = (uint64_t)b >> shift & low_mask(element_bits);
        sum += (signs & 1 ? sign_extend(left, element_bits) : (int64_t)left) *
               (signs & 2 ? sign_extend(right, element_bits) : (int64_t)right);
    }
    return sum;
}

static int64_t differences(int64_t a, int64_t b, unsigned element_bits)
{
    int64_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += element_bits) {
        int64_t difference =
            (a >> shift & (int64_t)low_mask(element_bits)) - (b >> shift & (int64_t)low_mask(element_bits));
        sum += greater(difference, -difference);
    }
    return sum;
}

UNSIGNED(move, a)
UNSIGNED(choose_first, c ? a : b)
UNSIGNED(choose_second, c ? b : a)
UNSIGNED(pack_low_low, (a & UINT16_MAX) | b << 16)
UNSIGNED(pack_low_high, (a & UINT16_MAX) | b >> 16 << 16)
UNSIGNED(pack_high_low, a >> 16 | b << 16)
UNSIGNED(pack_high_high, a >> 16 | b >> 16 << 16)
UNSIGNED(permute_bytes, permuted_bytes(a << 32 | b, c))

UNSIGNED(add, a + b)
UNSIGNED(add_three, a + b + c)
UNSIGNED(subtract, a - b)
UNSIGNED(multiply, a *b)
UNSIGNED(multiply_high, a *b >> 32)
UNSIGNED(multiply_add, a *b + c)
UNSIGNED(shift_add, (a << COUNT(b)) + c)
UNSIGNED(add_shift, (a + b) << COUNT(c))
UNSIGNED(xor_add, (a ^ b) + c)
FLAGGED(add_out, uint64_t, u, a + b, result >> 32 != 0)
FLAGGED(add_in_out, uint64_t, u, a + b + c, result >> 32 != 0)
FLAGGED(subtract_out, uint64_t, u, a - b, result >> 32 != 0)
FLAGGED(subtract_in_out, uint64_t, u, a - b - c, result >> 32 != 0)
FLAGGED(add_overflow, int64_t, i, a + b, result != (int32_t)result)
FLAGGED(subtract_overflow, int64_t, i, a - b, result != (int32_t)result)
FLAGGED(multiply_add_out, uint64_t, u, a *b + c, result < c)
FLAGGED(multiply_add_sign, int64_t, i, (int64_t)((uint64_t)(a *b) + (uint64_t)c), (__int128)a *b + c < 0)
FLAGGED(double_add, uint64_t, u, 2 * a + b, result >> 32 != 0)
FLAGGED(quadruple_add, uint64_t, u, 4 * a + b, result >> 32 != 0)
FLAGGED(eightfold_add, uint64_t, u, 8 * a + b, result >> 32 != 0)
FLAGGED(sixteenfold_add, uint64_t, u, 16 * a + b, result >> 32 != 0)
SIGNED(absolute, greater(a, -a))
SIGNED(absolute_difference, greater((int32_t)(a - b), -(int64_t)(int32_t)(a - b)))
SIGNED(byte_differences, differences(a, b, 8) + c)
SIGNED(half_differences, differences(a, b, 16) + c)
SIGNED(word_difference, differences(a, b, 32) + c)
SIGNED(dot_bytes, dot_product(a, b, 8, variant) + c)
SIGNED(dot_signed_bytes, dot_product(a, b, 8, 3) + c)
SIGNED(dot_halves, dot_product(a, b, 16, 0) + c)
SIGNED(dot_signed_halves, dot_product(a, b, 16, 3) + c)

FLAGGED(minimum, int64_t, i, lesser(a, b), a < b)
FLAGGED(maximum, int64_t, i, greater(a, b), a >= b)
SIGNED(minimum_of_three, lesser(lesser(a, b), c))
SIGNED(maximum_of_three, greater(greater(a, b), c))
SIGNED(median, greater(lesser(a, b), lesser(greater(a, b), c)))
SIGNED(minimum_maximum, greater(lesser(a, b), c))
SIGNED(maximum_minimum, lesser(greater(a, b), c))
FLAGGED(compare_unsigned, uint64_t, u, 0, (RELATION(a, b) & variant) != 0)
FLAGGED(compare_signed, int64_t, i, 0, (RELATION(a, b) & variant) != 0)
FLAGGED(bit_is_clear, uint64_t, u, 0, ~a >> COUNT(b) & 1)
FLAGGED(bit_is_set, uint64_t, u, 0, a >> COUNT(b) & 1)

UNSIGNED(invert, ~a)
UNSIGNED(both, a &b)
UNSIGNED(either, a | b)
UNSIGNED(one_of, a ^ b)
UNSIGNED(not_both, ~(a &b))
UNSIGNED(neither, ~(a | b))
UNSIGNED(same, ~(a ^ b))
UNSIGNED(and_not, a & ~b)
UNSIGNED(or_not, a | ~b)
UNSIGNED(and_or, (a & b) | c)
UNSIGNED(or_three, a | b | c)
UNSIGNED(xor_three, a ^ b ^ c)
UNSIGNED(shift_left, a << COUNT(b))
UNSIGNED(shift_right, a >> COUNT(b))
SIGNED(shift_right_signed, a >> COUNT(b))
UNSIGNED(shift_or, a << COUNT(b) | c)
UNSIGNED(align_bits, (a << 32 | b) >> COUNT(c))
UNSIGNED(align_bytes, (a << 32 | b) >> 8 * (c & 3))
UNSIGNED(extract, a >> COUNT(b) & ((UINT64_C(1) << COUNT(c)) - 1))
SIGNED(extract_signed, signed_field(a, COUNT(b), COUNT(c)))
UNSIGNED(extract_packed, a >> COUNT(b) & low_mask(b >> 16 & 0x7f))
SIGNED(extract_packed_signed, signed_field(a, COUNT(b), b >> 16 & 0x7f))
UNSIGNED(insert, (a & b) | (~a & c))
UNSIGNED(field_mask, low_mask(COUNT(a)) << COUNT(b))
UNSIGNED(wide_field_mask, low_mask(a % 64) << b % 64)
UNSIGNED(clear_bit, a & ~(UINT64_C(1) << COUNT(b)))
UNSIGNED(set_bit, a | UINT64_C(1) << COUNT(b))
UNSIGNED(reverse, reversed_bits(a, bits))
UNSIGNED(double_bits, doubled_bits(a))
UNSIGNED(fill_quads, whole_quads(a))
UNSIGNED(count_ones, __builtin_popcountll(a))
UNSIGNED(count_zeros, __builtin_popcountll(~a &low_mask(bits)))
UNSIGNED(count_ones_add, b + (uint64_t)__builtin_popcountll(a))
UNSIGNED(count_lower_low, b + (uint64_t)__builtin_popcountll(a & low_mask(lane)))
UNSIGNED(count_lower_high, b + (uint64_t)__builtin_popcountll(a << 32 & low_mask(lane)))
UNSIGNED(first_one, __builtin_ffsll((long long)a) - 1)
UNSIGNED(first_zero, __builtin_ffsll((long long)(~a &low_mask(bits))) - 1)
UNSIGNED(leading_one, leading_zeros(a, bits))
SIGNED(leading_change, leading_zeros((uint64_t)(a < 0 ? ~a : a), bits))

const alu_form integer_forms[] = {
    {"mov_b* accvgpr_read_b32 accvgpr_write_b32 accvgpr_mov_b32", "* = *", move},
    {"v_pk_mov_b32", "* = * *", move, PACKS_SOURCES},
    {"movrels_b*", "* = *", move, INDEXES_SOURCE},
    {"movreld_b*", "* = *", move, INDEXES_RESULT},
    {"movk_i32 sext_i32_i16 cvt_i32_i16", "i32 = i16", move},
    {"sext_i32_i8", "i32 = i8", move},
    {"cvt_u32_u16", "u32 = u16", move},
    {"cvt_pk_u16_u32", "u16 = u32 u32", move, PACKS_SOURCES | SATURATES},
    {"cvt_pk_i16_i32", "i16 = i32 i32", move, PACKS_SOURCES | SATURATES},
    {"cselect_b*", "* = * * mask", choose_first},
    {"cmov_b*", "* = * old mask", choose_first},
    {"cmovk_i32", "i32 = i16 old mask", choose_first},
    {"cndmask_b*", "* = * * mask", choose_second, SELECTS},
    {"pack_ll_b32_b16", "u32 = u32 u32", pack_low_low},
    {"pack_lh_b32_b16", "u32 = u32 u32", pack_low_high},
    {"pack_hl_b32_b16", "u32 = u32 u32", pack_high_low},
    {"pack_hh_b32_b16", "u32 = u32 u32", pack_high_high},
    {"perm_b32", "* = * * *", permute_bytes, MERGES},

    {"add_u* add_i* add_nc_u* add_nc_i*", "* = * *", add},
    {"sub_u* sub_i* sub_nc_u* sub_nc_i*", "* = * *", subtract},
    {"subrev_u* subrev_nc_u*", "* = * *", subtract, REVERSES},
    {"s_add_u32 add_co_u32", "* mask = * *", add_out},
    {"s_sub_u32 sub_co_u32", "* mask = * *", subtract_out},
    {"subrev_co_u32", "* mask = * *", subtract_out, REVERSES},
    {"addc_u32 addc_co_u32 add_co_ci_u32", "* mask = * * mask", add_in_out},
    {"subb_u32 subb_co_u32 sub_co_ci_u32", "* mask = * * mask", subtract_in_out},
    {"subbrev_co_u32 subrev_co_ci_u32", "* mask = * * mask", subtract_in_out, REVERSES},
    {"s_add_i32 s_add_co_i32", "* scc = * *", add_overflow},
    {"s_sub_i32 s_sub_co_i32", "* scc = * *", subtract_overflow},
    {"addk_i32 addk_co_i32", "* scc = i16 old", add_overflow},
    {"add3_u32", "* = * * *", add_three},
    {"lshl_add_u32", "* = * * *", shift_add},
    {"lshl_add_u64", "* = * u32 *", shift_add},
    {"add_lshl_u32", "* = * * *", add_shift},
    {"xad_u32", "* = * * *", xor_add},
    {"lshl1_add_u32", "* scc = * *", double_add},
    {"lshl2_add_u32", "* scc = * *", quadruple_add},
    {"lshl3_add_u32", "* scc = * *", eightfold_add},
    {"lshl4_add_u32", "* scc = * *", sixteenfold_add},
    {"abs_i32", "* nonzero = *", absolute},
    {"absdiff_i32", "* nonzero = * *", absolute_difference},
    {"sad_u8", "u32 = u32 u32 u32", byte_differences},
    {"sad_u16", "u32 = u32 u32 u32", half_differences},
    {"sad_u32", "* = * * *", word_difference},

    {"mul_lo_u16 s_mul_i32 s_mul_u64", "* = * *", multiply},
    {"mul_lo_u32", "* = * *", multiply, QUARTER_RATE},
    {"mulk_i32", "* = i16 old", multiply},
    {"mul_hi_u32 mul_hi_i32", "* = * *", multiply_high, QUARTER_RATE},
    {"mul_u32_u24", "u32 = * *", multiply},
    {"mul_i32_i24", "i32 = * *", multiply},
    {"mul_hi_u32_u24 mul_hi_i32_i24", "u32 = * *", multiply_high},
    {"mad_u16 mad_i16 mad_legacy_u16 mad_legacy_i16", "* = * * *", multiply_add},
    {"mad_u32_u24 mad_u32_u16", "u32 = * * u32", multiply_add},
    {"mad_i32_i24 mad_i32_i16", "i32 = * * i32", multiply_add},
    {"mad_u64_u32 mad_co_u64_u32", "u64 mask = * * u64", multiply_add_out, QUARTER_RATE},
    {"mad_i64_i32 mad_co_i64_i32", "i64 mask = * * i64", multiply_add_sign, QUARTER_RATE},
    {"dot4_u32_u8", "u32 = u32 u32 u32", dot_bytes},
    {"dot4_i32_iu8", "i32 = u32 u32 i32", dot_bytes},
    {"dot4_i32_i8", "i32 = u32 u32 i32", dot_signed_bytes},
    {"dot4c_i32_i8", "i32 = u32 u32 old", dot_signed_bytes},
    {"dot2_u32_u16", "u32 = u32 u32 u32", dot_halves},
    {"dot2_i32_i16", "i32 = u32 u32 i32", dot_signed_halves},
    {"dot2c_i32_i16", "i32 = u32 u32 old", dot_signed_halves},

    {"min_u* min_i*", "* scc = * *", minimum},
    {"max_u* max_i*", "* scc = * *", maximum},
    {"min3_u* min3_i*", "* = * * *", minimum_of_three},
    {"max3_u* max3_i*", "* = * * *", maximum_of_three},
    {"med3_u* med3_i*", "* = * * *", median},
    {"minmax_u32 minmax_i32", "* = * * *", minimum_maximum},
    {"maxmin_u32 maxmin_i32", "* = * * *", maximum_minimum},
    {"cmp_u*", "mask = * *", compare_unsigned},
    {"cmp_i*", "mask = * *", compare_signed},
    {"cmpk_u32", "mask = * u16", compare_unsigned},
    {"cmpk_i32", "mask = * i16", compare_signed},
    {"bitcmp0_b*", "mask = * u32", bit_is_clear},
    {"bitcmp1_b*", "mask = * u32", bit_is_set},

    {"not_b*", "* nonzero = *", invert},
    {"and_b*", "* nonzero = * *", both},
    {"or_b*", "* nonzero = * *", either},
    {"xor_b*", "* nonzero = * *", one_of},
    {"nand_b*", "* nonzero = * *", not_both},
    {"nor_b*", "* nonzero = * *", neither},
    {"xnor_b*", "* nonzero = * *", same},
    {"andn2_b* and_not1_b*", "* nonzero = * *", and_not},
    {"andn1_b* and_not0_b*", "* nonzero = * *", and_not, REVERSES},
    {"orn2_b* or_not1_b*", "* nonzero = * *", or_not},
    {"orn1_b* or_not0_b*", "* nonzero = * *", or_not, REVERSES},
    {"and_or_b32", "* = * * *", and_or},
    {"or3_b32", "* = * * *", or_three},
    {"xor3_b32", "* = * * *", xor_three},
    {"lshl_b*", "* nonzero = * u32", shift_left},
    {"lshr_b*", "* nonzero = * u32", shift_right},
    {"ashr_i*", "* nonzero = * u32", shift_right_signed},
    {"lshlrev_b*", "* = * *", shift_left, REVERSES},
    {"lshrrev_b*", "* = * *", shift_right, REVERSES},
    {"ashrrev_i*", "* = * *", shift_right_signed, REVERSES},
    {"lshlrev_b64", "* = u32 *", shift_left, REVERSES},
    {"lshrrev_b64", "* = u32 *", shift_right, REVERSES},
    {"ashrrev_i64", "* = u32 *", shift_right_signed, REVERSES},
    {"lshl_or_b32", "* = * * *", shift_or},
    {"alignbit_b32", "* = * * u16", align_bits},
    {"alignbyte_b32", "* = * * u16", align_bytes, MERGES},
    {"v_bfe_u32", "* = * * *", extract},
    {"v_bfe_i32", "* = * * *", extract_signed},
    {"s_bfe_u*", "* nonzero = * u32", extract_packed},
    {"s_bfe_i*", "* nonzero = * u32", extract_packed_signed},
    {"bfi_b32", "* = * * *", insert},
    {"bfm_b32", "* = * *", field_mask},
    {"bfm_b64", "* = u32 u32", wide_field_mask},
    {"bitset0_b*", "* = old u32", clear_bit},
    {"bitset1_b*", "* = old u32", set_bit},
    {"brev_b* bfrev_b32", "* = *", reverse},
    {"bitreplicate_b64_b32", "u64 = *", double_bits},
    {"wqm_b*", "* nonzero = *", fill_quads},
    {"bcnt1_i32_b*", "u32 nonzero = *", count_ones},
    {"bcnt0_i32_b*", "u32 nonzero = *", count_zeros},
    {"bcnt_u32_b32", "* = * *", count_ones_add},
    {"mbcnt_lo_u32_b32", "* = * *", count_lower_low},
    {"mbcnt_hi_u32_b32", "* = * *", count_lower_high},
    {"ff1_i32_b* ffbl_b32 ctz_i32_b*", "u32 = *", first_one},
    {"ff0_i32_b*", "u32 = *", first_zero},
    {"flbit_i32_b* ffbh_u32 clz_i32_u*", "u32 = *", leading_one},
    {"flbit_i32 flbit_i32_i64 ffbh_i32 cls_i32 cls_i32_i64", "u32 = *", leading_change},
    {NULL},
};
