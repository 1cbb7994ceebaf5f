// Each shader turns a thread's word into another, below 2^31. A failed require() sets the top bit.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Parameters { Words words; };

uint failed = 0u;

#define require(condition) failed |= (condition) ? 0u : 0x80000000u
#define require_together() require(subgroupAdd(1u) == gl_SubgroupSize)

uint mix_in(uint hash, uint value)
{
    return (hash ^ hash >> 15 ^ value) * 0x2c1b3c6du;
}

uint transform(uint seed);

void main()
{
    uint result = transform(words.at[gl_LocalInvocationIndex]);
    words.at[gl_LocalInvocationIndex] = result >> 1 | failed;
}
