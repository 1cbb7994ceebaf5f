// The runtime API. The topics are headers of one program because nvcc takes seconds for each file.
#include "graphs.cuh"
#include "launches.cuh"
#include "memory.cuh"
#include "textures.cuh"

int main()
{
    if (attribute(cudaDevAttrManagedMemory))
        test_first_touch();
    test_symbols();
    test_boxes();
    test_host_memory();
    test_managed_memory();
    test_bad_memory();
    test_pools();
    test_two_devices();
    test_launches();
    test_resident_grid();
    test_multiprocessor_ids();
    test_streams();
    test_threads();
    test_built_graph();
    test_capture();
    test_pageable_source();
    test_textures();
    test_texel_centres();
    test_surfaces();
    test_failures();
    test_failure_without_wait();
    test_reset_of_heap();
    // A reset gives a managed variable its first value again, unless another device still has it.
    int devices = 0;
    OK(cudaGetDeviceCount(&devices));
    if (attribute(cudaDevAttrManagedMemory))
        CHECK(shared_total == (devices == 1 ? 5 : 36));
    return failures;
}
