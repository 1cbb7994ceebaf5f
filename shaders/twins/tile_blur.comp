#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const int THREADS = 64;
const int STEPS = 4;

layout(local_size_x = THREADS) in;
layout(push_constant) uniform Parameters { ConstFloats source; Floats result; int width; };

shared float tile[(STEPS + 2) * THREADS];

void main()
{
    int thread = int(gl_LocalInvocationID.x);
    int first = (int(gl_WorkGroupID.x) * STEPS - 1) * THREADS + thread;
    int row = int(gl_WorkGroupID.y) * width;
    [[unroll]] for (int step = 0; step < STEPS + 2; step++) {
        int x = first + step * THREADS;
        tile[step * THREADS + thread] = x >= 0 && x < width ? source.at[row + x] : 0;
    }
    barrier();
    [[unroll]] for (int step = 1; step <= STEPS; step++) {
        int at = step * THREADS + thread;
        if (first + step * THREADS < width)
            result.at[row + first + step * THREADS] = 0.25 * tile[at - 1] + 0.5 * tile[at] + 0.25 * tile[at + 1];
    }
}
