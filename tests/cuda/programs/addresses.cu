// usage: addresses [unified] [virtual] [large] [losable]
// One address space, virtual memory, large allocations and copies between devices. The arguments name what the devices
// must have. They must report, and refuse, the rest. A `losable` device is lost when a kernel uses a bad pointer.
#include "check.cuh"

#include <chrono>
#include <cstring>
#include <cuda.h>
#include <set>
#include <string>
#include <thread>

constexpr size_t MiB = 1 << 20;

struct link_node {
    link_node *next;
    int value;
};

// Doubles each value, and turns the list round.
__global__ void reverse(link_node **head)
{
    link_node *done = nullptr;
    for (link_node *at = *head, *next; at; done = at, at = next) {
        next = at->next;
        at->next = done;
        at->value *= 2;
    }
    *head = done;
}

__global__ void add_at(unsigned *words, size_t index, unsigned term)
{
    atomicAdd(&words[index + threadIdx.x], term + threadIdx.x);
}

static int device_count()
{
    int count = 0;
    OK(cudaGetDeviceCount(&count));
    return count;
}

static void walk_list(cudaError_t (*allocate)(void **, size_t), cudaError_t (*release)(void *))
{
    enum {
        NODES = 6
    };
    link_node **head;
    OK(allocate((void **)&head, sizeof *head));
    *head = nullptr;
    for (int i = 0; i < NODES; i++) {
        link_node *node;
        OK(cudaSetDevice(i % device_count()));
        OK(allocate((void **)&node, i % 3 ? sizeof *node : 3 * MiB));
        *node = {*head, i};
        *head = node;
    }
    for (int turn = 0; turn < 3; turn++) {
        OK(cudaSetDevice(turn % device_count()));
        reverse<<<1, 1>>>(head);
        OK(cudaDeviceSynchronize());
    }
    ints found;
    for (link_node *at = *head, *next; at; at = next) {
        found.push_back(at->value);
        next = at->next;
        OK(release(at));
    }
    CHECK(found == ints{0, 8, 16, 24, 32, 40});
    OK(release(head));
    OK(cudaSetDevice(0));
}

__managed__ int managed_count = 5;
__managed__ int *managed_pointer;
__device__ int own_count = 100;

__global__ void count_up()
{
    managed_count += ++own_count;
    managed_pointer = &managed_count;
}

// A __managed__ variable is one for all devices, and a __device__ variable is one for each.
static void use_managed_variables()
{
    for (int device = device_count() - 1; device >= 0; device--) {
        OK(cudaSetDevice(device));
        count_up<<<1, 1>>>();
        OK(cudaDeviceSynchronize());
    }
    CHECK(managed_count == 5 + 101 * device_count());
    CHECK(managed_pointer == &managed_count);
}

static void use_one_address_space()
{
    walk_list([](void **memory, size_t size) { return cudaMallocManaged(memory, size); }, cudaFree);
    walk_list([](void **memory, size_t size) { return cudaMallocHost(memory, size); }, cudaFreeHost);
    use_managed_variables();
    std::vector<unsigned> own(2000);
    OK(cudaHostRegister(own.data(), own.size() * sizeof own[0], 0));
    for (int device = device_count() - 1; device >= 0; device--) {
        unsigned *mapped;
        OK(cudaSetDevice(device));
        OK(cudaHostGetDevicePointer(&mapped, own.data(), 0));
        add_at<<<1, 1>>>(mapped, 1999, 1);
        add_at<<<1, 1>>>(own.data(), 1999, 10);
        OK(cudaDeviceSynchronize());
    }
    CHECK(own[1999] == 11u * device_count());
    OK(cudaHostUnregister(own.data()));
}

static void pass_pinned_parameters()
{
    unsigned *pinned;
    OK(cudaMallocHost(&pinned, 2 * sizeof *pinned));
    pinned[1] = 40;
    add_at<<<1, 1>>>(pinned + 1, 0, 2);
    OK(cudaDeviceSynchronize());
    CHECK(pinned[1] == 42);
    OK(cudaFreeHost(pinned));
}

// A refusal must leave the context usable.
static void register_twice()
{
    ints own(3000);
    OK(cudaHostRegister(&own[1000], 1000 * sizeof(int), 0));
    EXPECT(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(own.data(), own.size() * sizeof(int), 0));
    OK(cudaSetDevice(device_count() - 1));
    cudaError_t again = cudaHostRegister(&own[1000], 1000 * sizeof(int), 0);
    // A device with addresses of its own may register the memory for itself.
    EXPECT(again ? cudaErrorHostMemoryAlreadyRegistered : cudaSuccess, again ? again : cudaHostUnregister(&own[1000]));
    OK(cudaDeviceSynchronize());
    OK(cudaSetDevice(0));
    OK(cudaHostUnregister(&own[1000]));
}

