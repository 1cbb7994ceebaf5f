/* Executes arithmetic (the ISA manuals, "Scalar ALU Operations" and "Vector ALU Operations"). */
#include "isa/alu.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

enum {
    KEEPS_INPUT_SUBNORMALS = 1,
    KEEPS_OUTPUT_SUBNORMALS = 2,
    INDEXED_RESULT = 3 /* Its bit in `indexed_operands`. */
};

/* A step between its calculation and its write. */
typedef struct outcome {
    calculation work;
    uint64_t lanes;
    uint64_t poisoned;
} outcome;

static unsigned mode_field(const wave *self, unsigned field, unsigned bits)
{
    return self->mode >> (field + (bits == 32 ? 0 : 2)) & 3;
}

static bool flushes(const wave *self, const alu_step *step, unsigned bits, unsigned kept)
{
    return (step->form->options & FLUSHES && bits == 32) || !(mode_field(self, MODE_SUBNORMALS, bits) & kept);
}

/* The register, after M0 has been added where it applies. */
static unsigned locate(const wave *self, const alu_step *step, const place *where, unsigned position)
{
    unsigned option = position == INDEXED_RESULT ? INDEXES_RESULT : position ? 0 : INDEXES_SOURCE;
    uint64_t number = where->first;
    if (step->form->options & option)
        number += self->scalars[M0];
    else if (self->indexed_operands >> position & 1 && number - FIRST_VECTOR < FIRST_ACCUMULATOR - FIRST_VECTOR)
        number += (uint8_t)self->scalars[M0];
    else
        return where->first;
    if (number < (where->first < FIRST_VECTOR ? VCC : FIRST_VECTOR + self->owner->vector_count))
        return (unsigned)number;
    if (position == INDEXED_RESULT)
        fault(self, "an index leads outside the wave's registers");
    return where->first < FIRST_VECTOR ? 0 : FIRST_VECTOR;
}

/* Sources. */

static void take_fields(const place *source, size_t count, uint64_t *values)
{
    uint64_t sign = UINT64_C(1) << (source->bits - 1);
    uint64_t field = low_mask(source->width);
    uint64_t field_sign = source->sign_extends ? field / 2 + 1 : 0;
    uint64_t kept = low_mask(source->bits) & ~(source->is_absolute ? sign : 0);
    uint64_t flipped = source->negates ? sign : 0;
    uint64_t extended = source->kind == VALUE_SIGNED ? sign : 0;
    for (size_t lane = 0, shift = source->shift; lane < count; lane++) {
        uint64_t value = ((values[lane] >> shift & field) ^ field_sign) - field_sign;
        values[lane] = ((value & kept) ^ flipped ^ extended) - extended;
    }
}

static void widen_reals(const wave *self, const alu_step *step, unsigned bits, size_t count, lane_values *values)
{
    const float_format format = *format_of_size(bits);
    if (!(step->form->options & KEEPS_INPUTS) && flushes(self, step, bits, KEEPS_INPUT_SUBNORMALS)) {
        for (size_t lane = 0; lane < count; lane++)
            values->u[lane] = flush_subnormal(&format, values->u[lane]);
    }
    if (bits == 32 && !(step->form->options & SEES_SIGNALS && self->mode >> MODE_IEEE & 1)) {
        for (size_t lane = 0; lane < count; lane++)
            values->f[lane] = float_of_bits((uint32_t)values->u[lane]);
    } else if (bits != 64) {
        for (size_t lane = 0; lane < count; lane++)
            values->f[lane] = real_from_bits(&format, values->u[lane]);
    }
}

static void read_vector(const wave *self, unsigned number, bool is_wide, uint64_t *restrict values)
{
    const uint32_t *words = vector_at(self, number);
    if (is_wide) {
        for (size_t lane = 0, count = self->lanes; lane < count; lane++)
            values[lane] = (uint64_t)words[MAX_LANES + lane] << 32 | words[lane];
    } else {
        for (size_t lane = 0, count = self->lanes; lane < count; lane++)
            values[lane] = words[lane];
    }
}

