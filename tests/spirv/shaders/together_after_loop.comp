#version 460
// Threads that leave a loop in different iterations, and by different exits, are together again after it.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint transform(uint x)
{
    for (uint i = 0u; i < x % 7u + 2u; i++) {
        x = mix_in(x, i);
        if (x % 5u == 0u) {
            x += i;
            break;
        }
        if (x % 11u == 0u)
            break;
    }
    require_together();
    do
        x = mix_in(x, 9u);
    while (x % 4u != 0u);
    require_together();
    return x;
}
