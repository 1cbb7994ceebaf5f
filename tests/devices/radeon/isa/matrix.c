/* v_wmma: D = A B + C, all 16 by 16 (the ISA manuals, "Wave Matrix Multiply Accumulate"). */
#include "isa/formats.h"
#include "isa/wave.h"

enum {
    SIDE = 16,
    OPERAND_D = 0,
    OPERAND_A,
    OPERAND_B,
    OPERAND_C,
    OPERAND_COUNT
};

static const struct matrix_form {
    const char *mnemonic;
    const float_format *factors; /* NULL for bytes. */
    const float_format *sums;    /* NULL for 32-bit integers. */
    uint8_t cycles[2];           /* On gfx11 and gfx12. */
} forms[] = {
    {"v_wmma_f32_16x16x16_f16", &f16_format, &f32_format, {32, 16}},
    {"v_wmma_f16_16x16x16_f16", &f16_format, &f16_format, {32, 16}},
    {"v_wmma_f32_16x16x16_bf16", &bf16_format, &f32_format, {32, 16}},
    {"v_wmma_bf16_16x16x16_bf16", &bf16_format, &bf16_format, {32, 16}},
    {"v_wmma_i32_16x16x16_iu8", NULL, NULL, {32, 8}},
};

typedef struct product {
    const struct matrix_form *form;
    operand operands[OPERAND_COUNT];
    unsigned signs; /* For bytes, a bit each for A and B. */
    bool is_high;   /* On gfx11, a 16-bit sum has a register to itself, and lies in this half. */
    bool saturates;
} product;

/* Where an element lies: its lane, and its bit among that lane's registers. */
typedef struct position {
    unsigned lane;
    unsigned bit;
} position;

/* `line` is a row of A or a column of B. */
static position factor_position(const wave *self, unsigned bits, unsigned line, unsigned k)
{
    bool is_wide = self->lanes == MAX_LANES;
    if (self->owner->chip->generation == 11)
        return (position){line, k * bits};
    if (bits == 16)
        return is_wide ? (position){k / 4 * SIDE + line, k % 4 * bits}
                       : (position){k / 4 % 2 * SIDE + line, (k / 8 * 4 + k % 4) * bits};
    return is_wide ? (position){(k / 4 % 2 * 2 + k / 8) * SIDE + line, k % 4 * bits}
                   : (position){k / 8 * SIDE + line, k % 8 * bits};
}

static position sum_position(const wave *self, const product *detail, unsigned bits, unsigned row, unsigned column)
{
    unsigned groups = self->lanes / SIDE;
    if (self->owner->chip->generation == 11)
        return (position){row % groups * SIDE + column, row / groups * 32 + (detail->is_high ? 16 : 0)};
    return groups == 4 ? (position){(row / 4 % 2 * 2 + row / 8) * SIDE + column, row % 4 * bits}
                       : (position){row / 8 * SIDE + column, row % 8 * bits};
}

static uint32_t element_at(const wave *self, const operand *matrix, position where, unsigned bits)
{
    return vector_at(self, matrix->first + where.bit / 32)[where.lane] >> where.bit % 32 & (uint32_t)low_mask(bits);
}

static void read_factor(const wave *self, const product *detail, unsigned which, double values[SIDE][SIDE])
{
    const float_format *format = detail->form->factors;
    const operand *matrix = &detail->operands[which];
    unsigned bits = format ? format->bits : 8;
    for (unsigned line = 0; line < SIDE; line++) {
        for (unsigned k = 0; k < SIDE; k++) {
            uint32_t element = element_at(self, matrix, factor_position(self, bits, line, k), bits);
            bool is_signed = detail->signs >> (which - OPERAND_A) & 1;
            values[k][line] = format ? real_from_bits(format, element) : is_signed ? (int8_t)element : (int)element;
        }
    }
    for (unsigned word = 0; word < matrix->count && self->owner->chip->generation == 11; word++) {
        const uint32_t *lanes = vector_at(self, matrix->first + word);
        if (memcmp(lanes, lanes + SIDE, (self->lanes - SIDE) * sizeof *lanes) != 0)
            fault(self, "a factor is not the same in each 16 lanes, as gfx11 needs");
    }
}

static double read_sum(const wave *self, const product *detail, position where)
{
    const float_format *format = detail->form->sums;
    const operand *matrix = &detail->operands[OPERAND_C];
    if (matrix->kind == OPERAND_REAL)
        return matrix->real;
    uint32_t element = matrix->kind == OPERAND_REGISTER ? element_at(self, matrix, where, format ? format->bits : 32)
                                                        : (uint32_t)matrix->integer;
    return format ? real_from_bits(format, element) : (int32_t)element;
}

static uint32_t sum_bits(const product *detail, double sum)
{
    if (detail->form->sums)
        return (uint32_t)bits_from_real(detail->form->sums, sum);
    if (detail->saturates)
        sum = sum < INT32_MIN ? INT32_MIN : sum > INT32_MAX ? INT32_MAX : sum;
    return (uint32_t)(int64_t)sum;
}

/* The manuals do not say where the hardware rounds. Here it is once, at the end. */
static void multiply(wave *self, const instruction *current)
{
    const product *detail = current->detail;
    unsigned bits = detail->form->sums ? detail->form->sums->bits : 32;
    double a[SIDE][SIDE];
    double b[SIDE][SIDE];
    double sums[SIDE][SIDE];
    if (!active_lanes(self))
        return;
    read_factor(self, detail, OPERAND_A, a);
    read_factor(self, detail, OPERAND_B, b);
    for (unsigned row = 0; row < SIDE; row++) {
        for (unsigned column = 0; column < SIDE; column++)
            sums[row][column] = read_sum(self, detail, sum_position(self, detail, bits, row, column));
        for (unsigned k = 0; k < SIDE; k++) {
            for (unsigned column = 0; column < SIDE; column++)
                sums[row][column] += a[k][row] * b[k][column];
        }
    }
    for (unsigned element = 0; element < SIDE * SIDE; element++) {
        position where = sum_position(self, detail, bits, element / SIDE, element % SIDE);
        unsigned number = detail->operands[OPERAND_D].first + where.bit / 32;
        set_field(&vector_at(self, number)[where.lane], where.bit % 32, bits,
                  sum_bits(detail, sums[element / SIDE][element % SIDE]));
        set_poison(self, number, UINT64_MAX, 0);
    }
}

bool decode_matrix(statement *text, instruction *decoded)
{
    const struct matrix_form *form = forms;
    while (strcmp(text->mnemonic, form->mnemonic) != 0) {
        if (++form == forms + COUNT_OF(forms))
            return false;
    }
    product detail = {form};
    if (form->factors) {
        detail.is_high = take_list(text, "op_sel", 1, 0) >> 2 & 1;
    } else {
        detail.signs = take_list(text, "neg_lo", 1, 0);
        detail.saturates = take_flag(text, "clamp");
    }
    take_modifier(text, "op_sel_hi");
    memcpy(detail.operands, text->operands, sizeof detail.operands);
    for (unsigned i = 0; i < OPERAND_COUNT; i++)
        note_operand(decoded, &text->operands[i]);
    decoded->execute = multiply;
    decoded->detail = duplicate(&detail, sizeof detail);
    decoded->unit = UNIT_MATRIX;
    decoded->cycles = (uint8_t)(form->cycles[text->chip->generation >= 12] * 32 / text->lanes);
    return true;
}
