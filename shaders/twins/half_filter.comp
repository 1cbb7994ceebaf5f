#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const int TAPS = 16;
layout(local_size_x = 128) in;
#ifdef WITHOUT_F16
layout(push_constant) uniform Parameters { ConstUints samples; ConstUints taps; Uints result; int n; float gain; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i >= n)
        return;
    vec2 sum = vec2(0);
    [[unroll]] for (int tap = 0; tap < TAPS; tap++)
        sum += unpackHalf2x16(samples.at[i + tap]) * unpackHalf2x16(taps.at[tap]);
    result.at[i] = packHalf2x16(sum * gain);
}
#else
layout(push_constant) uniform Parameters { ConstHalfPairs samples; ConstHalfPairs taps; HalfPairs result; int n; float gain; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i >= n)
        return;
    // Constant offsets from one address let the driver merge the loads.
    ConstHalfPairs window = ConstHalfPairs(uint64_t(samples) + 4 * uint64_t(i));
    f16vec2 sum = window.at[0] * taps.at[0];
    [[unroll]] for (int tap = 1; tap < TAPS; tap++)
        sum = fma(window.at[tap], taps.at[tap], sum);
    result.at[i] = sum * float16_t(gain);
}
#endif
