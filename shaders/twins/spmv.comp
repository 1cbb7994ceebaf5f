#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x = 128) in;
layout(push_constant) uniform Parameters {
    int rows; ConstInts starts; ConstInts columns; ConstFloats values; ConstFloats x; Floats y;
};

void main()
{
    uint row = gl_GlobalInvocationID.x;
    if (row < rows) {
        float sum = 0;
        int end = starts.at[row + 1];
        for (int i = starts.at[row]; i < end; i++)
            sum += values.at[i] * x.at[columns.at[i]];
        y.at[row] = sum;
    }
}
