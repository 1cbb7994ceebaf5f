// Transposes through a padded tile, so that both the loads and the stores are coalesced.
// run: --grid 2,2 --block 32,8 out:f32[1850] in:{f32 0..1849} s32:50 s32:37
// expect: reference
// bench: --grid 32,32 --block 32,8 out:f32[1048576] in:{f32 0..1048575} s32:1024 s32:1024
// expect: reference

#ifndef HOST_REFERENCE

constexpr int TILE = 32;
constexpr int ROWS = 8;

__global__ void transpose(float *__restrict__ out, const float *__restrict__ in, int width, int height)
{
    __shared__ float tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
#pragma unroll
    for (int j = 0; j < TILE; j += ROWS) {
        if (x < width && y + j < height)
            tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * width + x];
    }
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x;
    y = blockIdx.x * TILE + threadIdx.y;
#pragma unroll
    for (int j = 0; j < TILE; j += ROWS) {
        if (x < height && y + j < width)
            out[(y + j) * height + x] = tile[threadIdx.x][threadIdx.y + j];
    }
}

#else

static void transpose(float *out, const float *in, int width, int height)
{
    for (int i = 0; i < width * height; i++)
        out[i % width * height + i / width] = in[i];
}
REFERENCE(transpose)

#endif
