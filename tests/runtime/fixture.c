#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

const ptx2spv_shape one_thread = {{1, 1, 1}, {1, 1, 1}};

static void keep_message(void *user, ptx2spv_message_kind kind, const char *text, size_t size)
{
    fixture *self = user;
    char *kept = kind == PTX2SPV_MESSAGE_KERNEL_OUTPUT ? self->printed : self->warned;
    snprintf(kept + strlen(kept), sizeof self->printed - strlen(kept), "%.*s", (int)size, text);
}

static int open_fixture(void **state, ptx2spv_backend backend)
{
    /* HIP's device 1 shows up a call that forgets to make its device current. */
    size_t index = backend == PTX2SPV_BACKEND_HIP;
    fixture *self = *state = calloc(1, sizeof *self);
    self->context = ptx2spv_context_create();
    ptx2spv_context_set_message_handler(self->context, keep_message, self);
    assert_ok(self, ptx2spv_device_open(self->context, backend, index, &self->device));
    return 0;
}

int open_vulkan(void **state)
{
    return open_fixture(state, PTX2SPV_BACKEND_VULKAN);
}

int open_interpreter(void **state)
{
    return open_fixture(state, PTX2SPV_BACKEND_INTERPRETER);
}

int open_hip(void **state)
{
    return open_fixture(state, PTX2SPV_BACKEND_HIP);
}

int close_fixture(void **state)
{
    fixture *self = *state;
    ptx2spv_module_destroy(self->module);
    ptx2spv_program_destroy(self->program);
    ptx2spv_device_destroy(self->device);
    ptx2spv_context_destroy(self->context);
    free(self);
    return 0;
}

void check_status(const fixture *self, ptx2spv_status status, ptx2spv_status expected, const char *words, int line)
{
    const char *error = ptx2spv_context_error(self->context);
    if (status != expected || !strstr(error, words))
        fail_msg("line %d: expected status %d with '%s', found %d with %s", line, expected, words, status, error);
}

void load_ptx(fixture *self, const char *ptx)
{
    assert_ok(self, ptx2spv_program_create(self->context, &self->program));
    assert_ok(self, ptx2spv_program_add(self->program, "test.ptx", ptx, strlen(ptx)));
    assert_ok(self, ptx2spv_module_load(self->device, self->program, NULL, &self->module));
}

ptx2spv_kernel *kernel_named(const fixture *self, const char *name)
{
    ptx2spv_kernel *kernel;
    assert_ok(self, ptx2spv_module_find_kernel(self->module, name, &kernel));
    return kernel;
}

ptx2spv_address zeroed_buffer(const fixture *self, size_t size)
{
    ptx2spv_address address;
    assert_ok(self, ptx2spv_allocate(self->device, size, &address));
    assert_ok(self, ptx2spv_fill(self->device, address, 0, size));
    return address;
}

uint32_t word_at(const fixture *self, ptx2spv_address address)
{
    uint32_t word = 0;
    assert_ok(self, ptx2spv_copy_to_host(self->device, &word, address, sizeof word));
    return word;
}