// Each pair of words straddles a place where two buffers may meet.
static void use_large_allocation(size_t size)
{
    unsigned *words;
    OK(cudaMalloc(&words, size));
    size_t count = size / sizeof *words;
    std::vector<size_t> places = {0, count - 2};
    for (size_t at = 256 * MiB; at < count; at += 256 * MiB)
        places.push_back(at - 1);
    for (size_t at : places) {
        const unsigned first[] = {unsigned(at >> 8), 7};
        OK(cudaMemcpy(words + at, first, sizeof first, cudaMemcpyHostToDevice));
        add_at<<<1, 2>>>(words, at, 1000);
    }
    for (size_t at : places)
        CHECK(on_host(words + at, 2) == std::vector<unsigned>{unsigned(at >> 8) + 1000, 1008});
    OK(cudaFree(words));
}

static void copy_between_devices()
{
    enum {
        COUNT = 5 * MiB // More than the host relays at a time.
    };
    ints values(COUNT);
    for (int i = 0; i < COUNT; i++)
        values[i] = i * 3;
    int *first = on_device(values);
    OK(cudaSetDevice(1));
    int *second = on_device(ints(COUNT));
    CHECK(second >= first + COUNT || first >= second + COUNT);
    OK(cudaMemcpy(second, first, COUNT * sizeof(int), cudaMemcpyDefault));
    add_at<<<1, 1>>>((unsigned *)second, 1, 39);
    values[1] = 42;
    CHECK(on_host(second, COUNT) == values);
    OK(cudaSetDevice(0));
    OK(cudaMemcpy(first, second + 1, sizeof(int), cudaMemcpyDeviceToDevice));
    OK(cudaMemcpyPeer(first + 1, 0, second + 4, 1, sizeof(int)));
    cudaMemcpy3DPeerParms box = {};
    box.srcPtr = make_cudaPitchedPtr(second + 10, 10 * sizeof(int), 0, 2);
    box.srcDevice = 1;
    box.dstPtr = make_cudaPitchedPtr(first + 2, 2 * sizeof(int), 0, 2);
    box.extent = make_cudaExtent(sizeof(int), 2, 1);
    OK(cudaMemcpy3DPeer(&box));
    CHECK(on_host(first, 6) == ints{42, 12, 30, 9, 60, 15});
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, second));
    CHECK(attributes.device == 1);
    OK(cudaFree(first));
    OK(cudaFree(second));
}

// The copy has arrived when its stream is idle, though the other device is slow to take it.
static void copy_to_a_busy_device()
{
    const int sent = 42;
    int found = 0;
    cudaStream_t apart;
    OK(cudaSetDevice(1));
    int *target = on_device(ints{0});
    OK(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
    OK(cudaLaunchHostFunc(
        0, [](void *) { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }, nullptr));
    OK(cudaSetDevice(0));
    OK(cudaMemcpyAsync(target, &sent, sizeof sent, cudaMemcpyDefault, 0));
    OK(cudaStreamSynchronize(0));
    OK(cudaMemcpyAsync(&found, target, sizeof found, cudaMemcpyDefault, apart));
    OK(cudaStreamSynchronize(apart));
    CHECK(found == sent);
    OK(cudaStreamDestroy(apart));
    OK(cudaFree(target));
}

__global__ void trap()
{
    __trap();
}

// Whichever call first meets a kernel's failure, it stays with that kernel's device until a reset.
static void meet_failure_of_other_device(cudaError_t (*meet)(int *))
{
    OK(cudaSetDevice(1));
    int *memory = on_device(ints{0});
    trap<<<1, 1>>>();
    OK(cudaSetDevice(0));
    meet(memory);
    OK(cudaDeviceSynchronize());
    OK(cudaSetDevice(1));
    EXPECT(cudaErrorLaunchFailure, cudaDeviceSynchronize());
    OK(cudaDeviceReset());
    OK(cudaSetDevice(0));
}

static void outlive_other_device()
{
    unsigned *pinned;
    OK(cudaMallocHost(&pinned, sizeof *pinned));
    OK(cudaSetDevice(1));
    add_at<<<1, 1>>>(nullptr, 0, 1);
    EXPECT(cudaErrorLaunchFailure, cudaDeviceSynchronize());
    OK(cudaSetDevice(0));
    OK(cudaFreeHost(pinned));
    pass_pinned_parameters();
}

template <class T> static T pointer_attribute(CUpointer_attribute which, CUdeviceptr pointer)
{
    T value;
    std::memset(&value, 0xab, sizeof value);
    OK(cuPointerGetAttribute(&value, which, pointer));
    return value;
}

static void describe_pointers()
{
    CUdeviceptr plain, pooled;
    CUmemoryPool pool;
    void *host;
    OK(cuMemAlloc(&plain, 100));
    OK(cuMemAllocAsync(&pooled, 100, nullptr));
    OK(cuDeviceGetMemPool(&pool, 0));
    CHECK(pointer_attribute<CUmemoryPool>(CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, pooled + 1) == pool);
    CHECK(pointer_attribute<CUmemoryPool>(CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, plain) == nullptr);
    CHECK(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_MAPPED, plain) == 1);
    CHECK(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, plain) == 0);
    CHECK(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, plain) == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuPointerGetAttribute(&host, CU_POINTER_ATTRIBUTE_HOST_POINTER, plain));
    OK(cuMemFreeAsync(pooled, nullptr));
    OK(cuMemFree(plain));
}

