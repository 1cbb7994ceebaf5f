#include "play.h"

#include "images.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    CANARY_BYTES = 64,
    CANARY_VALUE = 0xa5
};

void player_require(player *self, ptx2spv_status status)
{
    check_outcome(self->memory, &(expected_error){0}, status, self->device->calls->error(self->device));
}

void player_load(player *self)
{
    self->outputs.memory = self->memory;
    player_require(self, self->device->calls->load(self->device, self->memory, &self->what, &self->code));
}

static size_t size_with_canary(const player *self, const buffer *block)
{
    return block->initial.bytes.count + (self->device->checks_bounds || block->image ? 0 : CANARY_BYTES);
}

void player_create_buffers(player *self)
{
    executor *device = self->device;
    const buffer_array *buffers = &self->what.test->scope.buffers;
    self->has_buffers = true;
    array_for_each (buffers, entry) {
        player_require(self, (*entry)->image
                                 ? create_test_image(library_device(device), *entry)
                                 : device->calls->allocate(device, size_with_canary(self, *entry), &(*entry)->address));
    }
    array_for_each (buffers, entry) {
        buffer *block = *entry;
        size_t size = size_with_canary(self, block);
        block->mirror = memset(arena_allocate(self->memory, size, 1), CANARY_VALUE, size);
        if (block->initial.bytes.count)
            memcpy(block->mirror, block->initial.bytes.items, block->initial.bytes.count);
        values_store_pointers(&block->initial, DEVICE_ADDRESSES, block->mirror);
        if (!block->image)
            player_require(self, device->calls->write(device, block->address, block->mirror, size));
    }
}

void player_release_buffers(player *self)
{
    if (!self->has_buffers)
        return;
    self->has_buffers = false;
    array_for_each (&self->what.test->scope.buffers, entry) {
        if ((*entry)->image)
            destroy_test_image(library_device(self->device), *entry);
        else if ((*entry)->address)
            self->device->calls->release(self->device, (*entry)->address);
        (*entry)->address = 0;
    }
}

void player_stop(player *self)
{
    player_release_buffers(self);
    if (self->code)
        self->device->calls->unload(self->device, self->code);
    if (self->reference_library)
        dlclose(self->reference_library);
    self->code = NULL;
    self->reference_library = NULL;
}

ptx2spv_argument *player_arguments(player *self, const test_run *run)
{
    ptx2spv_argument *arguments = arena_new_array(self->memory, ptx2spv_argument, run->arguments.count);
    for (uint32_t i = 0; i < run->arguments.count; i++) {
        const value_list *values = &run->arguments.items[i];
        arguments[i] = (ptx2spv_argument){values_resolve(self->memory, values, DEVICE_ADDRESSES), values->bytes.count};
    }
    return arguments;
}

static ptx2spv_status execute_run(player *self, const test_run *run)
{
    executor *device = self->device;
    array_for_each (&run->assignments, set) {
        ptx2spv_address address;
        TRY(device->calls->find_variable(device, self->code, run, set->variable, &address));
        const uint8_t *bytes = values_resolve(self->memory, &set->values, DEVICE_ADDRESSES);
        TRY(device->calls->write(device, address, bytes, set->values.bytes.count));
    }
    TRY(device->calls->launch(device, self->code, run, player_arguments(self, run)));
    return device->calls->wait(device);
}

static void *find_host_symbol(player *self, const test_run *run, const char *name)
{
    const char *compiled = self->what.test->compiled;
    if (!compiled)
        fail_at(self->memory, run->location, "only a .cu file has a reference");
    if (!self->reference_library)
        self->reference_library = dlopen(format_string(self->memory, "%s/reference.so", compiled), RTLD_NOW);
    void *symbol = self->reference_library ? dlsym(self->reference_library, name) : NULL;
    if (!symbol)
        fail_at(self->memory, run->location, "%s", dlerror());
    return symbol;
}

static void point_mirrors_at(const player *self, address_kind kind)
{
    array_for_each (&self->what.test->scope.buffers, entry)
        values_store_pointers(&(*entry)->initial, kind, (*entry)->mirror);
}

