// What must not wait for a kernel that runs until the host stops it. With the argument `exit`, main returns instead.
// The argument `real-time` says that the device's clock is not simulated.
#include "check.cuh"

#include <cstring>
#include <thread>
#include <unistd.h>

__global__ void until(volatile int *stop, volatile int *started)
{
    *started = 1;
    while (!*stop) {
    }
}

__global__ void greet()
{
    printf("from a kernel that ended\n");
}

static int *start_waiting(cudaStream_t stream, bool greets = false)
{
    int *stop = on_device(ints{0});
    int *started;
    OK(cudaMallocHost(&started, sizeof(int)));
    *started = 0;
    if (greets)
        greet<<<1, 1, 0, stream>>>();
    until<<<1, 1, 0, stream>>>(stop, started);
    while (!*(volatile int *)started)
        usleep(1000);
    return stop;
}

static void stop_waiting(int *stop, cudaStream_t stream)
{
    const int one = 1;
    OK(cudaMemcpyAsync(stop, &one, sizeof one, cudaMemcpyHostToDevice, stream));
    OK(cudaDeviceSynchronize());
}

static void test_default_stream(cudaStream_t non_blocking)
{
    int *stop = start_waiting(non_blocking);
    CHECK(on_host(stop, 1)[0] == 0);
    EXPECT(cudaErrorNotReady, cudaStreamQuery(non_blocking));
    stop_waiting(stop, 0);
    stop = start_waiting(0);
    OK(cudaStreamSynchronize(non_blocking));
    stop_waiting(stop, non_blocking);
}

static void test_freeing(cudaStream_t waiter, cudaStream_t other)
{
    std::vector<void *> blocks(3000);
    void *large, *again, *elsewhere;
    for (void *&block : blocks)
        OK(cudaMallocAsync(&block, 100, waiter));
    OK(cudaMallocAsync(&large, 300 << 20, waiter));
    int *stop = start_waiting(waiter);
    for (void *block : blocks)
        OK(cudaFreeAsync(block, waiter));
    OK(cudaFreeAsync(large, waiter));
    OK(cudaMallocAsync(&elsewhere, 100, other));
    for (void *block : blocks)
        CHECK(block != elsewhere);
    OK(cudaMallocAsync(&again, 200 << 20, waiter));
    CHECK(again == large);
    stop_waiting(stop, other);
}

static bool stays_busy(cudaStream_t stream)
{
    cudaStreamQuery(stream);
    usleep(30000);
    return cudaStreamQuery(stream) == cudaErrorNotReady;
}

static void test_launches_of_one_graph(cudaStream_t waiter, cudaStream_t other)
{
    int calls = 0;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(waiter, cudaStreamCaptureModeGlobal));
    OK(cudaLaunchHostFunc(
        waiter, [](void *count) { ++*(int *)count; }, &calls));
    OK(cudaStreamEndCapture(waiter, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    int *stop = start_waiting(waiter);
    OK(cudaGraphLaunch(executable, waiter));
    OK(cudaGraphLaunch(executable, other));
    CHECK(stays_busy(other));
    OK(cudaGraphExecDestroy(executable));
    stop_waiting(stop, 0);
    CHECK(calls == 2);
}

static void test_freeing_what_no_pool_gave(cudaStream_t waiter, cudaStream_t other)
{
    int *plain = on_device(ints{0});
    int *stop = start_waiting(waiter);
    OK(cudaFreeAsync(plain, waiter));
    stop_waiting(stop, other);
    EXPECT(cudaErrorInvalidValue, cudaFree(plain));
}

static void test_trimming_every_pool(cudaStream_t stream)
{
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}};
    cudaMemPool_t pool;
    void *block;
    uint64_t reserved = 1;
    OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaMallocFromPoolAsync(&block, 100, pool, stream));
    OK(cudaFreeAsync(block, stream));
    OK(cudaDeviceSynchronize());
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    CHECK(reserved == 0);
    OK(cudaMemPoolDestroy(pool));
}

// Another thread's call waits for the kernel, and must not keep this thread from stopping it.
template <class Call> static void stop_beside(cudaStream_t waiter, cudaStream_t other, Call call)
{
    int *stop = start_waiting(waiter);
    std::thread waiting(call);
    usleep(30000);
    stop_waiting(stop, other);
    waiting.join();
}

static void test_threads_that_wait(cudaStream_t waiter, cudaStream_t other)
{
    const ints values(2 << 20, 7);
    int *large = on_device(ints(values.size()));
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaTextureDesc sampling = {};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaTextureObject_t texture;
    OK(cudaMallocArray(&resource.res.array.array, &format, 4));
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    stop_beside(waiter, other, [&] {
        OK(cudaMemcpyAsync(large, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice, waiter));
    });
    CHECK(on_host(large, values.size()) == values);
    stop_beside(waiter, other, [&] { OK(cudaDestroyTextureObject(texture)); });
    stop_beside(waiter, other, [&] { OK(cudaFreeArray(resource.res.array.array)); });
}

// Runs `call` while the kernel is running, and another thread stops the kernel soon afterwards.
template <class Call> static void stop_during(int *stop, cudaStream_t other, Call call)
{
    std::thread stopping([=] {
        usleep(30000);
        stop_waiting(stop, other);
    });
    call();
    stopping.join();
}

static void test_copy_between_peers(cudaStream_t waiter, cudaStream_t other)
{
    int *copy = on_device(ints{0, 0});
    int *stop = start_waiting(waiter);
    stop_during(stop, other, [&] { OK(cudaMemcpyPeer(copy, 0, stop, 0, sizeof(int))); });
    stop = start_waiting(waiter);
    cudaMemcpy3DPeerParms box = {};
    box.srcPtr = make_cudaPitchedPtr(stop, sizeof(int), sizeof(int), 1);
    box.dstPtr = make_cudaPitchedPtr(copy + 1, sizeof(int), sizeof(int), 1);
    box.extent = make_cudaExtent(sizeof(int), 1, 1);
    stop_during(stop, other, [&] { OK(cudaMemcpy3DPeer(&box)); });
    CHECK(on_host(copy, 2) == ints{1, 1});
}

static void test_timing_the_host(cudaStream_t stream)
{
    cudaEvent_t start, end;
    float milliseconds = 0;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    for (int pause = 20000; pause < 5000000 && milliseconds < 10; pause *= 2) {
        OK(cudaEventRecord(start, stream));
        usleep(pause);
        OK(cudaEventRecord(end, stream));
        OK(cudaEventSynchronize(end));
        OK(cudaEventElapsedTime(&milliseconds, start, end));
    }
    CHECK(milliseconds >= 10);
}

static struct last_words {
    int *memory;
    ~last_words()
    {
        if (memory)
            std::printf("a destructor got %s\n", cudaGetErrorName(cudaFree(memory)));
    }
} at_exit;

int main(int count, char **arguments)
{
    cudaStream_t first, second;
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    if (count > 1 && !std::strcmp(arguments[1], "exit")) {
        at_exit.memory = start_waiting(first, true);
        return 42 + failures;
    }
    test_default_stream(first);
    test_freeing(first, second);
    test_freeing_what_no_pool_gave(first, second);
    test_trimming_every_pool(first);
    test_launches_of_one_graph(first, second);
    test_threads_that_wait(first, second);
    test_copy_between_peers(first, second);
    if (count > 1 && !std::strcmp(arguments[1], "real-time"))
        test_timing_the_host(first);
    return failures;
}