static CUmemAllocationProp memory_of(int device)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    return properties;
}

// As an allocator does it: the handle is released at once, and the whole pool is unmapped by one call.
static void grow_pool(int device)
{
    CUmemAllocationProp properties = memory_of(device);
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const size_t reserved = size_t(32) << 30;
    size_t granule = 0;
    size_t size = 0;
    CUdeviceptr pool;
    OK(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED));
    OK(cuMemAddressReserve(&pool, reserved, 0, 0, 0));
    OK(cudaSetDevice(device));
    unsigned *words = (unsigned *)pool;
    for (size_t step = 1; step <= 3; size += step++ * granule) {
        CUmemGenericAllocationHandle handle;
        OK(cuMemCreate(&handle, step * granule, &properties, 0));
        OK(cuMemMap(pool + size, step * granule, 0, handle, 0));
        OK(cuMemRelease(handle));
        OK(cuMemSetAccess(pool + size, step * granule, &access, 1));
        OK(cudaMemset((char *)words + size, 0, step * granule));
        if (size)
            add_at<<<1, 2>>>(words, size / sizeof *words - 1, step * 10);
    }
    CHECK(on_host(words + granule / sizeof *words - 1, 2) == std::vector<unsigned>{20, 21});
    CHECK(on_host(words + 3 * granule / sizeof *words - 1, 2) == std::vector<unsigned>{30, 31});
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, words + 5));
    CHECK(attributes.type == cudaMemoryTypeDevice && attributes.device == device);
    EXPECT(cudaErrorInvalidValue, cudaMemset((char *)words + size - 1, 0, 2));
    EXPECT(cudaErrorInvalidValue, cudaMemcpy(&access, (char *)words + size, 1, cudaMemcpyDefault));
    EXPECT(cudaErrorInvalidValue, cudaFree(words));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemAddressFree(pool, reserved));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemUnmap(pool, 2 * granule));
    OK(cuMemUnmap(pool, size));
    OK(cuMemAddressFree(pool, reserved));
    OK(cudaSetDevice(0));
}