/* Leaves in the mirrors what the run should leave on the device. */
static void run_reference(player *self, const test_run *run)
{
    array_for_each (&run->assignments, set) {
        const uint8_t *bytes = values_resolve(self->memory, &set->values, HOST_ADDRESSES);
        memcpy(find_host_symbol(self, run, set->variable), bytes, set->values.bytes.count);
    }
    const char *name = format_string(self->memory, "reference_%s", run->kernel ? run->kernel : self->what.test->name);
    bool (*reference)(const ptx2spv_shape *shape, const ptx2spv_argument *arguments, size_t count);
    void *symbol = find_host_symbol(self, run, name);
    memcpy(&reference, &symbol, sizeof reference);
    ptx2spv_argument *arguments = player_arguments(self, run);
    for (uint32_t i = 0; i < run->arguments.count; i++)
        arguments[i].bytes = values_resolve(self->memory, &run->arguments.items[i], HOST_ADDRESSES);
    point_mirrors_at(self, HOST_ADDRESSES);
    if (!reference(&run->shape, arguments, run->arguments.count))
        fail_at(self->memory, run->location, "the arguments do not fit the reference's parameters");
    point_mirrors_at(self, DEVICE_ADDRESSES);
}

static bool is_output(const test_run *run, const buffer *block)
{
    array_for_each (&run->outputs, output) {
        if (*output == block)
            return true;
    }
    return false;
}

static void compare_with_reference(player *self, const test_run *run, const buffer *block, const uint8_t *found)
{
    array_for_each (&block->initial.spans, declared) {
        value_span span = *declared;
        span.match = MATCH_CLOSE_OR_NAN;
        span.within = run->reference_within;
        values_compare(self->memory, &span, block->mirror, found, "against the reference");
    }
}

static const uint8_t *read_back(player *self, const buffer *block)
{
    uint8_t *found = arena_allocate(self->memory, size_with_canary(self, block), 1);
    player_require(self, block->image ? read_test_image(library_device(self->device), block, found)
                                      : self->device->calls->read(self->device, found, block->address,
                                                                  size_with_canary(self, block)));
    return found;
}

/* Checks the buffer against what its mirror says of the result, and then brings the mirror up to date. */
static void check_buffer(player *self, const test_run *run, buffer *block)
{
    size_t size = block->initial.bytes.count;
    const uint8_t *found = read_back(self, block);
    source_location place = block->initial.spans.count ? block->initial.spans.items[0].location : run->location;
    if (memcmp(found + size, block->mirror + size, size_with_canary(self, block) - size) != 0)
        fail_at(self->memory, place, "the run of line %u wrote past the end of this buffer", run->location.line);
    if (!is_output(run, block) && !block->name && memcmp(found, block->mirror, size) != 0)
        fail_at(self->memory, place, "the run of line %u changed this buffer", run->location.line);
    if (is_output(run, block) && run->expects_reference)
        compare_with_reference(self, run, block, found);
    memcpy(block->mirror, found, size);
}

static void check_outputs(player *self, const test_run *run)
{
    size_t start = self->outputs.bytes.count;
    array_for_each (&run->outputs, output)
        text_append(&self->outputs, (const char *)read_back(self, *output), (*output)->initial.bytes.count);
    array_for_each (&self->what.test->scope.buffers, entry)
        check_buffer(self, run, *entry);
    const uint8_t *expected = values_resolve(self->memory, &run->expected, DEVICE_ADDRESSES);
    array_for_each (&run->expected.spans, span)
        values_compare(self->memory, span, expected, (const uint8_t *)self->outputs.bytes.items + start, "output");
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The text with its last line ended, and its lines sorted if their order does not matter. */
static const char *normal_lines(arena *memory, const text *printed, bool sort)
{
    ARRAY(char *) lines = {0};
    for (const char *next = text_string(printed); *next;) {
        size_t length = strcspn(next, "\n");
        array_push(memory, &lines, arena_string(memory, next, length));
        next += length + (next[length] != '\0');
    }
    if (sort && lines.count)
        qsort(lines.items, lines.count, sizeof *lines.items, compare_strings);
    text joined = {.memory = memory};
    array_for_each (&lines, line)
        text_printf(&joined, "%s\n", *line);
    return text_string(&joined);
}

static void check_printed(player *self, const test_run *run)
{
    const char *expected = normal_lines(self->memory, &run->printed, run->printed_in_any_order);
    const char *found = normal_lines(self->memory, &self->device->printed, run->printed_in_any_order);
    if (strcmp(expected, found) != 0)
        fail_at(self->memory, run->location, "expected the run to print\n%sbut it printed\n%s", expected, found);
}

void play_run(player *self, const test_run *run)
{
    executor *device = self->device;
    device->printed = (text){.memory = self->memory};
    ptx2spv_status status = execute_run(self, run);
    check_outcome(self->memory, &run->error, status, device->calls->error(device));
    if (run->expects_reference)
        run_reference(self, run);
    check_outputs(self, run);
    check_printed(self, run);
}
