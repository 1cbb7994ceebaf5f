// Launches, streams, events and callbacks, and what follows a kernel's failure.
#include "check.cuh"

#include <cassert>
#include <thread>

struct odd_sizes {
    char letter;
    double number;
    short tail[3];
};

__global__ void __launch_bounds__(64) sum_parameters(char first, odd_sizes second, double *out)
{
    __shared__ double fixed[16];
    extern __shared__ double dynamic[];
    fixed[threadIdx.x] = first + second.letter;
    dynamic[threadIdx.x] = second.number + second.tail[2];
    __syncthreads();
    *out = fixed[1 - threadIdx.x] + dynamic[1 - threadIdx.x];
}

static void test_launches()
{
    double *out = on_device(std::vector<double>{0});
    odd_sizes second = {2, 0.5, {0, 0, 100}};
    cudaGetLastError();
    sum_parameters<<<1, 2, 60000>>>(1, second, out);
    EXPECT(cudaErrorInvalidValue, cudaGetLastError());
    OK(cudaFuncSetAttribute(sum_parameters, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    sum_parameters<<<1, 2, 60000>>>(1, second, out);
    CHECK(on_host(out, 1)[0] == 103.5);

    for (dim3 block : {dim3(1025), dim3(32, 33), dim3(0), dim3(1, 1, 65)}) {
        append<<<1, block>>>(nullptr, 0);
        EXPECT(cudaErrorInvalidConfiguration, cudaPeekAtLastError());
        EXPECT(cudaErrorInvalidConfiguration, cudaGetLastError());
    }
    EXPECT(cudaErrorInvalidDeviceFunction, cudaLaunchKernel((void *)test_launches, 1, 1, nullptr));
    EXPECT(cudaErrorNotSupported, cudaIpcCloseMemHandle(out));
    EXPECT(cudaErrorNotSupported, cudaIpcCloseMemHandle(out));
    EXPECT(cudaErrorNotSupported, cudaGetLastError());

    cudaFuncAttributes attributes;
    int blocks;
    OK(cudaFuncGetAttributes(&attributes, sum_parameters));
    CHECK(attributes.maxThreadsPerBlock == 64 && attributes.sharedSizeBytes == 128 && attributes.ptxVersion == 75);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, sum_parameters, 64, 30000));
    CHECK(blocks == attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / 30128);
}

__global__ void wait_for_grid(int *arrived)
{
    atomicAdd(arrived, 1);
    while (*(volatile int *)arrived < gridDim.x) {
    }
}

// The occupancy is real, so a grid of that size can wait for itself.
static void test_resident_grid()
{
    int blocks, *arrived = on_device(ints{0});
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, wait_for_grid, 1, 0));
    blocks *= attribute(cudaDevAttrMultiProcessorCount);
    wait_for_grid<<<blocks, 1>>>(arrived);
    CHECK(on_host(arrived, 1)[0] == blocks);
}

// Records how many blocks each multiprocessor holds at its fullest. A block stays for a while, so that they overlap.
__global__ void count_residents(int *residents, int *most, int *count)
{
    extern __shared__ int unused[];
    int id;
    asm("mov.u32 %0, %%smid; mov.u32 %1, %%nsmid;" : "=r"(id), "=r"(*count));
    if (threadIdx.x)
        return;
    atomicMax(&most[id], atomicAdd(&residents[id], 1) + 1);
    for (volatile int turn = 0; turn < 200; turn++) {
    }
    atomicSub(&residents[id], 1);
}

static void test_multiprocessor_ids()
{
    const int multiprocessors = attribute(cudaDevAttrMultiProcessorCount), shared_bytes = 40000;
    int blocks, *residents = on_device(ints(multiprocessors)), *most = on_device(ints(multiprocessors));
    int *count = on_device(ints{0});
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count_residents, 32, shared_bytes));
    count_residents<<<dim3(multiprocessors + 1, 2, 2), 32, shared_bytes>>>(residents, most, count);
    CHECK(on_host(count, 1)[0] == multiprocessors);
    for (int fullest : on_host(most, multiprocessors))
        CHECK(fullest >= 1 && fullest <= blocks);
}

