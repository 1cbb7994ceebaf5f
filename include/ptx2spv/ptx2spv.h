/* The whole API, except for vulkan.h, which needs Vulkan's own headers. docs/api.md shows how the parts fit. */
#ifndef PTX2SPV_PTX2SPV_H
#define PTX2SPV_PTX2SPV_H

#include <ptx2spv/addresses.h>
#include <ptx2spv/compiler.h>
#include <ptx2spv/container.h>
#include <ptx2spv/core.h>
#include <ptx2spv/runtime.h>
#include <ptx2spv/stream.h>
#include <ptx2spv/structurize.h>
#include <ptx2spv/textures.h>

#endif
