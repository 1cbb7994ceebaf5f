#version 460
// Threads that continue wait for the others before the next iteration.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint transform(uint x)
{
    [[dont_unroll]] for (uint i = 0u; i < 9u; i++) {
        require_together();
        require(subgroupMin(i) == subgroupMax(i));
        x = mix_in(x, i);
        if (x % 3u == 0u)
            continue;
        if (x % 3u == 1u) {
            x = mix_in(x, 5u);
            if (x % 2u == 0u)
                continue;
            x++;
        }
        x += subgroupAdd(1u);
    }
    return x;
}
