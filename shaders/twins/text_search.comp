#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x = 64) in;
layout(push_constant) uniform Parameters { ConstBytes text; int lines; int width; ConstBytes pattern; int size; Ints places; };

int find(uint line_start)
{
    for (int start = 0; start + size <= width; start++) {
        int matched = 0;
        for (; matched < size; matched++) {
            uint letter = text.at[line_start + start + matched];
            if (letter == 0)
                return -1;
            if (letter != pattern.at[matched])
                break;
        }
        if (matched == size)
            return start;
    }
    return -1;
}

void main()
{
    uint line = gl_GlobalInvocationID.x;
    if (line < lines)
        places.at[line] = find(line * width);
}
