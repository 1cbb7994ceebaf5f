// Memory of each kind, copies, and symbols.
#include "check.cuh"

#include <numeric>

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factor;
__managed__ int shared_total = 5;

__global__ void scale_table()
{
    table[threadIdx.x] *= factor;
}

__global__ void add_to_total(int amount)
{
    atomicAdd(&shared_total, amount);
}

static void test_symbols()
{
    int three = 3, last[2];
    size_t size;
    int *address;
    OK(cudaMemcpyToSymbol(factor, &three, sizeof three));
    scale_table<<<1, 4>>>();
    OK(cudaMemcpyFromSymbol(last, table, sizeof last, 2 * sizeof(int)));
    CHECK(last[0] == 9 && last[1] == 12);
    OK(cudaGetSymbolSize(&size, table));
    OK(cudaGetSymbolAddress((void **)&address, table));
    CHECK(size == 16 && on_host(address, 4) == ints{3, 6, 9, 12});
    EXPECT(cudaErrorInvalidValue, cudaMemcpyFromSymbol(last, table, sizeof last, 3 * sizeof(int)));
    EXPECT(cudaErrorInvalidSymbol, cudaMemcpyToSymbol(three, &three, sizeof three));
    EXPECT(cudaErrorInvalidSymbol, cudaGetLastError());
    OK(cudaGetLastError());
}

