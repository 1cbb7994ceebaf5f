/* Turns the operands and modifiers of arithmetic into places (the ISA manuals, "Operands", "Packed Math", "SDWA"). */
#include "isa/alu.h"

#include <stdlib.h>

enum {
    SOURCE_FIELD_BITS = 9,
    FIRST_INLINE_REAL = 240,
    LITERAL = 255,
    NO_FIELD = 0,
    HALF_SELECTS_SHIFT = 11,
    RESULT_POSITION = 3
};

static const double inline_reals[] = {0.5, -0.5, 1, -1, 2, -2, 4, -4, 0x1.45f306dc9c882p-3};

typedef struct reader {
    statement *text;
    const char *type;
    unsigned half;
    alu_step *step;
    unsigned next; /* Operand. */
    bool is_packed;
} reader;

static bool is_packed_encoding(const statement *text)
{
    return text->chip->generation == 9 ? text->words[0] >> 23 == 0x1a7 : text->words[0] >> 26 == 0x33;
}

static bool is_long_encoding(const statement *text)
{
    return text->words[0] >> 26 == (text->chip->generation == 9 ? 0x34U : 0x35U);
}

/* The text of a constant does not always tell all its bits, and the encoding does. */
static unsigned source_field(const statement *text, unsigned position)
{
    if (is_packed_encoding(text) || is_long_encoding(text))
        return text->words[1] >> position * SOURCE_FIELD_BITS & low_mask(SOURCE_FIELD_BITS);
    return text->words[0] >> 31 || position ? NO_FIELD : text->words[0] & low_mask(SOURCE_FIELD_BITS);
}

static uint64_t constant_bits(const statement *text, operand written, unsigned position, const place *source)
{
    unsigned field = source_field(text, position);
    bool is_real = source->kind == VALUE_REAL || source->kind == VALUE_RAW_REAL;
    if (field == LITERAL)
        written = (operand){OPERAND_LITERAL, .integer = text->words[text->word_count - 1]};
    else if (field - FIRST_INLINE_REAL < COUNT_OF(inline_reals))
        written = (operand){OPERAND_REAL, .real = inline_reals[field - FIRST_INLINE_REAL]};
    if (written.kind == OPERAND_REAL)
        return bits_from_real(format_of_size(source->bits < 32 && !is_real ? 32 : source->bits), written.real);
    if (source->bits < 64)
        return (uint32_t)written.integer;
    if (written.kind != OPERAND_LITERAL)
        return (uint64_t)written.integer;
    uint64_t word = (uint32_t)written.integer;
    return is_real ? word << 32 : source->kind == VALUE_SIGNED ? (uint64_t)sign_extend(word, 32) : word;
}

static place typed_place(const reader *self, const char *word)
{
    word = *word == '*' ? self->type : word;
    uint8_t bits = (uint8_t)strtoul(word[1] == '*' ? self->type + 1 : word + 1, NULL, 10);
    value_kind kind = *word == 'i'   ? VALUE_SIGNED
                      : *word == 'f' ? VALUE_REAL
                      : *word == 'r' ? VALUE_RAW_REAL
                                     : VALUE_UNSIGNED;
    return (place){kind, bits, .width = bits > 32 ? 64 : 32};
}

static void select_half(place *where, bool is_high)
{
    if (where->bits == 16) {
        where->shift = is_high ? 16 : 0;
        where->width = 16;
    } else if (is_high && where->first == NO_REGISTER) {
        where->constant = (int32_t)where->constant < 0 && (int32_t)where->constant >= -16 ? UINT32_MAX : 0;
    } else {
        where->first += is_high;
    }
}

/* BYTE_2, WORD_1 or DWORD. */
static void select_field(place *where, const char *name)
{
    if (name && strchr(name, '_')) {
        where->width = *name == 'B' ? 8 : 16;
        where->shift = (uint8_t)(where->width * (strchr(name, '_')[1] - '0'));
    }
}

static bool is_high_half(const reader *self, const operand *written, unsigned position)
{
    take_modifier(self->text, "op_sel");
    return written->is_high ||
           (is_long_encoding(self->text) && self->text->words[0] >> HALF_SELECTS_SHIFT >> position & 1);
}

static bool has_bit(const reader *self, const char *list, unsigned position, uint32_t absent)
{
    return take_list(self->text, list, 1, absent) >> position & 1;
}

