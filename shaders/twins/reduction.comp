#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x = 256) in;
layout(push_constant) uniform Parameters { ConstFloats source; Floats block_sums; uint n; };

shared float partial[gl_WorkGroupSize.x];

void main()
{
    uint thread = gl_LocalInvocationID.x;
    float sum = 0;
    for (uint i = gl_GlobalInvocationID.x; i < n; i += gl_WorkGroupSize.x * gl_NumWorkGroups.x)
        sum += source.at[i];
    partial[thread] = sum;
    barrier();
    for (uint stride = gl_WorkGroupSize.x / 2; stride > 0; stride >>= 1) {
        if (thread < stride)
            partial[thread] += partial[thread + stride];
        barrier();
    }
    if (thread == 0)
        block_sums.at[gl_WorkGroupID.x] = partial[0];
}
