/* What the modelled memory must catch. */
#include "rig.h"

#include <sys/mman.h>

#define UNBOUND "in no allocation, but in an unbound part of a sparse buffer"

typedef struct bound_pages {
    VkBuffer buffer;
    VkDeviceMemory memory;
} bound_pages;

/* The first three pages at CHOSEN, of a buffer of many. */
static bound_pages bind_pages(const rig *card)
{
    bound_pages pages = {new_buffer(card, (buffer_request){GIB, SPARSE | REPLAYABLE, CHOSEN}),
                         new_memory(card, (memory_request){3 * PAGE, ADDRESSED_MEMORY})};
    BIND(card, pages.buffer, 0, 3 * PAGE, pages.memory);
    return pages;
}

static void kernel_reads_a_host_pointer(rig *card)
{
    shared_page page = share_page(card, host_pages(PAGE));
    run_kernel(card, page.address, (uintptr_t)page.words);
}

static void kernel_reads_an_unbound_page(rig *card)
{
    BIND(card, bind_pages(card).buffer, PAGE, PAGE, VK_NULL_HANDLE);
    run_kernel(card, CHOSEN, CHOSEN + PAGE);
}

static void kernel_writes_into_an_unbound_page(rig *card)
{
    bind_pages(card);
    run_kernel(card, CHOSEN + 3 * PAGE - 8, CHOSEN);
}

static void kernel_reads_freed_memory(rig *card)
{
    vkFreeMemory(card->device, bind_pages(card).memory, NULL);
    run_kernel(card, share_page(card, host_pages(PAGE)).address, CHOSEN);
}

static void kernel_reads_another_cards_memory(rig *card)
{
    rig other = open_card(1, true);
    bind_pages(card);
    run_kernel(&other, share_page(&other, host_pages(PAGE)).address, CHOSEN);
}

static void fill_reaches_an_unbound_page(rig *card)
{
    run_fill(card, bind_pages(card).buffer, 0, 4 * PAGE, 0);
}

static void page_is_unbound_before_its_fill_is_submitted(rig *card)
{
    VkBuffer buffer = bind_pages(card).buffer;
    begin_commands(card);
    vkCmdFillBuffer(card->commands, buffer, 0, 3 * PAGE, 0);
    vkEndCommandBuffer(card->commands);
    BIND(card, buffer, PAGE, PAGE, VK_NULL_HANDLE);
    run_commands(card);
}

static void memory_is_aliased_without_the_flag(rig *card)
{
    bound_pages pages = bind_pages(card);
    BIND(card, pages.buffer, MIB, PAGE, pages.memory, PAGE);
}

static void sparse_space_of_mesa_25_is_exceeded(rig *card)
{
    new_buffer(card, (buffer_request){2 * GIB, SPARSE});
    new_buffer(card, (buffer_request){2 * GIB, SPARSE});
}

static void sparse_binding_is_not_enabled(rig *card)
{
    *card = open_card(0, false);
    new_buffer(card, (buffer_request){PAGE, SPARSE});
}

static void capture_replay_is_not_enabled(rig *card)
{
    *card = open_card(0, false);
    new_memory(card, (memory_request){PAGE, REPLAYABLE_MEMORY});
}

static void copy_overlaps_itself(rig *card)
{
    VkBuffer buffer = new_buffer(card, (buffer_request){PAGE, SPARSE});
    begin_commands(card);
    vkCmdCopyBuffer(card->commands, buffer, buffer, 2, (VkBufferCopy[]){{0, 16, 8}, {20, 32, 8}});
}

static void import_outlives_its_pages(rig *card)
{
    uint32_t *pages = host_pages(PAGE);
    VkDeviceMemory memory = new_memory(card, (memory_request){PAGE, .imported = pages});
    munmap(pages, PAGE);
    vkFreeMemory(card->device, memory, NULL);
}

#define BUFFER(...) new_buffer(card, (buffer_request){__VA_ARGS__})
#define MEMORY(...) new_memory(card, (memory_request){__VA_ARGS__})
#define PAGES MEMORY(2 * PAGE, ADDRESSED_MEMORY)
#define IMPORT MEMORY(PAGE, ADDRESSED_MEMORY, 0, host_pages(PAGE))
#define BIND_WHOLE(buffer, memory, offset) vkBindBufferMemory(card->device, buffer, memory, offset)

