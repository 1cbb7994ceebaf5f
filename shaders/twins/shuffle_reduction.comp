#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#include "common.glsl"

layout(local_size_x = 256) in;
layout(push_constant) uniform Parameters { ConstInts source; Ints total; uint n; };

void main()
{
    int sum = 0;
    for (uint i = gl_GlobalInvocationID.x; i < n; i += gl_WorkGroupSize.x * gl_NumWorkGroups.x)
        sum += source.at[i];
    [[unroll]] for (uint distance = gl_SubgroupSize / 2; distance > 0; distance /= 2)
        sum += subgroupShuffleDown(sum, distance);
    if (gl_SubgroupInvocationID == 0)
        atomicAdd(total.at[0], sum);
}
