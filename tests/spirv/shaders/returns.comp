#version 460
// Returns from inside loops and switches, in functions that call each other.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint search(uint x)
{
    for (uint i = 0u; i < 6u; i++) {
        for (uint j = 0u; j <= i; j++) {
            x = mix_in(x, j);
            if (x % 29u == 0u)
                return i * 8u + j;
            if (x % 7u == 0u)
                break;
        }
        switch (x % 5u) {
        case 0u:
            continue;
        case 1u:
            return x;
        case 2u:
            x += 3u;
        }
        x ^= i;
    }
    return ~x;
}

uint transform(uint x)
{
    if (x % 13u == 0u)
        return 13u;
    while (true) {
        x += search(x);
        if (x % 3u == 0u)
            return x;
        x++;
    }
}