static void test_boxes()
{
    ints source(4 * 3 * 2), result(2 * 2 * 2);
    std::iota(source.begin(), source.end(), 0);
    cudaPitchedPtr box;
    OK(cudaMalloc3D(&box, {5 * sizeof(int), 4, 3}));
    OK(cudaMemset3D(box, 0xff, {5 * sizeof(int), 4, 3}));
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = {source.data(), 4 * sizeof(int), 4, 3};
    in.dstPtr = out.srcPtr = box;
    in.dstPos = {sizeof(int), 1, 1};
    in.extent = {4 * sizeof(int), 3, 2};
    in.kind = cudaMemcpyHostToDevice;
    out.srcPos = {0, 2, 1};
    out.dstPtr = {result.data(), 2 * sizeof(int), 2, 2};
    out.extent = {2 * sizeof(int), 2, 2};
    out.kind = cudaMemcpyDefault;
    OK(cudaMemcpy3D(&in));
    OK(cudaMemcpy3D(&out));
    CHECK(result == ints{-1, 4, -1, 8, -1, 16, -1, 20});

    OK(cudaMemcpy2D(box.ptr, box.pitch, source.data(), 12, 8, 2, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(box.ptr, box.pitch, 0, 4, 2));
    OK(cudaMemcpy2D(result.data(), 16, box.ptr, box.pitch, 16, 2, cudaMemcpyDeviceToHost));
    CHECK(result == ints{0, 1, -1, -1, 0, 4, -1, -1});
    EXPECT(cudaErrorInvalidPitchValue, cudaMemcpy2D(box.ptr, 4, source.data(), 12, 8, 2, cudaMemcpyHostToDevice));
    OK(cudaFree(box.ptr));
}

static cudaMemoryType type_of(const void *pointer)
{
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

static void test_first_touch()
{
    CHECK(shared_total == 5);
}

__global__ void count_range(int *first, int *end)
{
    *first = end - first;
}

static void test_host_memory()
{
    int *pinned, *mapped, local = 0;
    for (int count : {3, 64, 64, 1 << 24, 1 << 24}) {
        OK(cudaMallocHost(&pinned, count * sizeof(int)));
        count_range<<<1, 1>>>(pinned, pinned + count);
        OK(cudaDeviceSynchronize());
        CHECK(*pinned == count);
    }
    OK(cudaMallocHost(&pinned, 2 * sizeof(int)));
    OK(cudaHostGetDevicePointer(&mapped, pinned + 1, 0));
    pinned[1] = 1;
    append<<<1, 1>>>(mapped, 2);
    append<<<1, 1>>>(pinned + 1, 3);
    OK(cudaMemcpy(&local, pinned + 1, sizeof local, cudaMemcpyHostToHost));
    CHECK(local == 123 && pinned[1] == 123);
    CHECK(type_of(pinned + 1) == cudaMemoryTypeHost && type_of(&local) == cudaMemoryTypeUnregistered);
    EXPECT(cudaErrorInvalidValue, cudaFree(pinned));
    OK(cudaFreeHost(pinned));

    ints own{7};
    if (!attribute(cudaDevAttrHostRegisterSupported))
        return EXPECT(cudaErrorNotSupported, cudaHostRegister(own.data(), sizeof(int), 0));
    OK(cudaHostRegister(own.data(), sizeof(int), cudaHostRegisterMapped));
    EXPECT(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(own.data(), sizeof(int), 0));
    OK(cudaHostGetDevicePointer(&mapped, own.data(), 0));
    append<<<1, 1>>>(mapped, 8);
    OK(cudaHostUnregister(own.data()));
    CHECK(own[0] == 78);
}

static void test_managed_memory()
{
    int *managed;
    if (!attribute(cudaDevAttrManagedMemory))
        return EXPECT(cudaErrorNotSupported, cudaMallocManaged(&managed, sizeof(int)));
    OK(cudaMallocManaged(&managed, sizeof(int)));
    *managed = 4;
    shared_total++;
    append<<<1, 1>>>(managed, 2);
    add_to_total<<<2, 5>>>(3);
    OK(cudaDeviceSynchronize());
    CHECK(*managed == 42 && shared_total == 36 && type_of(managed) == cudaMemoryTypeManaged);
    OK(cudaFree(managed));
}

static void test_bad_memory()
{
    int *memory = on_device(ints{1, 2}), *none = memory, values[3];
    CHECK(type_of(memory + 1) == cudaMemoryTypeDevice);
    OK(cudaMalloc(&none, 0));
    CHECK(!none);
    EXPECT(cudaErrorMemoryAllocation, cudaMalloc(&none, size_t(1) << 60));
    EXPECT(cudaErrorMemoryAllocation, cudaMallocHost(&none, size_t(1) << 60));
    EXPECT(cudaErrorInvalidValue, cudaMemcpy(values, memory, sizeof values, cudaMemcpyDeviceToHost));
    EXPECT(cudaErrorInvalidValue, cudaMemset(values, 0, sizeof values));
    EXPECT(cudaErrorInvalidMemcpyDirection, cudaMemcpy(values, memory, 4, cudaMemcpyKind(7)));
    EXPECT(cudaErrorInvalidValue, cudaFree(memory + 1));
    OK(cudaFree(memory));
    EXPECT(cudaErrorInvalidValue, cudaFree(memory));
}

static void test_pools()
{
    cudaStream_t first, second;
    cudaMemPool_t pool;
    int *early, *late, results[2] = {};
    uint64_t reserved;
    OK(cudaStreamCreate(&first));
    OK(cudaStreamCreate(&second));
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMallocAsync(&early, sizeof(int), first));
    OK(cudaMemsetAsync(early, 0, sizeof(int), first));
    append<<<1, 1, 0, first>>>(early, 6);
    OK(cudaMemcpyAsync(results, early, sizeof(int), cudaMemcpyDeviceToHost, first));
    OK(cudaFreeAsync(early, first));
    OK(cudaMallocAsync(&late, sizeof(int), second));
    CHECK(late == early && results[0] == 6);
    OK(cudaFreeAsync(late, second));
    EXPECT(cudaErrorInvalidValue, cudaFreeAsync(late, second));
    OK(cudaDeviceSynchronize());
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    CHECK(reserved == 0);
}

// Devices after the first are seen under CUDA_VISIBLE_DEVICES.
static void test_two_devices()
{
    int count;
    OK(cudaGetDeviceCount(&count));
    EXPECT(cudaErrorInvalidDevice, cudaSetDevice(count));
    if (count < 2)
        return;
    int *here = on_device(ints{1});
    OK(cudaSetDevice(1));
    int *there = on_device(ints{0});
    OK(cudaMemcpyPeer(there, 1, here, 0, sizeof(int)));
    append<<<1, 1>>>(there, 2);
    CHECK(on_host(there, 1)[0] == 12);
    EXPECT(cudaErrorPeerAccessUnsupported, cudaDeviceEnablePeerAccess(0, 0));
    OK(cudaSetDevice(0));
    CHECK(on_host(here, 1)[0] == 1);
}
