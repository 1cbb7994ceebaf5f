/* A Vulkan driver for compute. It reports RADV's features and limits, has RADV compile each pipeline, and runs the
 * machine code on the interpreter of isa/. It has no images and no descriptors. Each file ends in a table of the
 * functions that it offers. */
#ifndef RADEON_VULKAN_DRIVER_H
#define RADEON_VULKAN_DRIVER_H

#include "isa/address_space.h"
#include "isa/dispatch.h"
#include "queues.h"
#include "radv/protocol.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_icd.h>

enum {
    PUSH_CONSTANT_CAPACITY = 256
};

typedef struct offered_function {
    const char *name;
    PFN_vkVoidFunction function;
} offered_function;

/* The compiler checks the function's type. */
#define OFFER(name, function)                                                           \
    {                                                                                   \
        "vk" #name, (PFN_vkVoidFunction) _Generic(&(function), PFN_vk##name : function) \
    }

/* Each ends in a row with no name. */
extern const offered_function physical_functions[], memory_functions[], pipeline_functions[], command_functions[],
    device_functions[], query_functions[];

/* Implements Vulkan's two-call idiom, in which a NULL `to` asks for the count. With `keeps_headers`, each item's sType
 * and pNext stay the caller's. */
VkResult give_list(uint32_t *count, void *to, const void *items, size_t item_count, size_t item_size,
                   bool keeps_headers);

/* compiler.c: begin_request() starts the compile server if need be, locks it until end_request(), and returns its
 * socket. */
int begin_request(request_kind kind);
void end_request(void);
void receive_answer(void *bytes, size_t size);
void *receive_list(size_t *size);

/* physical.c */
const device_description *description(void);

/* pipeline.c */

struct VkPipeline_T {
    const card *card;
    char *kernel;
    compiled_shader shader;
    region code;
    program *decoded;
    VkPipelineExecutableStatisticKHR *statistics;
    size_t statistic_count;
    char *assembly;
};

/* `arguments` is device memory with a 32-bit address, of DISPATCH_ARGUMENT_BYTES, for this dispatch alone. */
enum {
    DISPATCH_ARGUMENT_BYTES = PUSH_CONSTANT_CAPACITY + 3 * sizeof(uint32_t)
};
bool run_pipeline(VkPipeline pipeline, const region *arguments, const uint32_t first[3], const uint32_t count[3]);

/* queries.c: a pool is an array of counters, each 0 until it is written. */
static inline counter *stamp_of(VkQueryPool pool, uint32_t query)
{
    return (counter *)pool + query;
}

#endif