static void test_streams()
{
    cudaStream_t first, second;
    cudaEvent_t start, middle, untimed;
    int *value = on_device(ints{0}), *pinned;
    float milliseconds = -1;
    OK(cudaMallocHost(&pinned, sizeof(int)));
    OK(cudaStreamCreate(&first));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&middle));
    OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    EXPECT(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, middle));

    OK(cudaEventRecord(start, first));
    append<<<1, 1, 0, first>>>(value, 1);
    OK(cudaEventRecord(middle, first));
    OK(cudaStreamWaitEvent(second, middle));
    OK(cudaMemcpyAsync(pinned, value, sizeof(int), cudaMemcpyDeviceToHost, second));
    OK(cudaLaunchHostFunc(
        second, [](void *user) { *(int *)user = *(int *)user * 10 + 2; }, pinned));
    OK(cudaStreamAddCallback(
        second, [](cudaStream_t, cudaError_t status, void *user) { *(int *)user = *(int *)user * 10 + 3 + status; },
        pinned, 0));
    OK(cudaMemcpyAsync(value, pinned, sizeof(int), cudaMemcpyHostToDevice, second));
    append<<<1, 1, 0, second>>>(value, 4);
    OK(cudaEventRecord(untimed, second));
    while (cudaEventQuery(untimed) == cudaErrorNotReady)
        std::this_thread::yield();
    OK(cudaStreamQuery(second));
    CHECK(on_host(value, 1)[0] == 1234);
    OK(cudaEventElapsedTime(&milliseconds, start, middle));
    CHECK(milliseconds >= 0);
    EXPECT(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, untimed));
    OK(cudaStreamDestroy(first));
    EXPECT(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(first));
}

static void test_threads()
{
    ints results(4);
    std::vector<std::thread> threads;
    for (int &result : results) {
        threads.emplace_back([&result] {
            int *value = on_device(ints{0});
            for (int digit = 1; digit <= 9; digit++)
                append<<<1, 1, 0, cudaStreamPerThread>>>(value, digit);
            result = on_host(value, 1)[0];
            cudaFree(value);
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    CHECK(results == ints(4, 123456789));
}

__device__ __noinline__ int descend(volatile int *above, int depth)
{
    volatile int frame[16] = {above[0] + 1};
    return depth ? descend(frame, depth - 1) + frame[1] : frame[0];
}

__global__ void recurse(int *value, int depth)
{
    assert(depth > 0);
    *value = descend(value, depth);
}

static void test_failures()
{
    int *value = on_device(ints{0});
    recurse<<<1, 1>>>(value, 1);
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 16384));
    recurse<<<1, 1>>>(value, 200);
    CHECK(on_host(value, 1)[0] == 203);

    recurse<<<1, 1>>>(value, 0);
    EXPECT(cudaErrorAssert, cudaDeviceSynchronize());
    EXPECT(cudaErrorAssert, cudaGetLastError());
    EXPECT(cudaErrorAssert, cudaGetLastError());
    EXPECT(cudaErrorAssert, cudaMemset(value, 0, sizeof(int)));
    OK(cudaDeviceReset());
    OK(cudaGetLastError());
    EXPECT(cudaErrorInvalidValue, cudaFree(value));

    value = on_device(ints{0});
    recurse<<<1, 1>>>(value, 200);
    cudaError_t overflow = cudaDeviceSynchronize();
    CHECK(overflow == cudaErrorHardwareStackError || overflow == cudaErrorIllegalAddress); // The interpreter's.
    OK(cudaDeviceReset());
}

static void test_failure_without_wait()
{
    static cudaError_t heard;
    static bool was_called;
    cudaEvent_t event;
    for (bool asks_event : {false, true}) {
        heard = cudaSuccess;
        OK(cudaEventCreate(&event));
        recurse<<<1, 1>>>(on_device(ints{0}), 0);
        OK(cudaLaunchHostFunc(
            nullptr, [](void *) { was_called = true; }, nullptr));
        OK(cudaStreamAddCallback(
            nullptr, [](cudaStream_t, cudaError_t status, void *) { heard = status; }, nullptr, 0));
        OK(cudaEventRecord(event));
        cudaError_t answer;
        while ((answer = asks_event ? cudaEventQuery(event) : cudaStreamQuery(nullptr)) == cudaErrorNotReady)
            std::this_thread::yield();
        CHECK(answer == cudaErrorAssert && heard == cudaErrorAssert && !was_called);
        OK(cudaDeviceReset());
    }
}

__global__ void keep_heap(int *has_got, size_t size)
{
    *has_got = malloc(size) != nullptr;
}

static bool heap_gives(size_t size)
{
    int *has_got = on_device(ints{-1});
    keep_heap<<<1, 1>>>(has_got, size);
    return on_host(has_got, 1)[0] == 1;
}

static void test_reset_of_heap()
{
    for (size_t size : {4096, 16384}) {
        OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, size));
        CHECK(heap_gives(size * 3 / 4) && !heap_gives(size / 2));
        OK(cudaDeviceReset());
    }
    CHECK(heap_gives(65536));
}
