/* Running a kernel whose one parameter is a buffer with a word for each thread of one block. */
#ifndef TESTS_CFG_DEVICE_H
#define TESTS_CFG_DEVICE_H

#include <ptx2spv/runtime.h>

ptx2spv_status load_shader(ptx2spv_device *device, const uint32_t *words, size_t count, ptx2spv_module **module);

/* Destroys the module. */
ptx2spv_status run_on_device(ptx2spv_device *device, ptx2spv_module *module, const uint32_t *before, uint32_t *after,
                             uint32_t threads);

#endif
