/* What must work on the modelled memory, and what must be refused with an error code. */
#define _GNU_SOURCE
#include "rig.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const uint32_t pattern[KERNEL_WORDS] = {11, 22, 33, 44};

static shared_page page_with_pattern(const rig *card)
{
    return share_page(card, memcpy(host_pages(PAGE), pattern, sizeof pattern));
}

static bool kernel_finds_pattern(rig *card, uint64_t address)
{
    shared_page seen = share_page(card, host_pages(PAGE));
    run_kernel(card, seen.address, address);
    return !memcmp(seen.words, pattern, sizeof pattern);
}

static VkDeviceMemory device_memory(const rig *card, uint64_t size)
{
    return new_memory(card, (memory_request){size, ADDRESSED_MEMORY});
}

static uint64_t opaque_address(const rig *card, VkDeviceMemory memory)
{
    VkDeviceMemoryOpaqueCaptureAddressInfo info = {VK_STRUCTURE_TYPE_DEVICE_MEMORY_OPAQUE_CAPTURE_ADDRESS_INFO, NULL,
                                                   memory};
    return vkGetDeviceMemoryOpaqueCaptureAddress(card->device, &info);
}

static void five_gibibytes_are_written_at_both_ends(rig *card)
{
    shared_page source = page_with_pattern(card);
    for (uint64_t start = 0; start < 5 * GIB; start += 2 * GIB) {
        uint64_t size = start < 4 * GIB ? 2 * GIB : GIB;
        VkBuffer span = new_buffer(card, (buffer_request){2 * GIB, SPARSE | REPLAYABLE, CHOSEN + start});
        CHECK(address_of(card, span) == CHOSEN + start);
        BIND(card, span, 0, size, device_memory(card, size));
    }
    const uint64_t places[] = {CHOSEN, CHOSEN + 2 * GIB - 8, CHOSEN + 5 * GIB - sizeof pattern};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        CHECK(!kernel_finds_pattern(card, places[i]));
        run_kernel(card, places[i], source.address);
        CHECK(kernel_finds_pattern(card, places[i]));
    }
}

static void transfers_cross_bindings(rig *card)
{
    shared_page host = page_with_pattern(card);
    VkBuffer buffer = new_buffer(card, (buffer_request){4 * GIB - PAGE, SPARSE});
    uint64_t seam = 3 * GIB;
    VkDeviceMemory memory = device_memory(card, 2 * PAGE);
    BIND(card, buffer, seam, PAGE, memory, 0);
    BIND(card, buffer, seam - PAGE, PAGE, memory, PAGE);
    run_fill(card, buffer, seam - 16, 32, 7);
    run_copy(card, buffer, host.buffer, (VkBufferCopy){0, seam - 8, sizeof pattern});
    CHECK(kernel_finds_pattern(card, address_of(card, buffer) + seam - 8));
    run_copy(card, host.buffer, buffer, (VkBufferCopy){seam - 20, 0, 40});
    CHECK(!memcmp(host.words, (uint32_t[]){0, 7, 7, 11, 22, 33, 44, 7, 7, 0}, 40));
}

static void memory_is_bound_at_two_places_and_moved(rig *card)
{
    VkBuffer buffer = new_buffer(card, (buffer_request){GIB, SPARSE | ALIASED});
    uint64_t start = address_of(card, buffer);
    VkDeviceMemory memory = device_memory(card, 3 * PAGE);
    BIND(card, buffer, 0, 3 * PAGE, memory);
    BIND(card, buffer, MIB, PAGE, memory, 2 * PAGE);
    run_kernel(card, start + MIB, page_with_pattern(card).address);
    CHECK(kernel_finds_pattern(card, start + 2 * PAGE));
    BIND(card, buffer, PAGE, PAGE, VK_NULL_HANDLE);
    CHECK(kernel_finds_pattern(card, start + 2 * PAGE) && !kernel_finds_pattern(card, start));
    BIND(card, buffer, MIB, PAGE, memory, 0);
    CHECK(!kernel_finds_pattern(card, start + MIB));
}

