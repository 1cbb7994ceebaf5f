/* usage: test-hardening-allocation [--all]
 * Fails each of the library's allocations in turn. The call must say that memory ran out, nothing may leak, and the
 * context and the device must still work. Under AddressSanitizer every request of an arena is an allocation, so there
 * only a sample fails unless --all is given. */
#include "tests/runtime/fixture.h"

#include <errno.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    EVERY_ONE_UP_TO = 40,
    SAMPLE_GROWTH = 8 /* In a sample, each failure comes an eighth later than the last. */
};

static atomic_long live_count;
static atomic_long until_failure; /* Negative while none is due. */
static bool fails_all;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming): the linker's
 * names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void __real_free(void *old);

static bool fails_now(void)
{
    if (until_failure-- != 0)
        return false;
    errno = ENOMEM;
    return true;
}

static void *count_new(void *allocated)
{
    live_count += allocated != NULL;
    return allocated;
}

void *__wrap_malloc(size_t size)
{
    return fails_now() ? NULL : count_new(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails_now() ? NULL : count_new(__real_calloc(count, size));
}

void *__wrap_realloc(void *old, size_t size)
{
    if (!old)
        return __wrap_malloc(size);
    return fails_now() ? NULL : __real_realloc(old, size);
}

void __wrap_free(void *old)
{
    live_count -= old != NULL;
    __real_free(old);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming) */

static const char ptx[] = PTX_HEADER ".global .u32 step = 3;\n"
                                     ".func (.reg .u32 sum) add_step(.reg .u32 x) {\n"
                                     "    ld.global.u32 sum, [step]; add.u32 sum, sum, x; ret; }\n"
                                     ".entry count(.param .b64 texture, .param .b64 out) {\n"
                                     "    .reg .b64 handle, to; .reg .b32 r; .reg .pred more;\n"
                                     "    ld.param.b64 handle, [texture]; ld.param.b64 to, [out];\n"
                                     "    tex.1d.v4.u32.s32 {r, _, _, _}, [handle, {0}];\n"
                                     "again: call (r), add_step, (r); setp.lt.u32 more, r, 10; @more bra again;\n"
                                     "    shfl.sync.idx.b32 r, r, 0, 31, 1; st.global.u32 [to], r; }\n";

typedef struct scenario {
    ptx2spv_context *context;
    ptx2spv_backend backend;
    bool is_for_hip;
    ptx2spv_device *device; /* Lasts from one attempt to the next. */
} scenario;

/* Keeps the first failure, after which nothing more is tried. */
#define THEN(call) (status = status ? status : (call))

static ptx2spv_status structurize(ptx2spv_context *context, const void *spirv, size_t size)
{
    ptx2spv_binary *binary;
    ptx2spv_status status = ptx2spv_structurize(context, spirv, size, PTX2SPV_STRUCTURIZE_NO_VALIDATE, 0, &binary);
    ptx2spv_binary_destroy(binary);
    return status;
}

static ptx2spv_status translate(scenario *self)
{
    ptx2spv_program *program = NULL;
    ptx2spv_options *options = NULL;
    ptx2spv_translation *translation = NULL;
    const void *bytes = NULL;
    size_t size = 0;
    ptx2spv_status status = ptx2spv_program_create(self->context, &program);
    THEN(ptx2spv_program_add(program, "count.ptx", ptx, sizeof ptx));
    THEN(ptx2spv_options_create(self->context, &options));
    THEN(ptx2spv_options_set(options, PTX2SPV_OPTION_HIP, self->is_for_hip));
    THEN(ptx2spv_options_set(options, PTX2SPV_OPTION_VALIDATE, false));
    THEN(ptx2spv_translate(program, 0, options, &translation));
    for (ptx2spv_output kind = PTX2SPV_OUTPUT_DOT + 1; !self->is_for_hip && kind--;)
        THEN(ptx2spv_translation_output(translation, kind, &bytes, &size));
    THEN(self->is_for_hip ? ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_HIP, &bytes, &size)
                          : structurize(self->context, bytes, size));
    ptx2spv_translation_destroy(translation);
    ptx2spv_options_destroy(options);
    ptx2spv_program_destroy(program);
    return status;
}

