/* What runs kernels behind the test-only libamdhip64: the virtual Radeon, or an NVIDIA card. Each call has
 * finished when it returns. Those that return a string return NULL on success, and else the cause of the failure. */
#ifndef HIP_ENGINE_H
#define HIP_ENGINE_H

#include "runtime/hip/api.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Whether MOCK_HIP_FAULTS names this way to fall short. docs/internals/virtual-radeon.md lists them. */
static inline bool has_fault(const char *name)
{
    const char *faults = getenv("MOCK_HIP_FAULTS");
    return faults && strstr(faults, name);
}

typedef struct engine_launch {
    int device;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    void *arguments;
    size_t argument_bytes;
} engine_launch;

/* Returns the number of devices. */
int engine_start(void);
void engine_describe(int device, hip_properties *properties);
int engine_clock_kilohertz(void);
int engine_multiprocessor_threads(void);

/* Returns a device address, or NULL if there is no room. If `pointer` is not NULL, this allocates pinned host memory,
 * which every device reaches, and stores the host's pointer to it there. */
void *engine_allocate(int device, size_t size, void **pointer);
void engine_free(int device, void *address, void *pointer);
const char *engine_write(void *to, const void *from, size_t size);
const char *engine_read(void *to, const void *from, size_t size);

/* Makes existing host memory visible to the device. Returns its device address, or NULL. */
void *engine_register(void *host, size_t size);
void engine_unregister(void *address);

/* Only the virtual Radeon has these three. The last shows pages to a device, or with NULL takes them away. */
void *engine_create_pages(size_t size);
void engine_destroy_pages(void *pages, size_t size);
void engine_map(int device, void *address, size_t size, void *pages);

const char *engine_load(const void *image, void **module);
const char *engine_find(void *module, const char *name, void **function);
int engine_function_attribute(void *function, int attribute);
void engine_unload(void *module);
const char *engine_run(void *function, const engine_launch *launch);

#endif