static bool read_source(reader *self, const char *word, unsigned position, place *source)
{
    statement *text = self->text;
    if (self->next == text->operand_count)
        return false;
    const operand *written = &text->operands[self->next++];
    bool is_mixed_half = self->step->is_mixed && has_bit(self, "op_sel_hi", position, 0);
    *source = typed_place(self, is_mixed_half ? "f16" : word);
    source->negates = written->negates;
    source->is_absolute = written->is_absolute;
    source->sign_extends = written->sign_extends;
    source->first = (uint16_t)(written->kind == OPERAND_REGISTER ? written->first : NO_REGISTER);
    if (source->first == NO_REGISTER)
        source->constant = constant_bits(text, *written, position, source);
    if (text->is_sdwa) {
        select_field(source, take_modifier(text, position ? "src1_sel" : "src0_sel"));
    } else if (self->is_packed) {
        bool is_second = self->half && !(self->step->form->options & PACKS_SOURCES);
        bool selects[] = {has_bit(self, "op_sel", position, 0), has_bit(self, "op_sel_hi", position, UINT32_MAX)};
        bool negates[] = {has_bit(self, "neg_lo", position, 0), has_bit(self, "neg_hi", position, 0)};
        select_half(source, selects[is_second]);
        source->negates = negates[is_second];
    } else if (self->step->is_mixed) {
        select_half(source, has_bit(self, "op_sel", position, 0) && is_mixed_half);
    } else if (source->bits == 16) {
        select_half(source, is_high_half(self, written, position));
    }
    return true;
}

/* On gfx9, the instructions that are older than op_sel clear the other half. */
static bool keeps_other_half(const statement *text)
{
    if (text->chip->generation > 9 || is_listed(text->mnemonic, "v_mac_f16 v_add_i16 v_sub_i16"))
        return true;
    return text->operand_count > 3 && !strstr(text->mnemonic, "legacy");
}

static void read_result(reader *self, const char *word)
{
    statement *text = self->text;
    const operand *written = &text->operands[self->next++];
    place *result = &self->step->result;
    *result = typed_place(self, word);
    result->first = (uint16_t)(written->kind == OPERAND_REGISTER ? written->first : DISCARD);
    if (text->is_sdwa) {
        const char *rest = take_modifier(text, "dst_unused");
        select_field(result, take_modifier(text, "dst_sel"));
        result->keeps_rest = rest && !strcmp(rest, "UNUSED_PRESERVE");
        result->sign_extends = rest && !strcmp(rest, "UNUSED_SEXT");
    } else if (self->is_packed || self->step->form->options & PACKS_SOURCES) {
        select_half(result, self->half);
        result->keeps_rest = self->half;
    } else if (result->bits == 16 && !self->step->is_scalar) {
        select_half(result, is_high_half(self, written, RESULT_POSITION) || strstr(text->mnemonic, "mixhi"));
        result->keeps_rest = keeps_other_half(text);
    }
}

static uint16_t read_mask(reader *self)
{
    if (self->step->is_scalar)
        return SCC;
    if (self->next == self->text->operand_count)
        return VCC;
    const operand *written = &self->text->operands[self->next++];
    return (uint16_t)(written->kind == OPERAND_REGISTER ? written->first : NO_REGISTER);
}

static bool read_word(reader *self, const char *word, bool is_source)
{
    alu_step *step = self->step;
    if (is_source) {
        unsigned position = step->source_count++;
        if (after_prefix(word, "old"))
            step->sources[position] = step->result;
        else if (after_prefix(word, "mask"))
            step->sources[position] = (place){VALUE_MASK, 1, 0, (uint8_t)self->text->lanes, .first = read_mask(self)};
        else
            return read_source(self, word, position, &step->sources[position]);
        return step->sources[position].first != NO_REGISTER;
    }
    if (after_prefix(word, "mask"))
        step->flag_registers[0] = read_mask(self);
    else if (after_prefix(word, "scc"))
        step->flag_registers[0] = step->is_scalar ? SCC : NO_REGISTER;
    else if (after_prefix(word, "nonzero"))
        step->sets_nonzero = step->is_scalar;
    else
        read_result(self, word);
    return true;
}

bool read_operands(statement *text, const char *type, unsigned half, alu_step *step)
{
    reader self = {text, type, half, step, .is_packed = after_prefix(text->mnemonic, "v_pk_")};
    bool is_source = false;
    for (const char *word = step->form->signature; *word; word += strcspn(word, " "), word += *word == ' ') {
        if (*word == '=')
            is_source = true;
        else if (!read_word(&self, word, is_source))
            return false;
    }
    if (step->form->options & PACKS_SOURCES) {
        step->sources[0] = step->sources[half];
        step->source_count = 1;
    }
    if (step->form->options & REVERSES) {
        place first = step->sources[0];
        step->sources[0] = step->sources[1];
        step->sources[1] = first;
    }
    return self.next == text->operand_count;
}
