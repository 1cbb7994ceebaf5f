#version 460
// A sort in a local array, whose loops have compound conditions.
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

uint transform(uint x)
{
    uint items[8];
    [[unroll]] for (int i = 0; i < 8; i++)
        items[i] = (x = mix_in(x, uint(i))) % 100u;
    for (int i = 1; i < 8; i++) {
        uint item = items[i];
        int j = i;
        for (; j > 0 && items[j - 1] > item; j--)
            items[j] = items[j - 1];
        items[j] = item;
    }
    for (int i = 0; i < 8; i++) {
        require(i == 0 || items[i - 1] <= items[i]);
        x = items[i] % 2u == 0u ? mix_in(x, items[i]) : x + 1u;
    }
    return x;
}
