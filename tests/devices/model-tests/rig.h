/* Plain Vulkan for the tests of the modelled memory. Each case has a process of its own, which a failure ends. */
#ifndef MODEL_TESTS_RIG_H
#define MODEL_TESTS_RIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

#define PAGE (UINT64_C(64) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define CHOSEN UINT64_C(0xffffe00000000000)
#define RESIDENCY_BIT (UINT64_C(1) << 46)

enum {
    SPARSE = VK_BUFFER_CREATE_SPARSE_BINDING_BIT | VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT,
    ALIASED = VK_BUFFER_CREATE_SPARSE_ALIASED_BIT,
    REPLAYABLE = VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT,
    ADDRESSED_MEMORY = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
    REPLAYABLE_MEMORY = ADDRESSED_MEMORY | VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT,
    KERNEL_WORDS = 4
};

typedef struct rig {
    VkPhysicalDevice physical;
    VkPhysicalDeviceFeatures features;
    VkPhysicalDeviceLimits limits;
    bool has_capture_replay;
    VkDevice device;
    VkQueue queue;
    VkQueue sparse_queue;
    VkCommandBuffer commands;
    VkPipelineLayout layout;
    VkPipeline pipeline;
} rig;

typedef struct test_case {
    const char *name;
    void (*run)(rig *card);
    const char *message; /* That the driver must print, and after which the case must not end well. NULL for none. */
    const char *setting; /* "MEMORY=plain", for RADEON_MEMORY and STRICT_MEMORY. */
    bool uses_no_queue;  /* So it can share its parent's device, whose threads a fork does not copy. */
} test_case;

/* Each ends in a row with no name. */
extern const test_case working_cases[], faulty_cases[];

#define CHECK(condition) check(condition, #condition, __LINE__)
void check(bool holds, const char *condition, int line);

/* With all the features of memory that the card has, or with none. */
rig open_card(uint32_t number, bool enables_features);
bool is_strict(void);

typedef struct buffer_request {
    uint64_t size;
    VkBufferCreateFlags flags;
    uint64_t chosen;
    bool refuses_imports;
} buffer_request;

typedef struct memory_request {
    uint64_t size;
    VkMemoryAllocateFlags flags;
    uint64_t chosen;
    void *imported;
} memory_request;

VkResult try_buffer(const rig *card, buffer_request request, VkBuffer *buffer);
VkResult try_memory(const rig *card, memory_request request, VkDeviceMemory *memory);
VkBuffer new_buffer(const rig *card, buffer_request request);
VkDeviceMemory new_memory(const rig *card, memory_request request);
uint64_t address_of(const rig *card, VkBuffer buffer);

/* Anonymous private pages. */
uint32_t *host_pages(uint64_t size);

/* A page of the host's, and an ordinary buffer on its import. */
typedef struct shared_page {
    uint32_t *words;
    VkBuffer buffer;
    uint64_t address;
} shared_page;

shared_page share_page(const rig *card, uint32_t *words);

void bind_sparse(const rig *card, VkBuffer buffer, uint32_t count, const VkSparseMemoryBind *ranges);
#define BIND(card, buffer, ...) bind_sparse(card, buffer, 1, &(VkSparseMemoryBind){__VA_ARGS__})

/* Each waits for its command. The kernel copies KERNEL_WORDS words. */
void run_kernel(rig *card, uint64_t to, uint64_t from);
void run_copy(const rig *card, VkBuffer to, VkBuffer from, VkBufferCopy piece);
void run_fill(const rig *card, VkBuffer to, uint64_t offset, uint64_t size, uint32_t word);

void begin_commands(const rig *card);
void run_commands(const rig *card);

#endif