static ptx2spv_status launch(ptx2spv_device *device, ptx2spv_kernel *kernel)
{
    ptx2spv_texture_description sampled = {0};
    ptx2spv_handle texture = 0;
    ptx2spv_address out = 0;
    ptx2spv_stream *stream = NULL;
    ptx2spv_event *event = NULL;
    uint32_t word = 2;
    ptx2spv_status status = ptx2spv_stream_create(device, &stream);
    THEN(ptx2spv_event_create(device, &event));
    THEN(ptx2spv_allocate(device, sizeof word, &out));
    THEN(ptx2spv_image_create(device, &(ptx2spv_image_description){{PTX2SPV_CHANNEL_U32, 1}, 1}, &sampled.image));
    THEN(ptx2spv_copy_box(device, &(ptx2spv_place){sampled.image}, &(ptx2spv_place){.host = &word},
                          (size_t[]){4, 1, 1}));
    THEN(ptx2spv_texture_create(device, &sampled, &texture));
    THEN(ptx2spv_stream_launch(stream, kernel, &(ptx2spv_shape){{1, 1, 1}, {1, 1, 1}},
                               (ptx2spv_argument[]){ARGUMENT(texture), ARGUMENT(out)}, 2));
    THEN(ptx2spv_event_record(event, stream));
    THEN(ptx2spv_copy_to_host(device, &word, out, sizeof word));
    assert_true(status || word == 11);
    ptx2spv_handle_destroy(device, texture);
    ptx2spv_image_destroy(sampled.image);
    ptx2spv_free(device, out);
    ptx2spv_event_destroy(event);
    ptx2spv_stream_destroy(stream);
    return status;
}

static ptx2spv_status run(scenario *self)
{
    ptx2spv_program *program = NULL;
    ptx2spv_module *module = NULL;
    ptx2spv_kernel *kernel = NULL;
    ptx2spv_status status =
        self->device ? PTX2SPV_OK : ptx2spv_device_open(self->context, self->backend, 0, &self->device);
    THEN(ptx2spv_program_create(self->context, &program));
    THEN(ptx2spv_program_add(program, "count.ptx", ptx, sizeof ptx));
    THEN(ptx2spv_module_load(self->device, program, NULL, &module));
    THEN(ptx2spv_module_find_kernel(module, NULL, &kernel));
    THEN(launch(self->device, kernel));
    ptx2spv_module_destroy(module);
    ptx2spv_program_destroy(program);
    return status;
}

static void close_scenario(scenario *self)
{
    ptx2spv_device_destroy(self->device);
    ptx2spv_context_destroy(self->context);
    self->device = NULL;
    self->context = NULL;
    assert_int_equal(live_count, 0);
}

/* A driver is slow to start, so with `keeps_device` one context and one device serve all attempts. */
static void fail_each(scenario self, ptx2spv_status (*attempt)(scenario *self), bool keeps_device)
{
    long failures = 0;
    for (long number = 0;; number += fails_all || number < EVERY_ONE_UP_TO ? 1 : number / SAMPLE_GROWTH) {
        until_failure = number;
        if (!self.context)
            self.context = ptx2spv_context_create();
        ptx2spv_status status = self.context ? attempt(&self) : PTX2SPV_ERROR_OUT_OF_MEMORY;
        bool has_failed = atomic_exchange(&until_failure, -1) < 0;
        if (self.context && status && (!has_failed || status != PTX2SPV_ERROR_OUT_OF_MEMORY))
            fail_msg("allocation %ld gave status %d and %s", number, status, ptx2spv_context_error(self.context));
        failures += status != PTX2SPV_OK;
        if (!keeps_device || !has_failed)
            close_scenario(&self);
        if (!has_failed)
            break;
    }
    print_message("%ld allocations failed a call\n", failures);
    assert_true(failures > EVERY_ONE_UP_TO);
}

static void translating(void **state)
{
    (void)state;
    fail_each((scenario){0}, translate, false);
    fail_each((scenario){.is_for_hip = true}, translate, false);
}

static void running(void **state)
{
    (void)state;
    fail_each((scenario){.backend = PTX2SPV_BACKEND_INTERPRETER}, run, false);
    fail_each((scenario){.backend = PTX2SPV_BACKEND_VULKAN}, run, true);
}

int main(int argument_count, char **arguments)
{
    fails_all = argument_count > 1 && strcmp(arguments[1], "--all") == 0;
#ifndef PTX2SPV_SANITIZE
    fails_all = true;
#endif
    until_failure = -1;
    json_set_alloc_funcs(__wrap_malloc, __wrap_free);
    const struct CMUnitTest tests[] = {cmocka_unit_test(translating), cmocka_unit_test(running)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
