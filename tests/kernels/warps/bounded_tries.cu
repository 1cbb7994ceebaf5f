// A wait that gives up after many tries must not have to.
// run: --block 32 out:s32[2] s32:2000
// expect: s32 0 32
__global__ void bounded_tries(int *words, int limit)
{
    __shared__ volatile int total;
    total = 0;
    int tries = 0;
#pragma unroll 1
    while (tries < limit && atomicCAS(&words[0], 0, 1))
        tries++;
    if (tries == limit)
        return;
    __threadfence();
    total = total + 1;
    words[1] = total;
    __threadfence();
    atomicExch(&words[0], 0);
}
