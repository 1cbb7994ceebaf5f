#version 460
// An else-if ladder that is too deep to keep its nesting.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

#define RUNG(n) if (x % 41u == n) x = mix_in(x, n); else
#define RUNGS(n) RUNG(n) RUNG(n + 1u) RUNG(n + 2u) RUNG(n + 3u) RUNG(n + 4u)

uint transform(uint x)
{
    RUNGS(0u) RUNGS(5u) RUNGS(10u) RUNGS(15u) RUNGS(20u) RUNGS(25u) RUNGS(30u)
        x++;
    require_together();
    return x;
}
