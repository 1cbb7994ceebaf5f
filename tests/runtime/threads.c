/* One context, device and module from several threads, and translating on all cores. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 4,
    ROUNDS = 25,
    KERNELS = 40,
    BROKEN_KERNEL = 13
};

typedef struct user {
    const fixture *self;
    uint32_t number;
    char complaint[512]; /* cmocka's checks belong to the main thread. */
} user;

static void add_one(void *count, ptx2spv_failure failure)
{
    (void)failure;
    ++*(uint32_t *)count;
}

/* Threads share kernels that none has translated yet, and each makes an error of its own. */
static bool play_round(const user *who, ptx2spv_stream *stream, ptx2spv_event *event, uint32_t round)
{
    const fixture *self = who->self;
    char name[32];
    snprintf(name, sizeof name, "absent%u", who->number);
    ptx2spv_kernel *mix;
    if (ptx2spv_module_find_kernel(self->module, name, &mix) != PTX2SPV_ERROR_INPUT)
        return false;
    ptx2spv_address words;
    uint32_t term = who->number;
    uint32_t word = round;
    uint32_t calls = 0;
    const ptx2spv_shape shape = {{1, 1, 1}, {1 + round % 2, 1, 1}};
    const ptx2spv_argument arguments[] = {ARGUMENT(words), ARGUMENT(term)};
    const ptx2spv_region region = {sizeof word};
    bool failed = ptx2spv_module_find_kernel(self->module, "mix", &mix) || ptx2spv_allocate(self->device, 8, &words) ||
                  ptx2spv_stream_copy_to_device(stream, words, &word, &region) ||
                  ptx2spv_stream_launch(stream, mix, &shape, arguments, 2) ||
                  ptx2spv_stream_call(stream, add_one, &calls) || ptx2spv_event_record(event, stream) ||
                  ptx2spv_stream_launch(stream, mix, &shape, arguments, 2) || ptx2spv_event_wait(event) || calls != 1 ||
                  ptx2spv_stream_copy_to_host(stream, &word, words, &region) || ptx2spv_free(self->device, words);
    return !failed && word == mixed(mixed(round, term), term) && strstr(ptx2spv_context_error(self->context), name);
}

static void *use_device(void *data)
{
    user *who = data;
    const fixture *self = who->self;
    ptx2spv_stream *stream = NULL;
    ptx2spv_event *event = NULL;
    ptx2spv_program *program = NULL;
    ptx2spv_module *module = NULL;
    bool is_right = !ptx2spv_stream_create(self->device, &stream) && !ptx2spv_event_create(self->device, &event) &&
                    !create_program(self->context, "own.ptx", common_ptx, &program) &&
                    !ptx2spv_module_load(self->device, program, NULL, &module);
    for (uint32_t round = 0; round < ROUNDS && is_right; round++)
        is_right = play_round(who, stream, event, round);
    if (!is_right)
        snprintf(who->complaint, sizeof who->complaint, "wrong, after: %s", ptx2spv_context_error(self->context));
    ptx2spv_module_destroy(module);
    ptx2spv_program_destroy(program);
    ptx2spv_event_destroy(event);
    ptx2spv_stream_destroy(stream);
    return NULL;
}

