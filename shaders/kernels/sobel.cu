// Sobel edge detection on bytes, through a tile of bytes in shared memory.
// run: --grid 2,2 --block 16,16 in:{u8 random(570 100 160)} out:u8[570] s32:30 s32:19
// expect: reference
// bench: --grid 32,32 --block 16,16 in:{u8 random(262144 100 160)} out:u8[262144] s32:512 s32:512
// expect: reference

#ifndef HOST_REFERENCE

constexpr int BLOCK = 16;
constexpr int SPAN = BLOCK + 2;

__global__ void sobel(const unsigned char *__restrict__ in, unsigned char *__restrict__ out, int width, int height)
{
    __shared__ unsigned char tile[SPAN][SPAN];
    int left = blockIdx.x * BLOCK, top = blockIdx.y * BLOCK;
    int x = threadIdx.x, y = threadIdx.y;
#pragma unroll 1
    for (unsigned i = y * BLOCK + x; i < SPAN * SPAN; i += BLOCK * BLOCK) {
        int row = i / SPAN, column = i % SPAN;
        tile[row][column] =
            in[min(max(top + row - 1, 0), height - 1) * width + min(max(left + column - 1, 0), width - 1)];
    }
    __syncthreads();
    if (left + x >= width || top + y >= height)
        return;
    int across =
        tile[y][x + 2] + 2 * tile[y + 1][x + 2] + tile[y + 2][x + 2] - tile[y][x] - 2 * tile[y + 1][x] - tile[y + 2][x];
    int down =
        tile[y + 2][x] + 2 * tile[y + 2][x + 1] + tile[y + 2][x + 2] - tile[y][x] - 2 * tile[y][x + 1] - tile[y][x + 2];
    out[(top + y) * width + left + x] = min(abs(across) + abs(down), 255);
}

#else

#include <algorithm>

static void sobel(const unsigned char *in, unsigned char *out, int width, int height)
{
    for (int i = 0; i < width * height; i++) {
        int across = 0, down = 0;
        for (int dy = -1; dy <= 1; dy++) {
            for (int dx = -1; dx <= 1; dx++) {
                int pixel =
                    in[std::clamp(i / width + dy, 0, height - 1) * width + std::clamp(i % width + dx, 0, width - 1)];
                across += pixel * dx * (2 - abs(dy));
                down += pixel * dy * (2 - abs(dx));
            }
        }
        out[i] = std::min(abs(across) + abs(down), 255);
    }
}
REFERENCE(sobel)

#endif
