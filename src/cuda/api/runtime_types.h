/* The types of CUDA's runtime API that differ from the driver's, for the major version CUDART_MAJOR. Where the two have
 * one layout, libcudart uses the driver's name. */
#ifndef CUDA_API_RUNTIME_TYPES_H
#define CUDA_API_RUNTIME_TYPES_H

#include "cuda/api/driver_types.h"

typedef int cudaError_t, cudaMemcpyKind, cudaChannelFormatKind;

enum {
#define ERROR(number, driver_name, runtime_name, text) runtime_name = number,
#define RUNTIME_ERROR(number, runtime_name, text) runtime_name = number,
#include "cuda/api/errors.def"
};

enum {
    cudaMemcpyHostToHost = 0,
    cudaMemcpyHostToDevice = 1,
    cudaMemcpyDeviceToHost = 2,
    cudaMemcpyDeviceToDevice = 3,
    cudaMemcpyDefault = 4,
    cudaMemoryTypeManaged = 3,
    cudaChannelFormatKindSigned = 0,
    cudaChannelFormatKindUnsigned = 1,
    cudaChannelFormatKindFloat = 2,
    cudaChannelFormatKindNone = 3,
    cudaChannelFormatKindUnsignedNormalized8X1 = 5,
    cudaChannelFormatKindSignedNormalized16X4 = 16,
    cudaReadModeElementType = 0,
    cudaDeviceMapHost = 8,
    cudaInitDeviceFlagsAreValid = 1
};

typedef struct {
    unsigned x, y, z;
} dim3;

typedef struct {
    char name[256];
    CUuuid uuid;
    char luid[8];
    unsigned luidDeviceNodeMask;
    size_t totalGlobalMem;
#define ATTRIBUTE(number, name, value)
#define FIELD(type, name, bounds) type name bounds;
#if CUDART_MAJOR == 12
#define OLD_FIELD FIELD
#else
#define OLD_FIELD(type, name, bounds)
#endif
#include "cuda/api/attributes.def"
    int gpuDirectRDMASupported;
    unsigned gpuDirectRDMAFlushWritesOptions;
    int gpuDirectRDMAWritesOrdering;
    unsigned memoryPoolSupportedHandleTypes;
    int deferredMappingCudaArraySupported, ipcEventSupported, clusterLaunch, unifiedFunctionPointers;
    int unused[63];
} cudaDeviceProp;

typedef struct {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA, maxDynamicSharedSizeBytes;
    int preferredShmemCarveout, unused[22];
} cudaFuncAttributes;

typedef struct {
    int type, device;
    void *devicePointer, *hostPointer;
#if CUDART_MAJOR > 12
    long reserved[8];
#endif
} cudaPointerAttributes;

typedef struct {
    size_t width, height, depth;
} cudaExtent;

typedef struct {
    size_t x, y, z;
} cudaPos;

typedef struct {
    void *ptr;
    size_t pitch, xsize, ysize;
} cudaPitchedPtr;

typedef struct {
    CUarray srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    CUarray dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    cudaExtent extent;
    cudaMemcpyKind kind;
} cudaMemcpy3DParms;

typedef struct {
    CUarray srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    int srcDevice;
    CUarray dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    int dstDevice;
    cudaExtent extent;
} cudaMemcpy3DPeerParms;

typedef struct {
    int x, y, z, w;
    cudaChannelFormatKind f;
} cudaChannelFormatDesc;

typedef struct {
    CUresourcetype resType;
    union {
        struct {
            CUarray array;
        } array;
        struct {
            CUmipmappedArray mipmap;
        } mipmap;
        struct {
            void *devPtr;
            cudaChannelFormatDesc desc;
            size_t sizeInBytes;
        } linear;
        struct {
            void *devPtr;
            cudaChannelFormatDesc desc;
            size_t width, height, pitchInBytes;
        } pitch2D;
#if CUDART_MAJOR > 12
        int reserved[32];
#endif
    } res;
#if CUDART_MAJOR > 12
    unsigned flags;
#endif
} cudaResourceDesc;

typedef struct {
    CUaddress_mode addressMode[3];
    CUfilter_mode filterMode;
    int readMode, sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned maxAnisotropy;
    CUfilter_mode mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization, seamlessCubemap;
} cudaTextureDesc;

typedef struct {
    CUresourceViewFormat format;
    size_t width, height, depth;
    unsigned firstMipmapLevel, lastMipmapLevel, firstLayer, lastLayer;
#if CUDART_MAJOR > 12
    unsigned reserved[16];
#endif
} cudaResourceViewDesc;

typedef struct {
    void *func;
    dim3 gridDim, blockDim;
    unsigned sharedMemBytes;
    void **kernelParams, **extra;
} cudaKernelNodeParams;

typedef struct {
    CUgraphNodeType type;
    int reserved0[3];
    union {
        long long reserved1[29];
        cudaKernelNodeParams kernel;
        struct {
            int flags, reserved[3];
            cudaMemcpy3DParms copyParams;
        } memcpy;
        CUDA_MEMSET_NODE_PARAMS memset;
        CUDA_HOST_NODE_PARAMS host;
        struct {
            CUgraph graph;
            int ownership;
        } graph;
        struct {
            CUevent event;
        } eventWait;
        struct {
            CUevent event;
        } eventRecord;
        CUDA_MEM_ALLOC_NODE_PARAMS alloc;
        struct {
            CUdeviceptr dptr;
        } free;
    };
    long long reserved2;
} cudaGraphNodeParams;

typedef struct {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    CUstream stream;
    CUlaunchAttribute *attrs;
    unsigned numAttrs;
} cudaLaunchConfig_t;

#endif