/* A name, the rule that the statement breaks, and the statement. */
#define BROKEN_RULES(X)                                                                                            \
    X(large_buffer, "06409", BUFFER(4 * GIB, SPARSE))                                                              \
    X(large_allocation, "maxMemoryAllocationSize", MEMORY(4 * GIB))                                                \
    X(residency_alone, "00918", BUFFER(PAGE, VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT))                               \
    X(chosen_for_plain_buffer, "03337", BUFFER(PAGE, SPARSE, CHOSEN))                                              \
    X(chosen_for_plain_memory, "03329", MEMORY(PAGE, ADDRESSED_MEMORY, CHOSEN))                                    \
    X(chosen_for_import, "03332", MEMORY(PAGE, REPLAYABLE_MEMORY, CHOSEN, host_pages(PAGE)))                       \
    X(unaligned_import, "01749", MEMORY(PAGE, .imported = host_pages(2 * PAGE) + 1))                               \
    X(ragged_import, "01745", MEMORY(PAGE - 4, .imported = host_pages(PAGE)))                                      \
    X(local_memory_mapped, "00682", vkMapMemory(card->device, PAGES, 0, PAGE, 0, &(void *){NULL}))                 \
    X(sparse_bound_whole, "01030", BIND_WHOLE(BUFFER(PAGE, SPARSE), PAGES, 0))                                     \
    X(bound_past_memory, "01037", BIND_WHOLE(BUFFER(2 * PAGE), PAGES, PAGE))                                       \
    X(bound_with_no_address, "03339", BIND_WHOLE(BUFFER(PAGE), MEMORY(PAGE), 0))                                   \
    X(replayable_on_plain_memory, "09200", BIND_WHOLE(BUFFER(PAGE, REPLAYABLE), PAGES, 0))                         \
    X(import_in_plain_buffer, "02985", BIND_WHOLE(BUFFER(PAGE, .refuses_imports = true), IMPORT, 0))               \
    X(import_in_plain_sparse, "02731", BIND(card, BUFFER(PAGE, SPARSE, .refuses_imports = true), 0, PAGE, IMPORT)) \
    X(plain_bound_sparsely, "ordinary buffer", BIND(card, BUFFER(PAGE), 0, PAGE, PAGES))                           \
    X(unaligned_in_buffer, "09491", BIND(card, BUFFER(MIB, SPARSE), PAGE / 2, PAGE, PAGES))                        \
    X(unaligned_in_memory, "09491", BIND(card, BUFFER(MIB, SPARSE), 0, PAGE, PAGES, PAGE / 2))                     \
    X(sparse_past_buffer, "01100", BIND(card, BUFFER(MIB, SPARSE), MIB - PAGE, 2 * PAGE, PAGES))                   \
    X(sparse_past_memory, "01102", BIND(card, BUFFER(MIB, SPARSE), 0, 3 * PAGE, PAGES))                            \
    X(range_bound_twice, "a range twice",                                                                          \
      bind_sparse(card, BUFFER(MIB, SPARSE), 2, (VkSparseMemoryBind[]){{PAGE, PAGE}, {0, 2 * PAGE}}))              \
    X(fill_past_buffer, "past the end", run_fill(card, BUFFER(PAGE, SPARSE), 4, PAGE, 0))                          \
    X(ragged_fill, "whole words", run_fill(card, BUFFER(PAGE, SPARSE), 2, 4, 0))

#define DEFINE(name, rule, statement) \
    static void name(rig *card)       \
    {                                 \
        statement;                    \
    }
BROKEN_RULES(DEFINE)

static void commands_go_to_another_family(rig *card)
{
    card->queue = card->sparse_queue;
    begin_commands(card);
    run_commands(card);
}

static void compute_queue_of_mesa_25_binds(rig *card)
{
    card->sparse_queue = card->queue;
    bind_pages(card);
}

static void queue_was_not_created(rig *card)
{
    vkGetDeviceQueue(card->device, 0, 0, &card->queue);
}

static void signal_does_not_raise_its_semaphore(rig *card)
{
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE,
                                      2};
    VkSemaphoreSignalInfo signal = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, .value = 1};
    vkCreateSemaphore(card->device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type}, NULL,
                      &signal.semaphore);
    vkSignalSemaphore(card->device, &signal);
}

#define CASE(function) #function, function
#define ROW(name, rule, statement) {CASE(name), rule, .uses_no_queue = true},

const test_case faulty_cases[] = {
    {CASE(kernel_reads_a_host_pointer), "no allocation, but among the host's addresses"},
    {CASE(kernel_reads_an_unbound_page), UNBOUND},
    {CASE(kernel_writes_into_an_unbound_page), UNBOUND},
    {CASE(kernel_reads_freed_memory), UNBOUND},
    {CASE(kernel_reads_another_cards_memory), " in no allocation", "DEVICES=2"},
    {CASE(fill_reaches_an_unbound_page), UNBOUND},
    {CASE(page_is_unbound_before_its_fill_is_submitted), UNBOUND},
    {CASE(memory_is_aliased_without_the_flag), "SPARSE_ALIASED_BIT"},
    {CASE(sparse_space_of_mesa_25_is_exceeded), "00911", "MEMORY=mesa25"},
    {CASE(sparse_binding_is_not_enabled), "00915"},
    {CASE(capture_replay_is_not_enabled), "03330"},
    {CASE(commands_go_to_another_family), "00074"},
    {CASE(compute_queue_of_mesa_25_binds), "queuetype", "MEMORY=mesa25"},
    {CASE(queue_was_not_created), "00385", .uses_no_queue = true},
    {CASE(signal_does_not_raise_its_semaphore), "03258", .uses_no_queue = true},
    {CASE(copy_overlaps_itself), "00117", .uses_no_queue = true},
    {CASE(import_outlives_its_pages), "unmapped before", .uses_no_queue = true},
    BROKEN_RULES(ROW){NULL},
};
