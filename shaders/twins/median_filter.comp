#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x = 16, local_size_y = 8) in;
layout(push_constant) uniform Parameters { ConstFloats source; Floats result; int width; int height; };

void main()
{
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (pixel.x >= width || pixel.y >= height)
        return;
    float window[9];
    [[unroll]] for (int i = 0; i < 9; i++) {
        ivec2 from = clamp(pixel + ivec2(i % 3, i / 3) - 1, ivec2(0), ivec2(width, height) - 1);
        window[i] = source.at[from.y * width + from.x];
    }
    [[unroll]] for (int i = 0; i < 5; i++) {
        [[unroll]] for (int j = 1; j < 9; j++) {
            if (j <= i)
                continue;
            float low = min(window[i], window[j]);
            window[j] = max(window[i], window[j]);
            window[i] = low;
        }
    }
    result.at[pixel.y * width + pixel.x] = window[4];
}