static void keep_handles()
{
    CUmemAllocationProp properties = memory_of(0);
    CUmemAllocationProp told;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READ};
    CUmemGenericAllocationHandle handle;
    CUmemGenericAllocationHandle again;
    unsigned long long flags;
    CUdeviceptr start;
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemCreate(&handle, MiB, &properties, 0));
    OK(cuMemCreate(&handle, 2 * MiB, &properties, 0));
    OK(cuMemAddressReserve(&start, 4 * MiB, 64 * MiB, 0, 0));
    CHECK(start % (64 * MiB) == 0);
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemMap(start + 4 * MiB, 2 * MiB, 0, handle, 0));
    OK(cuMemMap(start, 2 * MiB, 0, handle, 0));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemMap(start, 2 * MiB, 0, handle, 0));
    OK(cuMemSetAccess(start, 2 * MiB, &access, 1));
    OK(cuMemGetAccess(&flags, &properties.location, start + 8));
    CHECK(flags == CU_MEM_ACCESS_FLAGS_PROT_READ);
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemGetAccess(&flags, &properties.location, start + 2 * MiB));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemRetainAllocationHandle(&again, (void *)(start + 2 * MiB)));
    CHECK(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_MAPPED, start + 2 * MiB) == 0);
    OK(cuMemMap(start + 2 * MiB, 2 * MiB, 0, handle, 0));
    CHECK(pointer_attribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, start + 3 * MiB) == start);
    CHECK(pointer_attribute<size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, start + 3 * MiB) == 4 * MiB);
    CHECK(pointer_attribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, start + 3 * MiB) == start + 2 * MiB);
    CHECK(pointer_attribute<size_t>(CU_POINTER_ATTRIBUTE_MAPPING_SIZE, start + 3 * MiB) == 2 * MiB);
    CHECK(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, start) == CU_MEM_ACCESS_FLAGS_PROT_READ);
    CHECK(pointer_attribute<uint64_t>(CU_POINTER_ATTRIBUTE_BUFFER_ID, start) !=
          pointer_attribute<uint64_t>(CU_POINTER_ATTRIBUTE_BUFFER_ID, start + 2 * MiB));
    OK(cuMemUnmap(start + 2 * MiB, 2 * MiB));
    OK(cuMemRelease(handle));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemRelease(handle));
    OK(cuMemRetainAllocationHandle(&again, (void *)(start + 8)));
    CHECK(again == handle);
    OK(cuMemUnmap(start, 2 * MiB));
    OK(cuMemGetAllocationPropertiesFromHandle(&told, again));
    CHECK(!std::memcmp(&told, &properties, sizeof told));
    OK(cuMemRelease(again));
    OK(cuMemAddressFree(start, 4 * MiB));
}

// A hint may be ignored, but whatever is reserved must be usable.
static void reserve_far_away(CUdeviceptr hint)
{
    CUmemAllocationProp properties = memory_of(0);
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr start;
    OK(cuMemAddressReserve(&start, 2 * MiB, 0, hint, 0));
    OK(cuMemCreate(&handle, 2 * MiB, &properties, 0));
    OK(cuMemMap(start, 2 * MiB, 0, handle, 0));
    OK(cuMemSetAccess(start, 2 * MiB, &access, 1));
    OK(cuMemsetD32(start, 40, 1));
    add_at<<<1, 1>>>((unsigned *)start, 0, 2);
    CHECK(on_host((int *)start, 1) == ints{42});
    OK(cuMemUnmap(start, 2 * MiB));
    OK(cuMemRelease(handle));
    OK(cuMemAddressFree(start, 2 * MiB));
}

int main(int count, char **arguments)
{
    std::set<std::string> has(arguments + 1, arguments + count);
    int has_virtual_memory = 0;
    void *memory;
    OK(cudaFree(nullptr));
    OK(cuDeviceGetAttribute(&has_virtual_memory, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0));
    CHECK(has_virtual_memory == (int)has.count("virtual"));
    CHECK(attribute(cudaDevAttrUnifiedAddressing) == (int)has.count("unified"));
    CHECK(attribute(cudaDevAttrManagedMemory) == (int)has.count("unified"));
    pass_pinned_parameters();
    register_twice();
    describe_pointers();
    if (has.count("unified"))
        use_one_address_space();
    else
        EXPECT(cudaErrorNotSupported, cudaMallocManaged(&memory, 4));
    if (has.count("large"))
        use_large_allocation(size_t(5) << 30);
    else
        EXPECT(cudaErrorMemoryAllocation, cudaMalloc(&memory, size_t(5) << 30));
    if (has.count("virtual")) {
        for (int device = 0; device < (has.count("unified") ? device_count() : 1); device++)
            grow_pool(device);
        keep_handles();
        for (CUdeviceptr tebibytes : {1, 80, 100})
            reserve_far_away(tebibytes << 40);
    } else {
        EXPECT(CUDA_ERROR_NOT_SUPPORTED, cuMemAddressReserve((CUdeviceptr *)&memory, 2 * MiB, 0, 0, 0));
    }
    if (device_count() > 1) {
        copy_between_devices();
        copy_to_a_busy_device();
        meet_failure_of_other_device([](int *memory) { return cudaMemset(memory, 0, sizeof *memory); });
        meet_failure_of_other_device([](int *memory) {
            int copy;
            return cudaMemcpy(&copy, memory, sizeof copy, cudaMemcpyDefault);
        });
        if (has.count("losable"))
            outlive_other_device();
    }
    return failures;
}