/* Gives the lanes that are poisoned, in both words of a pair, since one word may only fill space. */
static uint64_t read_source(const wave *self, const alu_step *step, unsigned position, calculation *work)
{
    const place *source = &step->sources[position];
    lane_values *values = &work->in[position];
    size_t count = work->count;
    if (source->kind == VALUE_MASK) {
        for (uint64_t lane = 0, mask = lane_mask(self, source->first); lane < count; lane++)
            values->u[lane] = mask >> lane & 1;
        return 0;
    }
    unsigned number = locate(self, step, source, position);
    bool is_vector = number >= FIRST_VECTOR && number != NO_REGISTER;
    bool is_wide = source->width > 32;
    size_t different = is_vector ? count : 1;
    if (is_vector)
        read_vector(self, number, is_wide, values->u);
    else
        values->u[0] = number == NO_REGISTER ? source->constant
                       : is_wide             ? scalar_pair(self, number)
                                             : self->scalars[number];
    if (source->bits < 32 || source->width < 32 || source->kind == VALUE_SIGNED || source->negates ||
        source->is_absolute)
        take_fields(source, different, values->u);
    if (source->kind == VALUE_REAL)
        widen_reals(self, step, source->bits, different, values);
    for (uint64_t lane = 0, value = values->u[0]; !is_vector && lane < count; lane++)
        values->u[lane] = value;
    return is_vector && self->has_poison ? poison_of(self, number) & poison_of(self, number + is_wide) : 0;
}

/* Gives the lanes that are now poisoned, and takes those that have nothing to read out of `written`. */
static uint64_t move_lanes(const wave *self, const lane_pattern *pattern, lane_values *values, uint64_t poisoned,
                           uint64_t *written)
{
    lane_values before = *values;
    uint64_t readable = pattern->reads_inactive ? UINT64_MAX : active_lanes(self);
    uint64_t moved = 0;
    *written &= pattern->enabled;
    for_each_lane (lane, *written) {
        bool exists = pattern->from[lane] >= 0;
        unsigned from = (uint8_t)pattern->from[lane];
        bool is_read = exists && readable >> from & 1;
        values->u[lane] = is_read ? before.u[from] : 0;
        moved |= (is_read ? poisoned >> from & 1 : exists) << lane;
        if (!is_read && !pattern->gives_zero)
            *written &= ~(UINT64_C(1) << lane);
    }
    return moved;
}

/* Results. */

static void saturate(const place *result, size_t count, int64_t *values)
{
    int64_t highest = (int64_t)low_mask(result->bits - (result->kind == VALUE_SIGNED));
    int64_t lowest = result->kind == VALUE_SIGNED ? -highest - 1 : 0;
    for (size_t lane = 0; lane < count; lane++)
        values[lane] = values[lane] < lowest ? lowest : values[lane] > highest ? highest : values[lane];
}

static void narrow_reals(const wave *self, const alu_step *step, size_t count, lane_values *values)
{
    const float_format format = *format_of_size(step->result.bits);
    /* Before gfx12, the output modifier does nothing where subnormals are kept or the IEEE bit is set. */
    bool is_flushed = flushes(self, step, format.bits, KEEPS_OUTPUT_SUBNORMALS);
    if (step->scale != 1 && (self->owner->chip->generation >= 12 || (is_flushed && !(self->mode >> MODE_IEEE & 1)))) {
        is_flushed = true;
        for (size_t lane = 0; lane < count; lane++)
            values->f[lane] = values->f[lane] * step->scale + 0.0;
    }
    for (size_t lane = 0; step->clamps && lane < count; lane++)
        values->f[lane] = values->f[lane] > 0 ? fmin(values->f[lane], 1) : 0;
    if (format.bits == 32) {
        for (size_t lane = 0; lane < count; lane++)
            values->u[lane] = bits_of_float((float)values->f[lane]);
    } else {
        for (size_t lane = 0; lane < count; lane++)
            values->u[lane] = bits_from_real(&format, values->f[lane]);
    }
    for (size_t lane = 0; is_flushed && lane < count; lane++)
        values->u[lane] = flush_subnormal(&format, values->u[lane]);
}

static uint64_t gather_flags(const lane_values *flags, size_t count)
{
    uint64_t mask = 0;
    for (uint64_t lane = 0; lane < count; lane++)
        mask |= (flags->u[lane] & 1) << lane;
    return mask;
}

/* The lanes whose result changes with their poisoned sources. A select, a mask or a product with zero may drop those.
 */
static uint64_t find_dependent_lanes(const alu_form *form, calculation given, const uint64_t *poisoned)
{
    memset(&given.out, 0, sizeof given.out);
    calculation changed = given;
    for (unsigned position = 0; position < MAX_SOURCES; position++) {
        for_each_lane (lane, poisoned[position])
            changed.in[position].u[lane] ^= UINT64_MAX;
    }
    form->calculate(&given);
    form->calculate(&changed);
    uint64_t lanes = 0;
    for (unsigned lane = 0; lane < given.count; lane++)
        lanes |= (uint64_t)(given.out.u[lane] != changed.out.u[lane]) << lane;
    return lanes;
}

