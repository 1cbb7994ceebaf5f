// Finds a pattern in each line of a text. The nested loops end on a match, a mismatch, a NUL or the line's width.
// compilers: clang nvcc nvcc-G
// run: --grid 2 --block 64 in:{u8 random(4000 0 5)} s32:100 s32:40 in:{u8 3 1} s32:2 out:s32[100]
// expect: reference
// run: --grid 1 --block 64 in:{u8 random(2000 1 3)} s32:50 s32:40 in:{u8 3 1 2 2} s32:4 out:s32[50]
// expect: reference
// bench: --grid 256 --block 64 in:{u8 random(1048576 1 4)} s32:16384 s32:64 in:{u8 3 1 2 2} s32:4 out:s32[16384]
// expect: reference

#ifndef HOST_REFERENCE

static __device__ int find(const unsigned char *line, int width, const unsigned char *pattern, int length)
{
#pragma unroll 1
    for (int start = 0; start + length <= width; start++) {
        int matched = 0;
#pragma unroll 1
        for (; matched < length; matched++) {
            unsigned char letter = line[start + matched];
            if (letter == 0)
                return -1;
            if (letter != pattern[matched])
                break;
        }
        if (matched == length)
            return start;
    }
    return -1;
}

__global__ void text_search(const unsigned char *text, int lines, int width, const unsigned char *pattern, int length,
                            int *places)
{
    int line = blockIdx.x * blockDim.x + threadIdx.x;
    if (line < lines)
        places[line] = find(text + line * width, width, pattern, length);
}

#else

static void text_search(const char *text, int lines, int width, const char *pattern, int length, int *places)
{
    for (int line = 0; line < lines; line++, text += width) {
        const char *found = (const char *)memmem(text, strnlen(text, width), pattern, length);
        places[line] = found ? found - text : -1;
    }
}
REFERENCE(text_search)

#endif
