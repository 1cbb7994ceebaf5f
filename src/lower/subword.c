/* Reads and replaces a value inside a larger word of memory, by shifts and masks. Memory is little-endian, and the
 * value is aligned to its size, so it never spans two words. */
#include "lower/subword.h"

#include "support/bits.h"

subword subword_locate(ir_builder *builder, ir_value address, ir_type type, ir_type word)
{
    subword part = {type, word, address};
    uint64_t size = ir_type_bytes(word);
    if (ir_type_bytes(type) == size)
        return part;
    part.address = ir_build_with_constant(builder, IR_AND, address, -size);
    ir_value byte = ir_build_with_constant(builder, IR_AND, ir_build_resize(builder, IR_I32, address, false), size - 1);
    part.shift = ir_build_with_constant(builder, IR_SHL, byte, 3);
    return part;
}

ir_value subword_extract(ir_builder *builder, const subword *part, ir_value word)
{
    if (part->shift) {
        word = ir_build_binary(builder, IR_USHR, word, part->shift);
        word = ir_build_resize(builder, ir_integer_type(ir_type_bits(part->type)), word, false);
    }
    return ir_build_bitcast(builder, part->type, word);
}

ir_value subword_insert(ir_builder *builder, const subword *part, ir_value word, ir_value value)
{
    value = ir_build_bitcast(builder, ir_integer_type(ir_type_bits(part->type)), value);
    if (!part->shift)
        return value;
    value = ir_build_binary(builder, IR_SHL, ir_build_resize(builder, part->word, value, false), part->shift);
    ir_value mask = ir_constant(builder->function, part->word, low_mask(ir_type_bits(part->type)));
    mask = ir_build_unary(builder, IR_NOT, ir_build_binary(builder, IR_SHL, mask, part->shift));
    return ir_build_binary(builder, IR_OR, ir_build_binary(builder, IR_AND, word, mask), value);
}
