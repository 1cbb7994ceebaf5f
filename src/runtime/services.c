/* The host's side of abi/services.h. Each kernel has its own kernel_services, so a failure names the right kernel even
 * when many were queued. The printf buffer and the heap belong to the device. Everything except the heap lies in host
 * memory, so that a wait can read it without queueing a copy. */
#include "abi/services.h"

#include "runtime/device.h"
#include "runtime/printf.h"
#include "support/bits.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

enum {
    OUTPUT_PIECE_BYTES = 64 * 1024
};

static void place_on_host(ptx2spv_device *device, service_buffer *buffer, uint64_t size)
{
    allocation place = device_allocate_host(device, size);
    buffer->address = place.address;
    buffer->host = place.host;
}

static void empty_log(service_buffer *log)
{
    *(printf_log *)log->host = (printf_log){.capacity = log->capacity & ~UINT32_C(3)};
}

static void create_log(ptx2spv_device *device, service_buffer *log)
{
    place_on_host(device, log, sizeof(printf_log) + log->capacity + sizeof(uint32_t));
    empty_log(log);
}

static void create_heap(ptx2spv_device *device, service_buffer *heap)
{
    uint64_t bytes = align_up(heap->capacity, HEAP_GRANULE_BYTES * HEAP_GRANULES_PER_WORD);
    heap_control control = {.granule_count = (uint32_t)(bytes / HEAP_GRANULE_BYTES)};
    uint64_t control_bytes = align_up(sizeof control + control.granule_count / 8, ALLOCATION_ALIGNMENT);
    if (device->is_adopted) {
        place_on_host(device, heap, control_bytes + bytes);
        control.first_granule = heap->address + control_bytes;
        memcpy(memset(heap->host, 0, control_bytes), &control, sizeof control);
        return;
    }
    ptx2spv_address address = device_allocate(device, control_bytes + bytes);
    control.first_granule = address + control_bytes;
    device_fill(device, address, 0, control_bytes);
    device_write(device, address, &control, sizeof control);
    heap->address = address;
}

static ptx2spv_address service_address(ptx2spv_device *device, const kernel_variant *prepared, service which)
{
    service_buffer *buffer = &device->services[which];
    if (!buffer->address && prepared->reflection.services >> which & 1)
        (which == SERVICE_HEAP ? create_heap : create_log)(device, buffer);
    return buffer->address;
}

static kernel_services *report_of(const ptx2spv_kernel *kernel)
{
    return (kernel_services *)kernel->services.host;
}

ptx2spv_address services_open(ptx2spv_kernel *kernel, const kernel_variant *prepared)
{
    if (kernel->unchecked)
        return kernel->services.address;
    ptx2spv_device *device = kernel->module->device;
    ptx2spv_address log = service_address(device, prepared, SERVICE_PRINTF);
    ptx2spv_address heap = service_address(device, prepared, SERVICE_HEAP);
    if (!kernel->services.address)
        place_on_host(device, &kernel->services, sizeof(kernel_services));
    *report_of(kernel) = (kernel_services){.log = log, .heap = heap};
    array_push(device->memory, &device->unchecked, kernel);
    kernel->unchecked = prepared;
    return kernel->services.address;
}

static void send_output(ptx2spv_context *context, text *out)
{
    if (out->bytes.count)
        context_send(context, PTX2SPV_MESSAGE_KERNEL_OUTPUT, text_string(out), out->bytes.count);
    out->bytes.count = 0;
}

static void print_records(ptx2spv_device *device, const uint8_t *records, uint32_t size)
{
    text out = {.memory = device_scratch(device)};
    for (uint32_t at = 0, record_size; size - at >= sizeof record_size; at += record_size) {
        memcpy(&record_size, records + at, sizeof record_size);
        if (record_size < sizeof record_size || record_size > size - at)
            break;
        printf_format_record(records + at + sizeof record_size, record_size - sizeof record_size, &out);
        if (out.bytes.count >= OUTPUT_PIECE_BYTES)
            send_output(device->context, &out);
    }
    send_output(device->context, &out);
}

static void collect_log(ptx2spv_device *device)
{
    service_buffer *log = &device->services[SERVICE_PRINTF];
    printf_log header = *(const printf_log *)log->host;
    uint32_t size = (uint32_t)min_u64(header.used, log->capacity);
    const uint8_t *records = arena_copy(device_scratch(device), log->host + sizeof header, size);
    empty_log(log);
    print_records(device, records, size);
    if (header.dropped)
        context_message(device->context, PTX2SPV_MESSAGE_WARNING, NO_LOCATION,
                        "the output of %" PRIu32 " printf calls was lost: the buffer has %" PRIu32 " bytes, and one "
                        "call may take %d; enlarge it with --printf-buffer or ptx2spv_device_set_limit()",
                        header.dropped, log->capacity, PRINTF_MAX_RECORD_BYTES);
}

/* Text from a kernel is not trusted. This terminates it, and replaces control characters so that it is safe to
 * print. */
static void tidy(char *string, size_t capacity)
{
    string[capacity - 1] = '\0';
    for (char *at = string; *at; at++) {
        if ((unsigned char)*at < ' ')
            *at = ' ';
    }
}

