/* The runtime's internal interface for memory. It follows the rules at the top of device.h. */
#ifndef RUNTIME_MEMORY_H
#define RUNTIME_MEMORY_H

#include "support/tree.h"

#include <ptx2spv/addresses.h>
#include <stdbool.h>

enum {
    ALLOCATION_ALIGNMENT = 256,
    GRANULE_BYTES = 2 << 20 /* The unit of virtual memory. It is NVIDIA's, and a multiple of every page size. */
};

typedef struct allocation {
    ptx2spv_address address;
    uint64_t size;
    void *backing; /* Private to the back end. NULL for a mapping of virtual memory. */
    uint8_t *host; /* A host pointer to it, if the host can access it without flushing. Otherwise NULL. */
    ptx2spv_memory_kind kind;
    ptx2spv_physical *physical; /* What a PTX2SPV_MEMORY_VIRTUAL maps. */
    bool is_borrowed;           /* It came from ptx2spv_share(). */
} allocation;

/* A range of at least one byte, inside one piece of one allocation. */
typedef struct device_range {
    ptx2spv_address address;
    uint64_t size;
    void *backing;
} device_range;

/* A device's allocations and reservations. */
typedef struct memory_index {
    tree by_address;
    tree by_pointer; /* The user's pinned and mapped allocations. */
    tree reservations;
    struct memory_record *unused;
    uint64_t device_bytes;       /* Of allocations and physical memory, apart from what the host can reach. */
    ptx2spv_physical *physicals; /* A list of all that exist. */
} memory_index;

/* The part of a back end that decides about addresses. */
typedef struct address_backend {
    /* Optional. Sets the properties that only running a shader can show: the largest allocation and the granule of
     * virtual memory. Later calls do nothing. */
    void (*probe)(ptx2spv_device *device);
    /* These two are called only while the device has no allocations. `separate` is NULL if no two devices ever have
     * the same address. `unify` fails with PTX2SPV_ERROR_MISSING_FEATURE, and changes nothing, if it cannot. */
    void (*separate)(ptx2spv_device *device, unsigned number);
    void (*unify)(ptx2spv_device *device);
    /* Reaches one whole pinned allocation of another unified device at the same address, until the back end's `free`.
     */
    allocation (*share_host)(ptx2spv_device *device, void *host, uint64_t size);

    /* Virtual memory. These are called only if the device has PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES, and with checked
     * arguments. The range of a `map` may be one that another unified device reserved. The three that undo something
     * cannot fail, and `unmap` and `destroy` are given only what no queued work uses. */
    ptx2spv_address (*reserve)(ptx2spv_device *device, uint64_t size, uint64_t alignment, ptx2spv_address hint);
    void (*unreserve)(ptx2spv_device *device, ptx2spv_address address, uint64_t size);
    void *(*create)(ptx2spv_device *device, uint64_t size);
    void (*destroy)(ptx2spv_device *device, void *physical, uint64_t size);
    void (*map)(ptx2spv_device *device, ptx2spv_address address, uint64_t size, void *physical);
    void (*unmap)(ptx2spv_device *device, ptx2spv_address address, uint64_t size);
} address_backend;

/* memory_index.c. A pointer to an allocation is valid until that is removed. */

/* Makes sure that the next index_add() cannot fail. */
void index_make_room(ptx2spv_device *device);

/* A PTX2SPV_MEMORY_RESERVED goes among the reservations, which mappings overlap. */
void index_add(ptx2spv_device *device, allocation added);
void index_remove(ptx2spv_device *device, const allocation *listed);

/* Each returns one that overlaps the `size` bytes at that place, or NULL. */
const allocation *index_find_address(const ptx2spv_device *device, ptx2spv_address address, uint64_t size);
const allocation *index_find_pointer(const ptx2spv_device *device, const void *host, uint64_t size);
const allocation *index_find_reservation(const ptx2spv_device *device, ptx2spv_address address, uint64_t size);

/* memory.c. Only device_free() needs the device to be idle. It accepts 0, and cannot fail. */

/* Fails for lack of memory if `size` is above `limit`. */
void device_check_size(const ptx2spv_device *device, uint64_t size, uint64_t limit);

ptx2spv_address device_allocate(ptx2spv_device *device, uint64_t size);

/* On a unified device, only the second is sure to have its pointer as its address. */
allocation device_allocate_host(ptx2spv_device *device, uint64_t size);
allocation device_allocate_pinned(ptx2spv_device *device, uint64_t size);
void device_free(ptx2spv_device *device, ptx2spv_address address);

/* Frees every allocation, physical memory and reservation of an idle device. */
void device_free_all(ptx2spv_device *device);

/* Adds a new allocation to the device's index. If that fails, it has the back end free the allocation. */
void device_add_allocation(ptx2spv_device *device, allocation added, ptx2spv_memory_kind kind);

/* Fails unless the bytes lie in one allocation, or in adjacent mappings of virtual memory. */
void device_check_range(const ptx2spv_device *device, ptx2spv_address address, uint64_t size);

/* As much of a checked range as lies in its first piece. An allocation of up to 64 MiB is always one piece. */
device_range device_first_piece(const ptx2spv_device *device, ptx2spv_address address, uint64_t size);

/* addresses.c */

/* Fails if the device's kernels must be translated for it alone. `action` is what the user was trying to do. */
void device_need_own_addresses(const ptx2spv_device *device, const char *action);

/* virtual_memory.c. These cannot fail, and need the device to be idle. */

void virtual_remove_mapping(ptx2spv_device *device, const allocation *mapping);
void virtual_close(ptx2spv_device *device);

/* For a back end whose reserved addresses are the host's. The first fails if the system refuses. */
ptx2spv_address virtual_reserve_on_host(ptx2spv_device *device, uint64_t size, uint64_t alignment,
                                        ptx2spv_address hint);
void virtual_unreserve_on_host(ptx2spv_device *device, ptx2spv_address address, uint64_t size);

#endif
