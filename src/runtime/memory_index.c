/* Finds the allocation or reservation that contains a device address or a host pointer. */
#include "runtime/device.h"
#include "support/bits.h"

#include <string.h>

/* Programs that are already built have no room for members after this one. */
#define OLDEST_DESCRIPTION_BYTES (offsetof(ptx2spv_address_description, offset) + sizeof(size_t))

typedef struct memory_record {
    allocation listed;
    tree_node by_address;
    tree_node by_pointer;
    struct memory_record *next_unused;
} memory_record;

static bool is_found_by_pointer(const allocation *entry)
{
    return entry->kind == PTX2SPV_MEMORY_HOST || entry->kind == PTX2SPV_MEMORY_MAPPED;
}

static tree *addresses_for(memory_index *index, const allocation *entry)
{
    return entry->kind == PTX2SPV_MEMORY_RESERVED ? &index->reservations : &index->by_address;
}

/* Physical memory is counted once, when it is created. */
static uint64_t device_bytes_of(const allocation *entry)
{
    return entry->host || entry->physical || entry->kind == PTX2SPV_MEMORY_RESERVED ? 0 : entry->size;
}

void index_make_room(ptx2spv_device *device)
{
    if (!device->index.unused)
        device->index.unused = arena_new(device->memory, memory_record);
}

void index_add(ptx2spv_device *device, allocation added)
{
    memory_index *index = &device->index;
    index_make_room(device);
    memory_record *record = index->unused;
    index->unused = record->next_unused;
    *record = (memory_record){added, {added.address}, {(uintptr_t)added.host}};
    tree_insert(addresses_for(index, &added), &record->by_address);
    if (is_found_by_pointer(&added))
        tree_insert(&index->by_pointer, &record->by_pointer);
    index->device_bytes += device_bytes_of(&added);
}

void index_remove(ptx2spv_device *device, const allocation *listed)
{
    memory_index *index = &device->index;
    memory_record *record = (memory_record *)listed;
    tree_remove(addresses_for(index, listed), &record->by_address);
    if (is_found_by_pointer(listed))
        tree_remove(&index->by_pointer, &record->by_pointer);
    index->device_bytes -= device_bytes_of(listed);
    record->next_unused = index->unused;
    index->unused = record;
}

/* `member` is the offset of this tree's nodes in their records. */
static const allocation *find_overlap(const tree *set, size_t member, uint64_t place, uint64_t size)
{
    const tree_node *last = tree_floor(set, place + size - 1);
    const allocation *found = last ? (const allocation *)((const char *)last - member) : NULL;
    return found && place <= last->key + (found->size - 1) ? found : NULL;
}

const allocation *index_find_address(const ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    return find_overlap(&device->index.by_address, offsetof(memory_record, by_address), address, size);
}

const allocation *index_find_pointer(const ptx2spv_device *device, const void *host, uint64_t size)
{
    return find_overlap(&device->index.by_pointer, offsetof(memory_record, by_pointer), (uintptr_t)host, size);
}

const allocation *index_find_reservation(const ptx2spv_device *device, ptx2spv_address address, uint64_t size)
{
    return find_overlap(&device->index.reservations, offsetof(memory_record, by_address), address, size);
}

typedef enum search {
    SEARCH_POINTERS,
    SEARCH_ADDRESSES,
    SEARCH_RESERVATIONS_TOO
} search;

static ptx2spv_memory_kind find_memory(ptx2spv_device *device, search where, uint64_t place, ptx2spv_memory *memory)
{
    os_lock(&device->lock);
    const allocation *owner = where == SEARCH_POINTERS ? index_find_pointer(device, (void *)(uintptr_t)place, 1)
                                                       : index_find_address(device, place, 1);
    if (!owner && where == SEARCH_RESERVATIONS_TOO)
        owner = index_find_reservation(device, place, 1);
    allocation found = owner ? *owner : (allocation){0};
    os_unlock(&device->lock);
    if (memory)
        *memory = (ptx2spv_memory){found.address, found.host, found.size};
    return found.kind;
}

ptx2spv_memory_kind ptx2spv_find_address(ptx2spv_device *device, ptx2spv_address address, ptx2spv_memory *memory)
{
    return find_memory(device, SEARCH_ADDRESSES, address, memory);
}

ptx2spv_memory_kind ptx2spv_find_pointer(ptx2spv_device *device, const void *host, ptx2spv_memory *memory)
{
    return find_memory(device, SEARCH_POINTERS, (uintptr_t)host, memory);
}

static ptx2spv_status describe(ptx2spv_device *device, search where, uint64_t place,
                               ptx2spv_address_description *description)
{
    size_t size = description->struct_size;
    if (size < OLDEST_DESCRIPTION_BYTES)
        return context_error(device->context, PTX2SPV_ERROR_USAGE, NO_LOCATION,
                             "struct_size must be sizeof(ptx2spv_address_description), not %zu", size);
    ptx2spv_address_description found = {min_u64(size, sizeof found)};
    found.kind = find_memory(device, where, place, &found.range);
    if (found.kind != PTX2SPV_MEMORY_NONE)
        found.offset = place - (where == SEARCH_POINTERS ? (uintptr_t)found.range.host : found.range.address);
    memset(description, 0, size);
    memcpy(description, &found, found.struct_size);
    return PTX2SPV_OK;
}

ptx2spv_status ptx2spv_describe_address(ptx2spv_device *device, ptx2spv_address address,
                                        ptx2spv_address_description *description)
{
    return describe(device, SEARCH_RESERVATIONS_TOO, address, description);
}

ptx2spv_status ptx2spv_describe_pointer(ptx2spv_device *device, const void *host,
                                        ptx2spv_address_description *description)
{
    return describe(device, SEARCH_POINTERS, (uintptr_t)host, description);
}
