// What the twins share. They take their buffers by address in push constants, as translated kernels do.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require

#define BUFFER(name, type, alignment) \
    layout(buffer_reference, buffer_reference_align = alignment) buffer name { type at[]; }; \
    layout(buffer_reference, buffer_reference_align = alignment) readonly buffer Const##name { type at[]; };

BUFFER(Bytes, uint8_t, 1)
BUFFER(Ints, int, 4)
BUFFER(Uints, uint, 4)
BUFFER(Floats, float, 4)
BUFFER(HalfPairs, f16vec2, 4)
BUFFER(Vec2s, vec2, 8)
BUFFER(Vec4s, vec4, 16)
