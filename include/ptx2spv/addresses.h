/* One address space for the host and several devices, virtual memory, and copies between devices. */
#ifndef PTX2SPV_ADDRESSES_H
#define PTX2SPV_ADDRESSES_H

#include <ptx2spv/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the device PTX2SPV_PROPERTY_UNIFIED_ADDRESSES: the address of pinned memory is then its pointer, and no address
 * of its memory is the host's for anything else. Call it before the device has any memory or
 * modules. If the device cannot do this, the result is PTX2SPV_ERROR_MISSING_FEATURE with the cause, and the device
 * works as before.
 *
 * On a GPU under Vulkan, kernels are then translated to add a constant to their pointers. So the device no longer loads
 * stored SPIR-V, and cannot be the target of ptx2spv_options_set_device(). */
PTX2SPV_API ptx2spv_status ptx2spv_device_unify_addresses(ptx2spv_device *device);

/* Trying that may lose the device on a faulty driver, which gives PTX2SPV_ERROR_DEVICE. Then open it again, and call
 * this first. It does for one device what PTX2SPV_PLAIN_ADDRESSES=1 does for all. */
PTX2SPV_API ptx2spv_status ptx2spv_device_keep_addresses(ptx2spv_device *device);

/* Tells a device that it is one of several, before its addresses are unified. Two may hand out the same addresses
 * unless each is given a different number, from 0 to 31. Any but 0 has the cost of ptx2spv_device_unify_addresses().
 * Some drivers can unify only a device that was not told this, and give only that one coherent pinned memory. */
PTX2SPV_API ptx2spv_status ptx2spv_device_separate_addresses(ptx2spv_device *device, unsigned number);

/* Lets `device` use a range of `owner` at the same address. Both must be separated and unified, and of one back end.
 * The address is one that ptx2spv_allocate_host() or ptx2spv_reserve() gave. Undo it with ptx2spv_free() or
 * ptx2spv_unreserve() on `device`, before the owner gives the range up. */
PTX2SPV_API ptx2spv_status ptx2spv_share(ptx2spv_device *device, ptx2spv_device *owner, ptx2spv_address address);

/* A module's .managed variables can lie apart from its others, which then stay in the device's own memory. The modules
 * of one program on several unified devices can so have one copy. The first call gives the size that they need, which
 * is 0 if there are none, and for stored SPIR-V. The second puts them in pinned memory that outlasts the module, before
 * any variable or kernel is used. Only the first module to be given that memory `initializes` it. */
PTX2SPV_API ptx2spv_status ptx2spv_module_managed_size(ptx2spv_module *module, size_t *size);
PTX2SPV_API ptx2spv_status ptx2spv_module_place_managed(ptx2spv_module *module, void *pinned, int initializes);

/* Copies between the own streams of two devices, through the host. It returns when the bytes have arrived. */
PTX2SPV_API ptx2spv_status ptx2spv_copy_between_devices(ptx2spv_device *to_device, ptx2spv_address to,
                                                        ptx2spv_device *from_device, ptx2spv_address from, size_t size);

/* Virtual memory, for a device that has PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES. Addresses and memory are obtained
 * separately, and then mapped together, so that an array can grow without moving. Every size and address here is a
 * multiple of the granule. Kernels, copies and fills may cross from one mapping into the next. */

/* `alignment` is 0 or a power of two. `hint` is 0, or the address to use if it is free and the device can reach it. */
PTX2SPV_API ptx2spv_status ptx2spv_reserve(ptx2spv_device *device, size_t size, size_t alignment, ptx2spv_address hint,
                                           ptx2spv_address *address);

/* Nothing may be mapped in the range. */
PTX2SPV_API ptx2spv_status ptx2spv_unreserve(ptx2spv_device *device, ptx2spv_address address);

/* Device memory that has no address of its own. Its contents are undefined at first, and last from mapping to
 * mapping. */
typedef struct ptx2spv_physical ptx2spv_physical;

PTX2SPV_API ptx2spv_status ptx2spv_physical_create(ptx2spv_device *device, size_t size, ptx2spv_physical **physical);

/* The memory lasts until its last mapping is gone too. Accepts NULL. */
PTX2SPV_API void ptx2spv_physical_destroy(ptx2spv_physical *physical);

/* Maps the first `size` bytes at reserved addresses that have no mapping yet. One memory may have several mappings. */
PTX2SPV_API ptx2spv_status ptx2spv_map(ptx2spv_physical *physical, ptx2spv_address address, size_t size);

/* Waits until the device is idle, and removes the mappings that make up exactly this range. */
PTX2SPV_API ptx2spv_status ptx2spv_unmap(ptx2spv_device *device, ptx2spv_address address, size_t size);

#ifdef __cplusplus
}
#endif

#endif