static void a_binding_waits_and_signals(rig *card)
{
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE,
                                      1};
    VkSemaphore semaphore;
    CHECK(!vkCreateSemaphore(card->device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type},
                             NULL, &semaphore));
    VkBuffer buffer = new_buffer(card, (buffer_request){PAGE, SPARSE});
    VkDeviceMemory memory =
        new_memory(card, (memory_request){PAGE, ADDRESSED_MEMORY, 0, page_with_pattern(card).words});
    const uint64_t values[] = {1, 2};
    VkTimelineSemaphoreSubmitInfo timeline = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 1, values, 1, values + 1};
    VkSparseBufferMemoryBindInfo ranges = {buffer, 1, &(VkSparseMemoryBind){0, PAGE, memory}};
    VkBindSparseInfo info = {VK_STRUCTURE_TYPE_BIND_SPARSE_INFO, &timeline, 1, &semaphore, 1, &ranges,
                             .signalSemaphoreCount = 1,          &semaphore};
    VkSemaphoreWaitInfo wait = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &semaphore, values + 1};
    CHECK(!vkQueueBindSparse(card->sparse_queue, 1, &info, VK_NULL_HANDLE));
    CHECK(!vkWaitSemaphores(card->device, &wait, UINT64_MAX));
    CHECK(kernel_finds_pattern(card, address_of(card, buffer)));
}

static uint32_t *import_at_chosen_address(const rig *card, uint32_t *words)
{
    VkBuffer buffer = new_buffer(card, (buffer_request){GIB, SPARSE | REPLAYABLE, CHOSEN});
    BIND(card, buffer, 0, PAGE, new_memory(card, (memory_request){PAGE, ADDRESSED_MEMORY, 0, words}));
    return words;
}

static void two_cards_share_an_import_and_nothing_else(rig *card)
{
    rig other = open_card(1, true);
    shared_page own = page_with_pattern(card);
    CHECK(share_page(&other, host_pages(PAGE)).address == own.address);
    CHECK(kernel_finds_pattern(card, own.address) && !kernel_finds_pattern(&other, own.address));
    uint32_t *words = import_at_chosen_address(&other, import_at_chosen_address(card, host_pages(PAGE)));
    run_kernel(card, CHOSEN, own.address);
    CHECK(!memcmp(words, pattern, sizeof pattern) && kernel_finds_pattern(&other, CHOSEN));
    words[0]++;
    CHECK(!kernel_finds_pattern(&other, CHOSEN));
}

static void imports_in_sparse_buffers_can_go_unseen(rig *card)
{
    shared_page page = page_with_pattern(card);
    import_at_chosen_address(card, page.words);
    CHECK(kernel_finds_pattern(card, page.address) && !kernel_finds_pattern(card, CHOSEN));
}

/* Only RADV's code uses that address, so the strict driver leaves it unmapped. */
static void a_sparse_buffer_is_seen_without_the_residency_bit(rig *card)
{
    import_at_chosen_address(card, page_with_pattern(card).words);
    CHECK(kernel_finds_pattern(card, is_strict() ? CHOSEN : CHOSEN & ~RESIDENCY_BIT));
}

static void mesa_25_has_adjacent_allocations(rig *card)
{
    CHECK(card->limits.sparseAddressSpaceSize < 4 * GIB);
    for (uint64_t address = CHOSEN; address < CHOSEN + 4 * MIB; address += 2 * MIB)
        CHECK(opaque_address(card, new_memory(card, (memory_request){2 * MIB, REPLAYABLE_MEMORY, address})) == address);
    run_kernel(card, CHOSEN + 2 * MIB - 4, page_with_pattern(card).address);
    CHECK(kernel_finds_pattern(card, CHOSEN + 2 * MIB - 4));
}

static void a_plain_card_has_neither_feature(rig *card)
{
    CHECK(!card->features.sparseBinding && !card->has_capture_replay && !card->limits.sparseAddressSpaceSize);
}

/* These three expect what RADV answers on the DRM shim. */
static void check_top_addresses(const rig *card, uint64_t top_allocation)
{
    VkBuffer buffer = new_buffer(card, (buffer_request){PAGE, SPARSE | REPLAYABLE});
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, buffer};
    CHECK(vkGetBufferOpaqueCaptureAddress(card->device, &info) == 0xffffffffffdf0000);
    CHECK(address_of(card, new_buffer(card, (buffer_request){2 * GIB, SPARSE | REPLAYABLE})) == 0xffffffff7fc00000);
    CHECK(opaque_address(card, new_memory(card, (memory_request){2 * MIB, REPLAYABLE_MEMORY})) == top_allocation);
}

