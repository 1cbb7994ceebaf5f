/* Puts a module's variables on the device. The .managed ones may lie apart from the rest, in memory that the host and
 * the modules of other devices share. */
#include "ptx/program.h"
#include "runtime/device.h"
#include "support/bits.h"

#include <string.h>

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_module *module;
    const char *name;
    ptx2spv_address address;
    size_t size;
    bool initializes;
} call;

static const reflected_variables *variable_layout(ptx2spv_module *module)
{
    static const reflected_variables none;
    if (!module->variables && module->program)
        module->variables = program_variables(module->memory, module->program);
    return module->variables ? module->variables : &none;
}

static ptx2spv_address address_at(const ptx2spv_module *module, ptx2spv_address base, uint64_t offset, bool is_managed)
{
    return (is_managed && module->managed_base ? module->managed_base : base) + offset;
}

static void initialize_variable(ptx2spv_module *module, const reflected_variable *variable, ptx2spv_address base,
                                bool is_for_host)
{
    ptx2spv_device *device = module->device;
    uint64_t size = variable->initial_size;
    array_for_each (&variable->relocations, relocation)
        size = max_u64(size, relocation->offset + relocation->size);
    uint8_t *bytes = arena_new_array(device_scratch(device), uint8_t, size);
    if (variable->initial_size)
        memcpy(bytes, variable->initial, variable->initial_size);
    array_for_each (&variable->relocations, relocation) {
        uint64_t value = address_at(module, base, relocation->target, relocation->is_to_managed) >> relocation->shift;
        memcpy(bytes + relocation->offset, &value, relocation->size);
    }
    ptx2spv_address address = address_at(module, base, variable->offset, variable->is_managed);
    if (!is_for_host)
        device_write(device, address, bytes, size);
    else if (size)
        memcpy((void *)(uintptr_t)address, bytes, size);
}

/* In host memory they are initialized at once, and not through the queue. The host may read a managed variable without
 * waiting. And a module that has only its sync_words must leave the queue of an adopted device alone. */
static bool are_variables_in_host_memory(const ptx2spv_device *device, const reflected_variables *layout)
{
    if (!layout->list.count)
        return device->is_adopted;
    return layout->has_managed && device->properties[PTX2SPV_PROPERTY_UNIFIED_ADDRESSES];
}

ptx2spv_address module_variables(ptx2spv_module *module)
{
    if (module->variables_address)
        return module->variables_address;
    const reflected_variables *layout = variable_layout(module);
    uint64_t alignment = max_u64(layout->alignment, ALLOCATION_ALIGNMENT);
    bool is_for_host = !module->managed_base && are_variables_in_host_memory(module->device, layout);
    if (!module->variables_allocation && is_for_host) {
        allocation place = device_allocate_pinned(module->device, layout->size + alignment);
        memset(place.host, 0, layout->size + alignment);
        module->variables_allocation = place.address;
    } else if (!module->variables_allocation) {
        module->variables_allocation = device_allocate(module->device, layout->size + alignment);
    }
    ptx2spv_address base = align_up(module->variables_allocation, alignment);
    if (!is_for_host)
        device_fill(module->device, base, 0, layout->size);
    array_for_each (&layout->list, variable) {
        if (!variable->is_managed || !module->managed_base)
            initialize_variable(module, variable, base, is_for_host);
    }
    uint64_t shift = module->managed_base - base;
    if (module->managed_base)
        device_write(module->device, base + layout->shift_offset, &shift, sizeof shift);
    return module->variables_address = base;
}

void module_place_variables(void *data)
{
    ptx2spv_module *module = data;
    if (!variable_layout(module)->list.count)
        return;
    module_variables(module);
    stream_drain(&module->device->all_streams);
}

static void find_variable(void *data)
{
    call *job = data;
    const reflected_variables *layout = variable_layout(job->module);
    array_for_each (&layout->list, variable) {
        if (strcmp(variable->name, job->name) == 0) {
            job->address =
                address_at(job->module, module_variables(job->module), variable->offset, variable->is_managed);
            job->size = variable->size;
            return;
        }
    }
    device_fail(job->module->device, PTX2SPV_ERROR_INPUT, "the module has no variable '%s'", job->name);
}

ptx2spv_status ptx2spv_module_find_variable(ptx2spv_module *module, const char *name, ptx2spv_address *address,
                                            size_t *size)
{
    call job = {.module = module, .name = name};
    ptx2spv_status status = device_call(module->device, find_variable, &job);
    *address = job.address;
    if (size)
        *size = job.size;
    return status;
}

/* The part of the buffer of variables that holds all the managed ones. Its size includes room to align it. */
static device_range managed_extent(ptx2spv_module *module)
{
    if (!module->program || !module->program->parsed->has_managed)
        return (device_range){0};
    const reflected_variables *layout = variable_layout(module);
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    array_for_each (&layout->list, variable) {
        if (variable->is_managed) {
            start = min_u64(start, variable->offset - variable->offset % layout->alignment);
            end = max_u64(end, variable->offset + variable->size);
        }
    }
    return start == UINT64_MAX ? (device_range){0} : (device_range){start, end - start + layout->alignment};
}

static void measure_managed(void *data)
{
    call *job = data;
    job->size = managed_extent(job->module).size;
}

ptx2spv_status ptx2spv_module_managed_size(ptx2spv_module *module, size_t *size)
{
    call job = {module};
    ptx2spv_status status = device_call(module->device, measure_managed, &job);
    *size = job.size;
    return status;
}

static void place_managed(void *data)
{
    const call *job = data;
    ptx2spv_module *module = job->module;
    device_range extent = managed_extent(module);
    const allocation *pinned = index_find_address(module->device, job->address, 1);
    if (!extent.size || module->variables_allocation)
        device_fail(module->device, PTX2SPV_ERROR_USAGE,
                    "the module has no managed variables, or has placed them already");
    if (!pinned || pinned->address != (uintptr_t)pinned->host)
        device_fail(module->device, PTX2SPV_ERROR_USAGE, "managed variables need pinned memory of a unified device");
    device_check_range(module->device, job->address, extent.size);
    const reflected_variables *layout = variable_layout(module);
    module->managed_base = align_up(job->address, layout->alignment) - extent.address;
    ptx2spv_address base = module_variables(module);
    if (!job->initializes)
        return;
    memset((void *)(uintptr_t)job->address, 0, extent.size);
    array_for_each (&layout->list, variable) {
        if (variable->is_managed)
            initialize_variable(module, variable, base, true);
    }
}

ptx2spv_status ptx2spv_module_place_managed(ptx2spv_module *module, void *pinned, int initializes)
{
    return device_call(module->device, place_managed,
                       &(call){module, .address = (uintptr_t)pinned, .initializes = initializes});
}