static void threads_share_a_device_and_keep_their_own_errors(void **state)
{
    fixture *self = *state;
    load_ptx(self, common_ptx);
    user users[THREADS];
    pthread_t threads[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        users[i] = (user){self, i};
        assert_int_equal(pthread_create(&threads[i], NULL, use_device, &users[i]), 0);
    }
    for (uint32_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (uint32_t i = 0; i < THREADS; i++)
        assert_string_equal(users[i].complaint, "");
    assert_string_equal(ptx2spv_context_error(self->context), "");
}

/* Each needs a builtin, and so gets a remark. */
static void load_many_kernels(fixture *self)
{
    static char ptx[KERNELS * 256];
    size_t size = (size_t)snprintf(ptx, sizeof ptx, PTX_HEADER);
    for (unsigned i = 0; i < KERNELS; i++)
        size +=
            (size_t)snprintf(ptx + size, sizeof ptx - size,
                             ".visible .entry k%u(.param .u64 p) { .reg .b64 %%a; .reg .f32 %%f; ld.param.u64 %%a, "
                             "[p]; ld.global.f32 %%f, [%%a]; %s.rz.f32 %%f, %%f, %u.5; st.global.f32 [%%a], %%f; }\n",
                             i, i == BROKEN_KERNEL ? "frob" : "div", i + 1);
    load_ptx(self, ptx);
}

typedef struct transcript {
    const fixture *self;
    size_t next;
    size_t last;
    uint64_t digest; /* Of every message, error and module, in order. */
    size_t messages;
} transcript;

static void note(transcript *seen, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        seen->digest = seen->digest * 31 + ((const uint8_t *)bytes)[i];
}

static void note_message(void *user_data, ptx2spv_message_kind kind, const char *text, size_t size)
{
    (void)kind;
    ((transcript *)user_data)->messages++;
    note(user_data, text, size);
}

static int note_outcome(void *user_data, size_t kernel, ptx2spv_status status)
{
    transcript *seen = user_data;
    assert_int_equal(kernel, seen->next++);
    if (kernel == BROKEN_KERNEL)
        assert_fails(seen->self, status, UNSUPPORTED, "frob");
    else
        assert_ok(seen->self, status);
    return kernel == seen->last;
}

static int note_translation(void *user_data, size_t kernel, ptx2spv_status status, ptx2spv_translation *translation)
{
    const void *bytes = NULL;
    size_t size = 0;
    if (translation)
        assert_int_equal(ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_SPIRV, &bytes, &size), PTX2SPV_OK);
    note(user_data, bytes, size);
    return note_outcome(user_data, kernel, status);
}

static void many_threads_translate_as_one_does(void **state)
{
    fixture *self = *state;
    load_many_kernels(self);
    ptx2spv_options *options;
    assert_ok(self, ptx2spv_options_create(self->context, &options));
    assert_ok(self, ptx2spv_options_set(options, PTX2SPV_OPTION_REMARKS, 1));
    assert_ok(self, ptx2spv_options_set(options, PTX2SPV_OPTION_VALIDATE, 0));
    transcript seen[] = {{self, .last = KERNELS}, {self, .last = KERNELS}, {self, .last = 2}};
    for (unsigned i = 0; i < 3; i++) {
        ptx2spv_context_set_message_handler(self->context, note_message, &seen[i]);
        ptx2spv_status status = ptx2spv_translate_all(self->program, options, i ? 5 : 1, note_translation, &seen[i]);
        assert_int_equal(status, i < 2 ? PTX2SPV_ERROR_UNSUPPORTED : PTX2SPV_OK);
    }
    assert_true(seen[1].next == KERNELS && seen[1].messages >= KERNELS - 1 && seen[2].next == 3);
    assert_int_equal(seen[1].digest, seen[0].digest);
    ptx2spv_context_set_message_handler(self->context, NULL, NULL);
    ptx2spv_options_destroy(options);
}

static void kernels_are_prepared_together(void **state)
{
    fixture *self = *state;
    load_many_kernels(self);
    enum {
        COUNT = BROKEN_KERNEL + 3
    };
    ptx2spv_kernel *kernels[COUNT];
    ptx2spv_shape shapes[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        assert_ok(self, ptx2spv_module_get_kernel(self->module, i == BROKEN_KERNEL ? i : i / 2, &kernels[i]));
        shapes[i] = one_thread;
    }
    transcript seen = {self, .last = KERNELS};
    assert_fails(self, ptx2spv_prepare_kernels(kernels, shapes, COUNT, note_outcome, &seen), UNSUPPORTED, "frob");
    assert_int_equal(seen.next, COUNT);
    ptx2spv_address word = zeroed_buffer(self, 4);
    float number = 5;
    assert_ok(self, ptx2spv_copy_to_device(self->device, word, &number, 4));
    assert_ok(self, ptx2spv_launch(kernel_named(self, "k1"), &one_thread, &(ptx2spv_argument)ARGUMENT(word), 1));
    assert_ok(self, ptx2spv_copy_to_host(self->device, &number, word, 4));
    assert_true(number == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(threads_share_a_device_and_keep_their_own_errors),
        cmocka_unit_test_setup_teardown(many_threads_translate_as_one_does, open_interpreter, close_fixture),
        ON_BOTH(kernels_are_prepared_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
