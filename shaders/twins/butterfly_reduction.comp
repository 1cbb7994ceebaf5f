#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_shuffle : require
#include "common.glsl"

layout(local_size_x = 256) in;
layout(push_constant) uniform Parameters { Floats values; uint width; };

const uint rows = 8;

// With 32 lanes each subgroup has one row, and the outer loop and its test fold away.
void main()
{
    [[unroll]] for (uint first = 0; first < rows; first += gl_NumSubgroups) {
        if (gl_NumSubgroups > rows && gl_SubgroupID >= rows)
            return;
        uint row = (gl_WorkGroupID.x * rows + first + gl_SubgroupID) * width;
        float sum = 0;
        for (uint i = gl_SubgroupInvocationID; i < width; i += gl_SubgroupSize)
            sum += values.at[row + i];
        [[unroll]] for (uint bit = gl_SubgroupSize / 2; bit > 0; bit /= 2)
            sum += subgroupShuffleXor(sum, bit);
        for (uint i = gl_SubgroupInvocationID; i < width; i += gl_SubgroupSize)
            values.at[row + i] /= sum;
    }
}
