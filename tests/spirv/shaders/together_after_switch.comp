#version 460
// Threads are together again after a switch with shared labels, a fallthrough and an inner break.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint transform(uint x)
{
    switch (x % 7u) {
    case 0u:
    case 3u:
        x = mix_in(x, 1u);
    case 1u:
        x = mix_in(x, 2u);
        break;
    case 2u:
        if (x % 2u == 0u)
            break;
        x = mix_in(x, 3u);
        break;
    default:
        x = mix_in(x, 4u);
    case 5u:
        x++;
    }
    require_together();
    return x;
}
