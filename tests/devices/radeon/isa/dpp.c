/* The patterns in which an instruction can take its first source from other lanes (the ISA manuals, "DPP"). */
#include "isa/alu.h"

enum {
    ROW_LANES = 16,
    BANK_LANES = 4,
    ALL_FOUR = 0xf,
    NO_LANE = -1
};

#define PATTERN(name, source)                                                       \
    static int name(int lane, int number)                                           \
    {                                                                               \
        __attribute__((unused)) int column = lane % ROW_LANES, row = lane - column; \
        return (void)number, (source);                                              \
    }

PATTERN(within_four, (lane & ~3) | (number >> 2 * (lane & 3) & 3))
PATTERN(within_eight, (lane & ~7) | (number >> 3 * (lane & 7) & 7))
PATTERN(row_left, column + number < ROW_LANES ? lane + number : NO_LANE)
PATTERN(row_right, column >= number ? lane - number : NO_LANE)
PATTERN(row_rotation, row + (column + ROW_LANES - number) % ROW_LANES)
PATTERN(row_mirror, lane ^ (ROW_LANES - 1))
PATTERN(half_row_mirror, lane ^ (ROW_LANES / 2 - 1))
PATTERN(row_share, row + number)
PATTERN(row_butterfly, lane ^ number)
PATTERN(wave_left, lane + 1 < MAX_LANES ? lane + 1 : NO_LANE)
PATTERN(wave_right, lane - 1)
PATTERN(wave_left_rotation, (lane + 1) % MAX_LANES)
PATTERN(wave_right_rotation, (lane + MAX_LANES - 1) % MAX_LANES)
PATTERN(row_broadcast, number == 15 ? row - 1 : lane > number ? number : NO_LANE)

static const struct pattern_form {
    const char *modifier;
    int (*source_lane)(int lane, int number);
    unsigned list_bits; /* Of each item, where the value is a list. */
} forms[] = {
    {"quad_perm", within_four, 2},
    {"dpp8", within_eight, 3},
    {"row_shl", row_left},
    {"row_shr", row_right},
    {"row_ror", row_rotation},
    {"row_mirror", row_mirror},
    {"row_half_mirror", half_row_mirror},
    {"row_share", row_share},
    {"row_newbcast", row_share},
    {"row_xmask", row_butterfly},
    {"wave_shl", wave_left},
    {"wave_shr", wave_right},
    {"wave_rol", wave_left_rotation},
    {"wave_ror", wave_right_rotation},
    {"row_bcast", row_broadcast},
};

bool read_lane_pattern(statement *text, lane_pattern *pattern)
{
    const struct pattern_form *form = forms;
    while (!take_modifier(text, form->modifier)) {
        if (++form == forms + COUNT_OF(forms))
            return false;
    }
    int64_t number =
        form->list_bits ? take_list(text, form->modifier, form->list_bits, 0) : take_number(text, form->modifier, 0);
    uint64_t rows = (uint64_t)take_number(text, "row_mask", ALL_FOUR);
    uint64_t banks = (uint64_t)take_number(text, "bank_mask", ALL_FOUR);
    pattern->gives_zero = take_flag(text, "bound_ctrl") || form->source_lane == within_eight;
    pattern->reads_inactive = take_flag(text, "fi");
    for (int lane = 0; lane < MAX_LANES; lane++) {
        pattern->from[lane] = (int8_t)form->source_lane(lane, (int)number);
        pattern->enabled |= (rows >> lane / ROW_LANES & banks >> lane % ROW_LANES / BANK_LANES & 1) << lane;
    }
    return true;
}