static void calculate(const wave *self, const alu_instruction *whole, const alu_step *step, outcome *made)
{
    static const int roundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    calculation *work = &made->work;
    bool is_real = step->result.kind == VALUE_REAL;
    work->count = step->is_scalar ? 1 : self->lanes;
    work->bits = step->sources[0].bits;
    work->format = format_of_size(step->is_mixed ? 32 : is_real ? step->result.bits : work->bits);
    work->variant = step->variant;
    work->is_ieee = self->mode >> MODE_IEEE & 1;
    made->lanes = step->is_scalar ? 1 : active_lanes(self);

    uint64_t poisoned[MAX_SOURCES] = {0};
    for (unsigned position = 0; position < step->source_count; position++)
        poisoned[position] = read_source(self, step, position, work);
    unsigned moved = !!(step->form->options & REVERSES);
    if (whole->has_pattern)
        poisoned[moved] = move_lanes(self, &whole->pattern, &work->in[moved], poisoned[moved], &made->lanes);
    made->poisoned =
        (step->form->options & MERGES ? poisoned[0] & poisoned[1] : poisoned[0] | poisoned[1]) | poisoned[2];
    if (made->poisoned)
        made->poisoned &= find_dependent_lanes(step->form, *work, poisoned);

    int rounding = is_real ? roundings[mode_field(self, MODE_ROUNDING, step->result.bits)] : FE_TONEAREST;
    rounding = step->form->options & TOWARDS_ZERO ? FE_TOWARDZERO : rounding;
    if (rounding != FE_TONEAREST)
        fesetround(rounding);
    step->form->calculate(work);
    if (is_real)
        narrow_reals(self, step, work->count, &work->out);
    else if (step->clamps && step->result.kind)
        saturate(&step->result, work->count, work->out.i);
    if (rounding != FE_TONEAREST)
        fesetround(FE_TONEAREST);
}

static void write_word(wave *self, unsigned number, const place *result, unsigned first_bit, const outcome *made)
{
    uint32_t field = (uint32_t)low_mask(min_u64(result->width, result->bits));
    uint32_t sign = result->sign_extends ? field / 2 + 1 : 0;
    uint32_t kept = result->keeps_rest ? ~((uint32_t)low_mask(result->width) << result->shift) : 0;
    const uint64_t *values = made->work.out.u;
    if (number < FIRST_VECTOR) {
        self->scalars[number] = (self->scalars[number] & kept) | ((uint32_t)(*values >> first_bit) & field)
                                                                     << result->shift;
        return;
    }
    uint32_t *restrict words = vector_at(self, number);
    for (uint64_t lane = 0, count = self->lanes, lanes = made->lanes, shift = result->shift; lane < count; lane++) {
        uint32_t value = (((uint32_t)(values[lane] >> first_bit) & field) ^ sign) - sign;
        uint32_t changed = -(uint32_t)(lanes >> lane & 1) & ~kept;
        words[lane] = (words[lane] & ~changed) | (value << shift & changed);
    }
    /* A register has one mark for both halves, and a doubt counts as clean. */
    if (self->has_poison)
        set_poison(self, number, made->lanes, made->poisoned & (kept ? poison_of(self, number) : UINT64_MAX));
    share_halves(self, number, made->lanes);
}

static void write_outcome(wave *self, const alu_step *step, const outcome *made)
{
    const place *result = &step->result;
    self->has_poison |= made->poisoned != 0;
    if (result->kind) {
        unsigned number = locate(self, step, result, INDEXED_RESULT);
        for (unsigned first_bit = 0; first_bit < result->bits; first_bit += 32)
            write_word(self, number++, result, first_bit, made);
    }
    if (step->sets_nonzero)
        self->scalars[SCC] = (made->work.out.u[0] & low_mask(result->bits)) != 0;
    for (unsigned i = 0; i < COUNT_OF(step->flag_registers) && step->flag_registers[i] != NO_REGISTER; i++) {
        uint64_t mask = gather_flags(&made->work.flag, made->work.count) & made->lanes;
        self->scalars[step->flag_registers[i]] = (uint32_t)mask;
        if (made->work.count == MAX_LANES)
            self->scalars[step->flag_registers[i] + 1] = (uint32_t)(mask >> 32);
    }
}

/* Both steps read before either writes. */
void execute_alu(wave *self, const instruction *current)
{
    const alu_instruction *whole = current->detail;
    outcome made[MAX_STEPS];
    unsigned count = whole->step_count;
    for (unsigned i = 0; i < count; i++)
        calculate(self, whole, &whole->steps[i], &made[i]);
    for (unsigned i = 0; i < count; i++)
        write_outcome(self, &whole->steps[i], &made[i]);
}