static void mesa_26_1_has_one_range_of_addresses(rig *card)
{
    check_top_addresses(card, 0xffffffff7fa00000);
    new_memory(card, (memory_request){2 * MIB, REPLAYABLE_MEMORY, CHOSEN});
}

static void addresses_are_given_and_refused_as_by_mesa_26_2(rig *card)
{
    check_top_addresses(card, 0xffffbfff7fa00000);
    const uint64_t low = CHOSEN & ~RESIDENCY_BIT;
    VkBuffer taken = new_buffer(card, (buffer_request){GIB, SPARSE | REPLAYABLE, low});
    CHECK(address_of(card, taken) == CHOSEN);
    const uint64_t refused[] = {0x7f0000000000, low - 2 * MIB, low + GIB - 2 * MIB, low + GIB + PAGE, CHOSEN, -2 * MIB};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        CHECK(try_buffer(card, (buffer_request){4 * MIB, SPARSE | REPLAYABLE, refused[i]}, &(VkBuffer){0}) ==
              VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS);
        CHECK(try_memory(card, (memory_request){4 * MIB, REPLAYABLE_MEMORY, refused[i]}, &(VkDeviceMemory){0}) ==
              VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS);
    }
    vkDestroyBuffer(card->device, taken, NULL);
    CHECK(try_memory(card, (memory_request){GIB, REPLAYABLE_MEMORY, CHOSEN}, &(VkDeviceMemory){0}) ==
          VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS);
    new_memory(card, (memory_request){GIB, REPLAYABLE_MEMORY, low});
}

static void only_anonymous_private_pages_are_imported(rig *card)
{
    int file = memfd_create("pages", 0);
    CHECK(file >= 0 && !ftruncate(file, 2 * PAGE));
    uint8_t *half_closed = (uint8_t *)host_pages(2 * PAGE);
    CHECK(!mprotect(half_closed + PAGE, PAGE, PROT_NONE));
    void *const refused[] = {half_closed, mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0),
                             mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        CHECK(try_memory(card, (memory_request){2 * PAGE, .imported = refused[i]}, &(VkDeviceMemory){0}) ==
              VK_ERROR_INVALID_EXTERNAL_HANDLE);
    VkPhysicalDeviceExternalBufferInfo info = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO, NULL, SPARSE,
                                               VK_BUFFER_USAGE_TRANSFER_SRC_BIT,
                                               VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT};
    VkExternalBufferProperties found = {VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    vkGetPhysicalDeviceExternalBufferProperties(card->physical, &info, &found);
    CHECK(found.externalMemoryProperties.externalMemoryFeatures == VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT);
}

static void a_heap_fills_and_empties(rig *card)
{
    VkPhysicalDeviceMemoryProperties offer;
    vkGetPhysicalDeviceMemoryProperties(card->physical, &offer);
    VkDeviceMemory last = VK_NULL_HANDLE;
    for (uint64_t left = offer.memoryHeaps[offer.memoryTypes[0].heapIndex].size; left >= GIB; left -= GIB)
        last = device_memory(card, GIB);
    CHECK(try_memory(card, (memory_request){GIB}, &(VkDeviceMemory){0}) == VK_ERROR_OUT_OF_DEVICE_MEMORY);
    vkFreeMemory(card->device, last, NULL);
    device_memory(card, GIB);
}

const test_case working_cases[] = {
#define CASE(function) #function, function
    {CASE(five_gibibytes_are_written_at_both_ends)},
    {CASE(transfers_cross_bindings)},
    {CASE(memory_is_bound_at_two_places_and_moved)},
    {CASE(a_binding_waits_and_signals)},
    {CASE(two_cards_share_an_import_and_nothing_else), .setting = "DEVICES=2"},
    {CASE(imports_in_sparse_buffers_can_go_unseen), .setting = "MEMORY=unseen-imports"},
    {CASE(a_sparse_buffer_is_seen_without_the_residency_bit)},
    {CASE(mesa_25_has_adjacent_allocations), .setting = "MEMORY=mesa25"},
    {CASE(a_plain_card_has_neither_feature), .setting = "MEMORY=plain"},
    {CASE(mesa_26_1_has_one_range_of_addresses), .setting = "MEMORY=mesa26.1"},
    {CASE(addresses_are_given_and_refused_as_by_mesa_26_2), .uses_no_queue = true},
    {CASE(only_anonymous_private_pages_are_imported), .uses_no_queue = true},
    {CASE(a_heap_fills_and_empties), .uses_no_queue = true},
    {NULL},
};
