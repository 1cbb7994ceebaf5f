/* Instructions whose only work is to move values between lanes. */
#include "isa/formats.h"
#include "isa/wave.h"

#include <string.h>

enum {
    ROW_LANES = 16,
    HALF_LANES = 32,
    SWIZZLE_QUADS = 0x8000,
    SWIZZLE_ROTATION = 0xc000,
    SWIZZLE_FOURIER = 0xe000,
    SWIZZLE_BACKWARDS = 1 << 10
};

typedef struct crossing {
    operand operands[4];
    unsigned (*source_lane)(const wave *self, const struct crossing *detail, unsigned lane);
    unsigned data; /* Which operand. */
    uint32_t offset;
    bool reads_inactive;
    bool gives_zero; /* For an inactive lane. Otherwise the result is not written. */
} crossing;

static uint32_t value_of(const wave *self, const operand *source, unsigned lane)
{
    if (source->kind != OPERAND_REGISTER)
        return source->kind == OPERAND_REAL ? bits_of_float((float)source->real) : (uint32_t)source->integer;
    return source->first < FIRST_VECTOR ? self->scalars[source->first] : vector_at(self, source->first)[lane];
}

static void read_lane(wave *self, const instruction *current)
{
    const operand *operands = ((const crossing *)current->detail)->operands;
    self->scalars[operands[0].first] = value_of(self, &operands[1], value_of(self, &operands[2], 0) % self->lanes);
}

static void read_first_lane(wave *self, const instruction *current)
{
    const operand *operands = ((const crossing *)current->detail)->operands;
    uint64_t lanes = active_lanes(self);
    self->scalars[operands[0].first] = value_of(self, &operands[1], lanes ? (unsigned)__builtin_ctzll(lanes) : 0);
}

static void write_lane(wave *self, const instruction *current)
{
    const operand *operands = ((const crossing *)current->detail)->operands;
    unsigned lane = value_of(self, &operands[2], 0) % self->lanes;
    vector_at(self, operands[0].first)[lane] = value_of(self, &operands[1], 0);
    set_poison(self, operands[0].first, UINT64_C(1) << lane, 0);
}

static unsigned within_row(const wave *self, const crossing *detail, unsigned lane)
{
    uint64_t selectors =
        (uint64_t)value_of(self, &detail->operands[3], 0) << 32 | value_of(self, &detail->operands[2], 0);
    return lane - lane % ROW_LANES + (selectors >> 4 * (lane % ROW_LANES)) % ROW_LANES;
}

static unsigned in_other_row(const wave *self, const crossing *detail, unsigned lane)
{
    return within_row(self, detail, lane) ^ ROW_LANES;
}

static unsigned in_other_half(const wave *self, const crossing *detail, unsigned lane)
{
    (void)detail;
    return (lane ^ HALF_LANES) % self->lanes;
}

/* On gfx10 and gfx11, each half of a wave of 64 lanes sees only itself. */
static unsigned by_address(const wave *self, const crossing *detail, unsigned lane)
{
    unsigned generation = self->owner->chip->generation;
    unsigned reach = generation == 10 || generation == 11 ? HALF_LANES : self->lanes;
    return lane - lane % reach +
           (value_of(self, &detail->operands[1], lane) + detail->offset) / sizeof(uint32_t) % reach;
}

static unsigned by_swizzle(const wave *self, const crossing *detail, unsigned lane)
{
    (void)self;
    unsigned code = detail->offset;
    unsigned mask = code % HALF_LANES;
    unsigned middle = code / HALF_LANES % HALF_LANES;
    unsigned source = ((lane & mask) | middle) ^ code / HALF_LANES / HALF_LANES;
    if (code >= SWIZZLE_ROTATION)
        source = (lane & mask) | ((code & SWIZZLE_BACKWARDS ? lane - middle : lane + middle) & ~mask);
    else if (code >= SWIZZLE_QUADS)
        source = (lane & ~3U) | (code >> 2 * (lane & 3) & 3);
    return (lane & HALF_LANES) | source % HALF_LANES;
}

static void permute(wave *self, const instruction *current)
{
    const crossing *detail = current->detail;
    unsigned result = detail->operands[0].first;
    unsigned data = detail->operands[detail->data].first;
    uint64_t readable = detail->reads_inactive ? UINT64_MAX : active_lanes(self);
    uint64_t written = 0;
    uint64_t poisoned = 0;
    vector_register values;
    for_each_lane (lane, active_lanes(self)) {
        unsigned from = detail->source_lane(self, detail, (unsigned)lane);
        bool is_read = readable >> from & 1;
        values[lane] = is_read ? vector_at(self, data)[from] : 0;
        written |= (uint64_t)(is_read || detail->gives_zero) << lane;
        poisoned |= (is_read ? poison_of(self, data) >> from & 1 : 1) << lane;
    }
    for_each_lane (lane, written)
        vector_at(self, result)[lane] = values[lane];
    set_poison(self, result, written, poisoned);
    share_halves(self, result, written);
    if (current->unit == UNIT_LDS) {
        enqueue(self, current->uses[0], written);
        if (self->owner->is_counted) {
            count_access(self, UNIT_LDS);
            count_traffic(self, UNIT_LDS, NULL, sizeof(uint32_t));
        }
    }
}

static const struct crossing_form {
    const char *mnemonic;
    void (*execute)(wave *self, const instruction *current);
    unsigned (*source_lane)(const wave *self, const crossing *detail, unsigned lane);
    unsigned data;
    bool reads_inactive;
} forms[] = {
    {"v_readlane_b32", read_lane},
    {"v_readfirstlane_b32", read_first_lane},
    {"v_writelane_b32", write_lane},
    {"v_permlane16_b32", permute, within_row, 1},
    {"v_permlanex16_b32", permute, in_other_row, 1},
    {"v_permlane64_b32", permute, in_other_half, 1, true},
    {"ds_swizzle_b32", permute, by_swizzle, 1},
    {"ds_bpermute_b32", permute, by_address, 2},
    {"ds_bpermute_fi_b32", permute, by_address, 2, true},
};

bool decode_cross_lane(statement *text, instruction *decoded)
{
    const struct crossing_form *form = forms;
    while (strcmp(text->mnemonic, form->mnemonic) != 0) {
        if (++form == forms + COUNT_OF(forms))
            return false;
    }
    bool is_lds = *text->mnemonic == 'd';
    uint32_t flags = take_list(text, "op_sel", 1, 0);
    crossing detail = {.source_lane = form->source_lane,
                       form->data,
                       is_lds ? (uint16_t)text->words[0] : 0,
                       form->reads_inactive || flags & 1,
                       is_lds || flags & 2};
    take_modifier(text, "offset");
    if (form->source_lane == by_swizzle && detail.offset >= SWIZZLE_FOURIER)
        return false;
    memcpy(detail.operands, text->operands, sizeof detail.operands);
    for (unsigned i = 0; i < text->operand_count; i++)
        note_operand(decoded, &text->operands[i]);
    decoded->uses[0].queues = is_lds ? 1 << QUEUE_LDS : 0;
    decoded->execute = form->execute;
    decoded->detail = duplicate(&detail, sizeof detail);
    decoded->unit = is_lds ? UNIT_LDS : UNIT_VECTOR;
    decoded->cycles = 1;
    return true;
}
