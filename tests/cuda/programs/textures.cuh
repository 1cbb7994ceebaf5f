// Arrays, textures and surfaces.
#include "check.cuh"

using floats = std::vector<float>;

__global__ void sample_flat(cudaTextureObject_t texture, float x, float y, float level, float *out)
{
    *out = tex2DLod<float>(texture, x, y, level);
}

__global__ void fetch_linear(cudaTextureObject_t texture, int *out)
{
    out[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x);
}

__global__ void write_layers(cudaSurfaceObject_t surface)
{
    surf2DLayeredwrite(int(threadIdx.x + 10 * blockIdx.x), surface, threadIdx.x * sizeof(int), 0, blockIdx.x);
}

static float sample(const cudaResourceDesc &resource, const cudaTextureDesc &sampling, float x, float y,
                    float level = 0)
{
    cudaTextureObject_t texture;
    float *out = on_device(floats{0});
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    sample_flat<<<1, 1>>>(texture, x, y, level, out);
    OK(cudaDestroyTextureObject(texture));
    return on_host(out, 1)[0];
}

static void test_textures()
{
    floats texels{0, 4, 8, 12};
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaTextureDesc sampling = {{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
    OK(cudaMallocArray(&resource.res.array.array, &channels, 2, 2));
    OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels.data(), 8, 8, 2, cudaMemcpyHostToDevice));
    CHECK(sample(resource, sampling, 1, 1) == 6);
    OK(cudaFreeArray(resource.res.array.array));

    cudaArray_t level;
    resource = {cudaResourceTypeMipmappedArray};
    sampling = {};
    sampling.normalizedCoords = true;
    sampling.maxMipmapLevelClamp = 1;
    OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, {2, 2, 0}, 9));
    OK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 1));
    OK(cudaMemcpy2DToArray(level, 0, 0, &texels[3], 4, 4, 1, cudaMemcpyHostToDevice));
    CHECK(sample(resource, sampling, 0.5, 0.5, 1) == 12);
    EXPECT(cudaErrorInvalidValue, cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 2));
    OK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));

    std::vector<unsigned char> bytes(64);
    bytes[33] = 255;
    resource = {cudaResourceTypePitch2D};
    resource.res.pitch2D = {on_device(bytes), cudaCreateChannelDesc<unsigned char>(), 2, 2, 32};
    sampling = {};
    sampling.readMode = cudaReadModeNormalizedFloat;
    CHECK(sample(resource, sampling, 1.5, 1.5) == 1);

    cudaTextureObject_t texture;
    cudaResourceDesc read_back;
    int *out = on_device(ints(3, -1));
    resource = {cudaResourceTypeLinear};
    resource.res.linear = {on_device(ints{5, 6, 7}), cudaCreateChannelDesc<int>(), 2 * sizeof(int)};
    sampling = {};
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    fetch_linear<<<1, 3>>>(texture, out);
    CHECK(on_host(out, 3) == ints{5, 6, 0});
    OK(cudaGetTextureObjectResourceDesc(&read_back, texture));
    CHECK(read_back.res.linear.devPtr == resource.res.linear.devPtr && read_back.res.linear.sizeInBytes == 8 &&
          read_back.res.linear.desc.f == cudaChannelFormatKindSigned);

    channels = {8, 8, 8, 0, cudaChannelFormatKindUnsigned};
    EXPECT(cudaErrorInvalidChannelDescriptor, cudaMallocArray(&level, &channels, 2, 2));
}

__global__ void sample_centres(cudaTextureObject_t texture, float *out)
{
    out[threadIdx.x] = tex2D<float>(texture, threadIdx.x + 0.5f, 0.5f);
}

// Programs read whole texels through the linear filter, and CUDA gives them exactly.
static void test_texel_centres()
{
    floats texels(997);
    for (size_t i = 0; i < texels.size(); i += 2)
        texels[i] = 1000;
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaTextureDesc sampling = {{}, cudaFilterModeLinear};
    cudaTextureObject_t texture;
    float *out = on_device(floats(texels.size()));
    size_t bytes = texels.size() * sizeof(float);
    OK(cudaMallocArray(&resource.res.array.array, &channels, texels.size(), 1));
    OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels.data(), bytes, bytes, 1, cudaMemcpyHostToDevice));
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    sample_centres<<<1, texels.size()>>>(texture, out);
    CHECK(on_host(out, texels.size()) == texels);
}

static void test_surfaces()
{
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<int>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaSurfaceObject_t surface;
    OK(cudaMalloc3DArray(&resource.res.array.array, &channels, {3, 1, 2},
                         cudaArrayLayered | cudaArraySurfaceLoadStore));
    OK(cudaCreateSurfaceObject(&surface, &resource));
    write_layers<<<2, 3>>>(surface);
    ints result(4);
    cudaMemcpy3DParms copy = {};
    copy.srcArray = resource.res.array.array;
    copy.srcPos = {1, 0, 0};
    copy.dstPtr = {result.data(), 2 * sizeof(int), 2, 1};
    copy.extent = {2, 1, 2};
    copy.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&copy));
    CHECK(result == ints{1, 2, 11, 12});
}
