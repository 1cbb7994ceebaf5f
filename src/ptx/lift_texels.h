/* The parts of lifting that texture and surface instructions share. */
#ifndef PTX_LIFT_TEXELS_H
#define PTX_LIFT_TEXELS_H

#include "ptx/lift.h"

#define IR_TEXEL_TYPE ir_vector_type(IR_I32, IR_MAX_LANES)

/* The operand [handle, {coordinates}], decoded according to the instruction's geometry, such as .a2d. Every value but
 * the handle is a 32-bit integer, and those that the geometry lacks are zero. */
typedef struct texel_address {
    ir_value handle;
    ir_value coordinates[3];
    ir_value layer;
    ptx_type coordinate_type;
    unsigned axes;
    bool is_cube;
    uint32_t form;
} texel_address;

/* Reads the address at operand `*next`, and advances `*next` past it. */
texel_address lift_texel_address(lifter *state, uint32_t *next, ptx_type coordinate_type);

ir_value lift_read_word(lifter *state, const ptx_operand *operand, ptx_type type);

/* Reads the first `axes` items of a vector, which may be longer, into three 32-bit words. The remaining words are
 * zero. */
void lift_read_axes(lifter *state, const ptx_operand *vector, unsigned axes, ptx_type type, ir_value *words);

/* The rules' functions for txq, suq and istypep. */
void lift_texture_query(lifter *state, ir_builder *builder);
void lift_surface_query(lifter *state, ir_builder *builder);
void lift_handle_test(lifter *state, ir_builder *builder);

#endif