static void report_assertion(const ptx2spv_kernel *kernel, kernel_services *report)
{
    for (unsigned which = 0; which < ASSERTION_TEXT_COUNT; which++)
        tidy(report->assertion[which], sizeof report->assertion[which]);
    context_error(kernel->module->device->context, PTX2SPV_ERROR_KERNEL, NO_LOCATION,
                  "kernel '%s' failed the assertion `%s` at %s:%u in %s, in block %u,%u,%u, thread %u,%u,%u",
                  kernel->signature->name, report->assertion[ASSERTION_EXPRESSION], report->assertion[ASSERTION_FILE],
                  report->line, report->assertion[ASSERTION_FUNCTION], report->block[0], report->block[1],
                  report->block[2], report->thread[0], report->thread[1], report->thread[2]);
}

static const char *failure_cause(uint32_t failure)
{
    switch (failure) {
    case TRAP_INSTRUCTION:
        return "executed a trap";
    case TRAP_STACK_OVERFLOW:
        return "overflowed its stack (enlarge it with --stack or PTX2SPV_OPTION_STACK_BYTES)";
    case TRAP_BAD_CALL:
        return "called an address that is no function of that type";
    case TRAP_OUTSIDE_SURFACE:
        return "reached outside a surface";
    case TRAP_PART_OF_TEXEL:
        return "wrote part of a texel, which a Vulkan image allows only where texels have 4 bytes (create the image "
               "with "
               "PTX2SPV_IMAGE_IN_MEMORY, or set PTX2SPV_HIDE_FEATURES=runtimeDescriptorArray)";
    case SERVICES_BAD_FREE:
        return "freed a pointer that did not come from malloc, or is free already";
    default:
        return "failed";
    }
}

static void report_trap(const ptx2spv_kernel *kernel, const kernel_services *report)
{
    source_location place = NO_LOCATION;
    array_for_each (&kernel->unchecked->traps, trap) {
        if (trap->line == report->line && !place.line)
            place = *trap;
    }
    ptx2spv_device *device = kernel->module->device;
    text line = {.memory = device_scratch(device)};
    if (report->line && !place.line)
        text_printf(&line, " at line %" PRIu32 " of the PTX", report->line);
    if (report->failure == TRAP_INSTRUCTION && variant_passes(kernel->unchecked, HIDDEN_GRID_WORKSPACE) &&
        !kernel->was_cooperative)
        text_printf(&line, " (it can synchronise its grid only in a cooperative launch, which this was not)");
    context_error(device->context, PTX2SPV_ERROR_KERNEL, place, "kernel '%s' %s%s", kernel->signature->name,
                  failure_cause(report->failure), text_string(&line));
}

ptx2spv_failure services_failure_kind(uint32_t failure)
{
    if (failure == SERVICES_FAILED_ASSERTION)
        return PTX2SPV_FAILURE_ASSERTION;
    return failure == TRAP_STACK_OVERFLOW ? PTX2SPV_FAILURE_STACK_OVERFLOW : PTX2SPV_FAILURE_TRAP;
}

static void check_kernel(const ptx2spv_kernel *kernel)
{
    if (!report_of(kernel)->failure)
        return;
    ptx2spv_device *device = kernel->module->device;
    kernel_services report = *report_of(kernel);
    if (report.failure == SERVICES_FAILED_ASSERTION)
        report_assertion(kernel, &report);
    else
        report_trap(kernel, &report);
    device_defer_failure(device, services_failure_kind(report.failure), ptx2spv_context_error(device->context));
    *report_of(kernel) = (kernel_services){.log = report.log, .heap = report.heap};
}

bool services_have_output(const ptx2spv_device *device)
{
    const volatile printf_log *log = (const printf_log *)device->services[SERVICE_PRINTF].host;
    return log && (log->used || log->dropped);
}

const volatile uint32_t *services_failure_word(const ptx2spv_kernel *kernel)
{
    return &report_of(kernel)->failure;
}

bool services_have_failure(const ptx2spv_device *device)
{
    array_for_each (&device->unchecked, kernel) {
        if (*services_failure_word(*kernel))
            return true;
    }
    return false;
}

/* Removes kernels from the device's `unchecked`: those of `module`, or if that is NULL, all except the ones that were
 * recorded into an application's command buffer, which may run again at any time. */
static void shorten_list(ptx2spv_device *device, const ptx2spv_module *module)
{
    uint32_t kept = 0;
    array_for_each (&device->unchecked, kernel) {
        if (module ? (*kernel)->module != module : (*kernel)->is_recorded)
            device->unchecked.items[kept++] = *kernel;
        else
            (*kernel)->unchecked = NULL;
    }
    device->unchecked.count = kept;
}

void services_forget(const ptx2spv_module *module)
{
    shorten_list(module->device, module);
}

void services_collect_failures(ptx2spv_device *device)
{
    array_for_each (&device->unchecked, kernel)
        check_kernel(*kernel);
}

void services_collect_output(ptx2spv_device *device)
{
    if (services_have_output(device))
        collect_log(device);
}

void services_collect(ptx2spv_device *device)
{
    services_collect_failures(device);
    shorten_list(device, NULL);
    services_collect_output(device);
}
