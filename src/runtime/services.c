/* The host's side of services.h. Each kernel has its own kernel_services, so a failure names the kernel even when many
 * were queued; the log and the heap belong to the device. */
#include "runtime/services.h"

#include "runtime/device.h"
#include "runtime/printf.h"
#include "support/bits.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

enum {
    OUTPUT_PIECE_BYTES = 64 * 1024
};

static void empty_log(ptx2spv_device *device, ptx2spv_address address)
{
    printf_log header = {.capacity = device->services[SERVICE_PRINTF].capacity & ~UINT32_C(3)};
    device_write(device, address, &header, sizeof header);
}

static ptx2spv_address create_log(ptx2spv_device *device, uint32_t capacity)
{
    ptx2spv_address address = device_allocate(device, sizeof(printf_log) + capacity + sizeof(uint32_t));
    empty_log(device, address);
    return address;
}

static ptx2spv_address create_heap(ptx2spv_device *device, uint32_t capacity)
{
    uint64_t bytes = align_up(capacity, HEAP_UNIT_BYTES * HEAP_UNITS_PER_WORD);
    heap_control control = {.unit_count = (uint32_t)(bytes / HEAP_UNIT_BYTES)};
    uint64_t control_bytes = align_up(sizeof control + control.unit_count / 8, ALLOCATION_ALIGNMENT);
    ptx2spv_address address = device_allocate(device, control_bytes + bytes);
    control.first_unit = address + control_bytes;
    device_fill(device, address, 0, control_bytes);
    device_write(device, address, &control, sizeof control);
    return address;
}

static ptx2spv_address service_address(ptx2spv_device *device, const executable *prepared, service which)
{
    service_buffer *buffer = &device->services[which];
    if (!buffer->address && prepared->services >> which & 1)
        buffer->address = (which == SERVICE_HEAP ? create_heap : create_log)(device, buffer->capacity);
    return buffer->address;
}

ptx2spv_address services_open(ptx2spv_kernel *kernel, const executable *prepared)
{
    if (kernel->unchecked)
        return kernel->services;
    ptx2spv_device *device = kernel->module->device;
    kernel_services fresh = {.log = service_address(device, prepared, SERVICE_PRINTF),
                             .heap = service_address(device, prepared, SERVICE_HEAP)};
    if (!kernel->services)
        kernel->services = device_allocate(device, sizeof fresh);
    device_write(device, kernel->services, &fresh, sizeof fresh);
    array_push(device->memory, &device->unchecked, kernel);
    kernel->unchecked = prepared;
    return kernel->services;
}

static void send_output(const ptx2spv_context *context, text *out)
{
    if (out->bytes.count && context->handler)
        context->handler(context->handler_user, PTX2SPV_MESSAGE_KERNEL_OUTPUT, text_string(out), out->bytes.count);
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
    const service_buffer *log = &device->services[SERVICE_PRINTF];
    printf_log header;
    device_read(device, &header, log->address, sizeof header);
    if (!header.used && !header.dropped)
        return;
    uint32_t size = (uint32_t)min_u64(header.used, log->capacity);
    uint8_t *records = arena_new_array(device_scratch(device), uint8_t, size);
    device_read(device, records, log->address + sizeof header, size);
    empty_log(device, log->address);
    print_records(device, records, size);
    if (header.dropped)
        context_message(device->context, PTX2SPV_MESSAGE_WARNING, NO_LOCATION,
                        "the output of %" PRIu32 " printf calls was lost: the buffer has %" PRIu32 " bytes, and one "
                        "call may take %d; enlarge it with --printf-buffer or ptx2spv_device_set_limit()",
                        header.dropped, log->capacity, PRINTF_MAX_RECORD_BYTES);
}

/* The kernel's text must end, and must not drive a terminal. */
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
    case IR_TRAP_INSTRUCTION:
        return "executed a trap";
    case IR_TRAP_STACK_OVERFLOW:
        return "overflowed its stack (enlarge it with --stack or PTX2SPV_OPTION_STACK_BYTES)";
    case IR_TRAP_BAD_CALL:
        return "called an address that is no function of that type";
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
    context_error(device->context, PTX2SPV_ERROR_KERNEL, place, "kernel '%s' %s%s", kernel->signature->name,
                  failure_cause(report->failure), text_string(&line));
}

static void check_kernel(const ptx2spv_kernel *kernel)
{
    ptx2spv_device *device = kernel->module->device;
    kernel_services report;
    device_read(device, &report, kernel->services, sizeof report);
    if (!report.failure)
        return;
    if (report.failure == SERVICES_FAILED_ASSERTION)
        report_assertion(kernel, &report);
    else
        report_trap(kernel, &report);
    device_defer_failure(device, device->context->error);
}

void services_collect(ptx2spv_device *device)
{
    bool may_have_printed = false;
    array_for_each (&device->unchecked, kernel) {
        check_kernel(*kernel);
        may_have_printed |= (*kernel)->unchecked->services >> SERVICE_PRINTF & 1;
    }
    while (device->unchecked.count)
        array_pop(&device->unchecked)->unchecked = NULL;
    if (may_have_printed)
        collect_log(device);
}
