// The half of a program compiled with -rdc that defines what linked.cu uses.
__device__ int offset = 40;

__device__ int add_offset(int value)
{
    return value + offset;
}

__global__ void fill(int *out)
{
    out[threadIdx.x] = add_offset(threadIdx.x);
}
