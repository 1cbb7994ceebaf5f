#version 460
// Barriers after divergent branches and loops, inside a uniform loop.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

shared uint cells[64];

uint transform(uint x)
{
    uint self = gl_LocalInvocationIndex;
    cells[self] = x;
    for (uint stride = 32u; stride > 0u; stride /= 2u) {
        barrier();
        uint other = cells[self ^ stride];
        while (other % 3u != 0u)
            other = mix_in(other, stride);
        barrier();
        if (self < stride || other % 2u == 0u)
            cells[self] += other;
    }
    barrier();
    return cells[63u - self];
}
