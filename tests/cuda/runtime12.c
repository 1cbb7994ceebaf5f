/* libcudart.so.12, as a program of CUDA 12 or clang uses it. */
#include "stub.h"
#include "tests/container/fatbins.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

cudaError_t cudaGetDeviceProperties_v2(cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, CUdevice_attribute attribute, int device);

static void launches_what_was_registered(void **state)
{
    (void)state;
    static const char entry;
    static const char variable;
    static fatbin code;
    add_entry(&code, 1, 75, LZ4,
              PTX_HEADER ".const .u32 base;\n"
                         ".entry add(.param .u8 step, .param .u64 out) {\n"
                         ".reg .u32 %a, %b; .reg .u64 %p; ld.const.u32 %a, [base]; ld.param.u8 %b, [step];\n"
                         "ld.param.u64 %p, [out]; add.u32 %a, %a, %b; st.global.u32 [%p], %a; ret; }");
    fatbin_wrapper wrapper = {FATBIN_WRAPPER_MAGIC, 1, code.bytes};
    void **handle = __cudaRegisterFatBinary(&wrapper);
    __cudaRegisterFunction(handle, &entry, "add", "add");
    __cudaRegisterVar(handle, &variable, "base", "base");

    CUdeviceptr out;
    uint8_t step = 2;
    uint32_t value = 40;
    void *arguments[] = {&step, &out};
    assert_int_equal(cudaMalloc(&out, sizeof value), cudaSuccess);
    assert_int_equal(cudaMemcpyToSymbol(&variable, &value, sizeof value, 0, cudaMemcpyHostToDevice), cudaSuccess);
    assert_int_equal(launch_as_compiled(&entry, 1, arguments), cudaSuccess);
    assert_int_equal(cudaMemcpy(&value, pointer_of(out), sizeof value, cudaMemcpyDeviceToHost), cudaSuccess);
    assert_int_equal(value, 42);

    __cudaUnregisterFatBinary(handle);
    assert_int_equal(launch_as_compiled(&entry, 1, arguments), cudaErrorInvalidDeviceFunction);
}

static void describes_the_device_in_its_own_layout(void **state)
{
    (void)state;
    cudaDeviceProp properties;
    int version;
    assert_int_equal(cudaRuntimeGetVersion(&version), cudaSuccess);
    assert_int_equal(version / 1000, 12);
    assert_int_equal(cudaGetDeviceProperties_v2(&properties, 0), cudaSuccess);
    assert_int_equal(properties.clockRate, 1000000);
    assert_int_equal(properties.major * 10 + properties.minor, 89);
    assert_int_equal(properties.maxGridSize[2], 65535);
    int shared_bytes;
    assert_int_equal(cudaDeviceGetAttribute(&shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0),
                     cudaSuccess);
    assert_in_range(shared_bytes, 48 * 1024, 99 * 1024);
    assert_int_equal(properties.sharedMemPerBlockOptin, shared_bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(launches_what_was_registered),
                                       cmocka_unit_test(describes_the_device_in_its_own_layout)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
