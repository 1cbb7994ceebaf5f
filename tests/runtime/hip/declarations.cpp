/* Compiles only if what we declare of HIP agrees with its own headers.  */
#include <hip/hip_runtime_api.h>
#if __has_include(<hip/hiprtc.h>)
#include <hip/hiprtc.h>
#endif

#include "compiler/rtc.h"
#include "runtime/hip/api.h"

#include <cassert>
#include <type_traits>

/* What we call each of HIP's types. */
template <class T, bool = std::is_enum_v<T>> struct ours {
    using type = T;
};
template <class T> struct ours<T, true> {
    static_assert(sizeof(T) == sizeof(int));
    using type = int;
};
template <class T> struct ours<T *, false> {
    using type = typename ours<T>::type *;
};
template <class T> struct ours<const T, false> {
    using type = const typename ours<T>::type;
};
template <class Result, class... Parameters> struct ours<Result(Parameters...), false> {
    using type = typename ours<Result>::type(typename ours<Parameters>::type...);
};

#define SAME_TYPE(theirs, own)               \
    template <> struct ours<theirs, false> { \
        using type = own;                    \
    };
SAME_TYPE(hipStream_t, hip_stream)
SAME_TYPE(hipEvent_t, hip_event)
SAME_TYPE(hipModule_t, hip_module)
SAME_TYPE(hipFunction_t, hip_function)
SAME_TYPE(hipDeviceProp_t, hip_properties)
SAME_TYPE(hipMemGenericAllocationHandle_t, hip_physical)
SAME_TYPE(hipMemAllocationProp, hip_physical_properties)
SAME_TYPE(hipMemAccessDesc, hip_access)

#define SAME_MEMBER(theirs, name)                                                 \
    static_assert(sizeof(ours<theirs>::type) == sizeof(theirs) &&                 \
                  offsetof(ours<theirs>::type, name) == offsetof(theirs, name) && \
                  sizeof ours<theirs>::type::name == sizeof theirs::name);
SAME_MEMBER(hipMemAccessDesc, location.type)
SAME_MEMBER(hipMemAccessDesc, location.id)
SAME_MEMBER(hipMemAccessDesc, flags)

#define CHECK(function, ...) static_assert(std::is_same_v<ours<decltype(function)>::type, __VA_ARGS__>, #function);

#if HIP_VERSION_MAJOR < 6
int hipGetDevicePropertiesR0600(hip_properties *, int);
#pragma message "these headers lack hipGetDevicePropertiesR0600, its structure, and the hipMemAllocationProp of ROCm 6"
#else
#define MEMBER(name) SAME_MEMBER(hipDeviceProp_t, name)
MEMBER(name)
MEMBER(uuid)
MEMBER(totalGlobalMem)
MEMBER(sharedMemPerBlock)
MEMBER(warpSize)
MEMBER(maxThreadsPerBlock)
MEMBER(maxGridSize)
MEMBER(multiProcessorCount)
MEMBER(integrated)
MEMBER(canMapHostMemory)
MEMBER(gcnArchName)
SAME_MEMBER(hipMemAllocationProp, type)
SAME_MEMBER(hipMemAllocationProp, requestedHandleType)
SAME_MEMBER(hipMemAllocationProp, location)
SAME_MEMBER(hipMemAllocationProp, win32HandleMetaData)
SAME_MEMBER(hipMemAllocationProp, allocFlags)
#endif

#define FUNCTION(name, ...) CHECK(hip##name, int(__VA_ARGS__))
HIP_FUNCTIONS(FUNCTION)
HIP_VIRTUAL_FUNCTIONS(FUNCTION)
CHECK(hipGetErrorString, hip_error_string)

#define CONSTANT(own, theirs, value) static_assert(int(own) == int(theirs), #theirs);
HIP_CONSTANTS(CONSTANT)
#if HIP_VERSION_MAJOR >= 6
HIP_6_CONSTANTS(CONSTANT)
#endif

#if __has_include(<hip/hiprtc.h>)
SAME_TYPE(hiprtcProgram, rtc_program)
#define RTC_FUNCTION(name, ...) CHECK(hiprtc##name, int(__VA_ARGS__))
RTC_FUNCTIONS(RTC_FUNCTION)
#endif

int main()
{
    assert(ROCM_LAUNCH_BUFFER == HIP_LAUNCH_PARAM_BUFFER_POINTER);
    assert(ROCM_LAUNCH_BUFFER_SIZE == HIP_LAUNCH_PARAM_BUFFER_SIZE);
    assert(ROCM_LAUNCH_END == HIP_LAUNCH_PARAM_END);
}
