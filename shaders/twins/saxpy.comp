#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x = 256) in;
layout(push_constant) uniform Parameters { int n; float a; ConstFloats x; Floats y; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < n)
        y.at[i] = a * x.at[i] + y.at[i];
}
