#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x = 128) in;
layout(push_constant) uniform Parameters { ConstFloats values; ConstInts sources; Floats result; int n; float leak; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i >= n)
        return;
    float sum = 0;
    [[unroll]] for (int k = 0; k < 4; k++) {
        float x = values.at[sources.at[k * n + i]];
        if (x < 0) {
            sum += leak * x * (1 - 0.125 * x);
        } else if (x < 1) {
            sum += x * x * (3 - 2 * x);
        } else {
            float excess = x - 1;
            sum += 1 + excess * (0.5 - 0.0625 * excess);
        }
    }
    result.at[i] = sum;
}
