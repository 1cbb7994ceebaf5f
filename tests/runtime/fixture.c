#include "fixture.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

const ptx2spv_shape one_thread = {{1, 1, 1}, {1, 1, 1}};

const char common_ptx[] = PTX_HEADER
    ".visible .entry mix(.param .u64 words, .param .u32 term) {\n"
    "  .reg .b32 %word, %term, %thread; .reg .b64 %at; ld.param.u64 %at, [words]; ld.param.u32 %term, [term];\n"
    "  mov.u32 %thread, %tid.x; mad.wide.u32 %at, %thread, 4, %at;\n"
    "  ld.global.u32 %word, [%at]; mad.lo.u32 %word, %word, 3, %term; st.global.u32 [%at], %word; ret; }\n"
    ".visible .entry count(.param .u64 words) {\n"
    "  .reg .pred %p; .reg .b32 %x, %y, %z, %width, %height, %depth, %t; .reg .b64 %at;\n"
    "  mov.u32 %t, %tid.x; setp.ne.u32 %p, %t, 0; @%p ret;\n"
    "  mov.u32 %x, %ctaid.x; mov.u32 %y, %ctaid.y; mov.u32 %z, %ctaid.z;\n"
    "  mov.u32 %width, %nctaid.x; mov.u32 %height, %nctaid.y; mov.u32 %depth, %nctaid.z;\n"
    "  mad.lo.u32 %y, %z, %height, %y; mad.lo.u32 %x, %y, %width, %x; mul.lo.u32 %t, %width, %height;\n"
    "  ld.param.u64 %at, [words]; mad.wide.u32 %at, %x, 4, %at; mad.lo.u32 %x, %t, %depth, %x;\n"
    "  red.global.add.u32 [%at], %x; ret; }\n"
    ".visible .entry fails() { trap; }\n";

ptx2spv_status launch_mix(ptx2spv_stream *stream, ptx2spv_kernel *mix, ptx2spv_address word, uint32_t term)
{
    return ptx2spv_stream_launch(stream, mix, &one_thread, (ptx2spv_argument[]){ARGUMENT(word), ARGUMENT(term)}, 2);
}

static void keep_message(void *user, ptx2spv_message_kind kind, const char *text, size_t size)
{
    fixture *self = user;
    char *kept = kind == PTX2SPV_MESSAGE_KERNEL_OUTPUT ? self->printed : self->warned;
    snprintf(kept + strlen(kept), sizeof self->printed - strlen(kept), "%.*s", (int)size, text);
}

int open_context(void **state)
{
    fixture *self = *state = calloc(1, sizeof *self);
    self->context = ptx2spv_context_create();
    ptx2spv_context_set_message_handler(self->context, keep_message, self);
    return 0;
}

static int open_fixture(void **state, const char *device_name, size_t index)
{
    open_context(state);
    fixture *self = *state;
    assert_ok(self, open_named_device(self->context, device_name, index, &self->device));
    return 0;
}

int open_vulkan(void **state)
{
    return open_fixture(state, "vulkan", 0);
}

int open_interpreter(void **state)
{
    return open_fixture(state, "interp", 0);
}

/* The second device, so that a call which forgets to make its device current goes to the wrong one. */
int open_hip(void **state)
{
    return open_fixture(state, "hip", 1);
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
    assert_ok(self, create_program(self->context, "test.ptx", ptx, &self->program));
    assert_ok(self, ptx2spv_module_load(self->device, self->program, NULL, &self->module));
}

void reload_portable(fixture *self, const char *kernel_name)
{
    ptx2spv_module_destroy(self->module);
    self->module = NULL;
    assert_ok(self, load_portable(self->device, self->program, kernel_name, NULL, &self->module));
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
    assert_ok(self, create_buffer(self->device, NULL, size, &address));
    return address;
}

uint32_t word_at(const fixture *self, ptx2spv_address address)
{
    uint32_t word = 0;
    assert_ok(self, ptx2spv_copy_to_host(self->device, &word, address, sizeof word));
    return word;
}

strict_controls *find_strict_controls(void)
{
    const char *path = getenv(STRICT_LIBRARY);
    return path ? dlsym(dlopen(path, RTLD_NOW), STRICT_CONTROLS) : NULL;
}
