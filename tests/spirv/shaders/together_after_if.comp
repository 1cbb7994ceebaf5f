#version 460
// Threads are together again after an if, and at the inner join of a nested one.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint transform(uint x)
{
    bool outer = (x & 1u) != 0u;
    uint taking_it = subgroupAdd(outer ? 1u : 0u);
    if (outer) {
        if ((x & 2u) != 0u)
            x = mix_in(x, 1u);
        else
            x = mix_in(x, 2u) + 1u;
        require(subgroupAdd(1u) == taking_it);
    }
    require_together();
    if (x % 3u == 0u || mix_in(x, 3u) % 3u == 0u)
        x = mix_in(x, 4u);
    require_together();
    return x;
}
