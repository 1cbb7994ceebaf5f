// An exclusive prefix sum in two kernels: Blelloch's up-sweep and down-sweep in each block, then the blocks' offsets.
// run: -k scan_blocks --grid 3 --block 64 --shared 512 in:{s32 random(300 -50 50)} sums=out:s32[300] totals=out:s32[3] s32:300
// expect: reference
// run: -k add_offsets --grid 3 --block 128 inout:@sums @totals s32:300
// expect: reference

#ifndef HOST_REFERENCE

__global__ void scan_blocks(const int *in, int *out, int *totals, int n)
{
    extern __shared__ int tree[];
    int thread = threadIdx.x, size = 2 * blockDim.x, base = blockIdx.x * size;
    for (int i = thread; i < size; i += blockDim.x)
        tree[i] = base + i < n ? in[base + i] : 0;
    int offset = 1;
    for (int active = size / 2; active > 0; active /= 2, offset *= 2) {
        __syncthreads();
        if (thread < active)
            tree[offset * (2 * thread + 2) - 1] += tree[offset * (2 * thread + 1) - 1];
    }
    if (thread == 0) {
        totals[blockIdx.x] = tree[size - 1];
        tree[size - 1] = 0;
    }
    for (int active = 1; active < size; active *= 2) {
        offset /= 2;
        __syncthreads();
        if (thread < active) {
            int left = offset * (2 * thread + 1) - 1, right = left + offset;
            int carried = tree[left];
            tree[left] = tree[right];
            tree[right] += carried;
        }
    }
    __syncthreads();
    for (int i = thread; i < size && base + i < n; i += blockDim.x)
        out[base + i] = tree[i];
}

__global__ void add_offsets(int *sums, const int *totals, int n)
{
    __shared__ int offset;
    if (threadIdx.x == 0) {
        offset = 0;
        for (unsigned block = 0; block < blockIdx.x; block++)
            offset += totals[block];
    }
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        sums[i] += offset;
}

#else

static void scan_blocks(const int *in, int *out, int *totals, int n)
{
    for (int i = 0; i < n; i++) {
        int &total = totals[i / (2 * blockDim.x)];
        out[i] = total;
        total += in[i];
    }
}
REFERENCE(scan_blocks)

static void add_offsets(int *sums, const int *totals, int n)
{
    for (unsigned block = 0; block < gridDim.x; block++) {
        for (int i = (block + 1) * blockDim.x; i < n; i++)
            sums[i] += totals[block];
    }
}
REFERENCE(add_offsets)

#endif
