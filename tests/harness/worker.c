#include "worker.h"

#include "capture.h"
#include "play.h"
#include "translate.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* A value of kernel-test's --on. */
typedef struct test_mode {
    const char *name;   /* Several modes may share one, and then it asks for them all. */
    const char *label;  /* Of this mode alone. Reports show it. */
    const char *device; /* A name of launch.h, "cuda" for NVIDIA's driver, or NULL to translate only. */
    code_form form;
    bool at_both_levels; /* At -O0 as well as -O2. */
} test_mode;

static const test_mode modes[] = {
    {"translate", "translate", NULL, FORM_PTX, true},
    {"interp", "interp", "interp", FORM_PTX, true},
    {"lockstep", "lockstep32", "lockstep32", FORM_PTX, true},
    {"lockstep", "lockstep64", "lockstep64", FORM_PTX, true},
    {"lockstep", "lockstep8", "lockstep8", FORM_PTX, true},
    {"vulkan", "vulkan", "vulkan", FORM_PTX, true},
    {"unified", "unified", "unified", FORM_PTX, true},
    {"portable", "portable", "vulkan", FORM_PORTABLE},
    {"bare", "bare", "bare", FORM_BARE},
    {"twin", "twin", "vulkan", FORM_TWIN},
    {"cuda", "cuda", "cuda", FORM_PTX},
    {"hip", "hip", "hip", FORM_PTX, true},
};

typedef struct worker {
    const settings *asked;
    progress *shared;
    FILE *report;
    arena *memory;
    ptx2spv_context *library;           /* For translating with no device. */
    executor *devices[COUNT_OF(modes)]; /* Each at the index of the first mode that runs on it, once it is open. */
    arena *file_memory;
    const char *path;
    test_file *test;
} worker;

typedef struct test_case {
    worker *owner;
    const test_mode *mode;
    const char *label;
    player play;
    const char *skip_reason;
} test_case;

const char *find_unknown_mode(arena *memory, const char *list)
{
    for (char *word = strtok(format_string(memory, "%s", list), ","); word; word = strtok(NULL, ",")) {
        bool is_known = false;
        for (size_t i = 0; i < COUNT_OF(modes); i++)
            is_known |= strcmp(modes[i].name, word) == 0 || strcmp(modes[i].label, word) == 0;
        if (!is_known)
            return word;
    }
    return NULL;
}

/* A layer that is named in the environment and cannot be found is left out in silence. */
static void require_validation_layer(arena *memory)
{
    void *layer = dlopen("libVkLayer_khronos_validation.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!layer)
        fail_at(memory, NO_LOCATION, "the Vulkan validation layer is missing; install it, or pass --no-layer");
    dlclose(layer);
}

static bool runs_on(const test_mode *mode, const char *device)
{
    return mode->device && strcmp(mode->device, device) == 0;
}

static executor *open_device(worker *self, const test_mode *mode)
{
    if (!mode->device)
        return NULL;
    size_t first = 0;
    while (!runs_on(&modes[first], mode->device))
        first++;
    executor **device = &self->devices[first];
    if (!*device) {
        size_t index = runs_on(mode, "hip") ? self->asked->hip_device : self->asked->vulkan_device;
        *device = runs_on(mode, "cuda") ? open_cuda_executor(self->memory)
                                        : open_library_executor(self->memory, mode->device, index);
    }
    bool is_vulkan = runs_on(mode, "vulkan") || runs_on(mode, "bare") || runs_on(mode, "unified");
    if (is_vulkan && self->asked->validation_layer)
        require_validation_layer(self->memory);
    return *device;
}

static const char *find_skip_reason(const test_case *current)
{
    const subject *what = &current->play.what;
    array_for_each (&what->test->runs, run) {
        if (runs_on(current->mode, "cuda") && run->error.status != PTX2SPV_OK)
            return "it expects one of ptx2spv's errors";
    }
    const char *name = runs_on(current->mode, "unified") ? "vulkan" : current->mode->name;
    const char *tags[] = {name, current->mode->label, what->optimize ? "O2" : "O0", what->ptx->compiler};
    const executor *device = current->play.device;
    return test_skip_reason(what->test, tags, COUNT_OF(tags), device ? device->description : NULL);
}

static void record_outputs(void *data)
{
    const test_case *current = data;
    arena *memory = current->play.memory;
    const char *folder = current->owner->asked->record_folder;
    char *name = format_string(memory, "%s %s", current->owner->path, current->label);
    for (char *separator = name; (separator = strpbrk(separator, "/ "));)
        *separator = '+';
    const char *path = format_string(memory, "%s/%s", folder, name);
    const text *outputs = &current->play.outputs;
    FILE *file = fopen(path, "wb");
    size_t written = file ? fwrite(text_string(outputs), 1, outputs->bytes.count, file) : 0;
    if (!file || fclose(file) != 0 || written != outputs->bytes.count)
        fail_at(memory, NO_LOCATION, "cannot write %s", path);
}

static void play_case(void *data)
{
    test_case *current = data;
    player *play = &current->play;
    play->device = open_device(current->owner, current->mode);
    current->skip_reason = find_skip_reason(current);
    if (current->skip_reason)
        return;
    if (!play->device) {
        check_translation(play->memory, current->owner->library, &play->what);
        return;
    }
    player_load(play);
    player_create_buffers(play);
    array_for_each (&play->what.test->runs, run)
        play_run(play, run);
}

static void begin_case(worker *self, const char *label)
{
    snprintf(self->shared->current_case, CASE_NAME_CAPACITY, "%s [%s]", self->path, label);
    self->shared->cases_begun++;
}

/* Returns whether the step had no failure of its own, and the validation layer nothing to say. */
static bool report_failure(worker *self, ptx2spv_status status)
{
    text messages = {.memory = self->memory};
    capture_take(&messages);
    if (status == PTX2SPV_OK && !messages.bytes.count)
        return true;
    self->shared->failed++;
    fprintf(self->report, "FAIL %s\n%s%s\n", self->shared->current_case,
            status == PTX2SPV_OK ? "" : ptx2spv_context_error(arena_context(self->memory)), text_string(&messages));
    return false;
}

static void report_skip(worker *self, const char *reason)
{
    self->shared->skipped++;
    fprintf(self->report, "skip %s: %s\n", self->shared->current_case, reason);
}

static bool is_wanted(const worker *self, const test_ptx *ptx)
{
    if (!self->asked->wanted_texts)
        return true;
    char *list = format_string(self->file_memory, "%s", self->asked->wanted_texts);
    for (char *word = strtok(list, ","); word; word = strtok(NULL, ",")) {
        if (strstr(ptx->file->text, word))
            return true;
    }
    return false;
}

static void run_case(worker *self, const test_mode *mode, const test_ptx *ptx, bool optimize)
{
    if (!is_wanted(self, ptx))
        return;
    arena *memory = arena_create_child(self->file_memory);
    test_case current = {self, mode, .play = {memory, .what = {self->test, ptx, mode->form, optimize}}};
    current.play.what.disabled_passes = self->asked->disabled_passes;
    const char *level = !mode->at_both_levels ? "" : optimize ? " O2" : " O0";
    current.label =
        format_string(memory, "%s %s%s", mode->form == FORM_TWIN ? "glsl" : ptx->compiler, mode->label, level);
    begin_case(self, current.label);
    ptx2spv_status status = context_try(arena_context(memory), play_case, &current);
    if (self->asked->record_folder && current.play.outputs.bytes.count &&
        context_try(arena_context(memory), record_outputs, &current) != PTX2SPV_OK)
        status = PTX2SPV_ERROR_INPUT;
    player_stop(&current.play);
    if (current.skip_reason) {
        report_skip(self, current.skip_reason);
    } else if (report_failure(self, status)) {
        self->shared->passed++;
        if (self->asked->verbose)
            fprintf(self->report, "ok   %s\n", self->shared->current_case);
    }
    arena_destroy(memory);
}

static void run_mode(worker *self, const test_mode *mode)
{
    const test_file *test = self->test;
    if (mode->device && !test->runs.count)
        return;
    if (mode->form == FORM_TWIN) {
        if (test->twin)
            run_case(self, mode, &test->variants.items[0], true);
        return;
    }
    array_for_each (&test->variants, ptx) {
        if (mode->at_both_levels && !self->asked->only_optimized)
            run_case(self, mode, ptx, false);
        run_case(self, mode, ptx, true);
    }
}

static void read_test(void *data)
{
    worker *self = data;
    self->test = test_file_read(self->file_memory, self->path, self->asked->compiled_root, FOR_TESTS);
}

/* A test hides features besides those that the whole run hides. */
static void set_variable(worker *self, const char *setting)
{
    const char *hidden = getenv("PTX2SPV_HIDE_FEATURES");
    bool adds = hidden && *hidden && strstr(setting, "PTX2SPV_HIDE_FEATURES=") == setting;
    putenv(format_string(self->memory, "%s%s%s", setting, adds ? "," : "", adds ? hidden : ""));
}

static void run_test(worker *self)
{
    array_for_each (&self->test->environment, setting)
        set_variable(self, *setting);
    if (!self->test->variants.count) {
        report_skip(self, "its compiler is not installed");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (list_has(self->asked->modes, modes[i].name) || list_has(self->asked->modes, modes[i].label))
            run_mode(self, &modes[i]);
    }
}

/* Returns whether this process can go on to another file. Drivers read the environment once, so a test that changes
 * it has a process to itself. */
static bool run_next_file(worker *self, bool is_first)
{
    self->path = self->asked->files.items[self->shared->next_file++];
    begin_case(self, "reading");
    if (!report_failure(self, context_try(arena_context(self->memory), read_test, self)))
        return true;
    bool needs_own_process = self->test->environment.count > 0;
    if (needs_own_process && !is_first)
        self->shared->next_file--;
    else
        run_test(self);
    return !needs_own_process;
}

void worker_run(const settings *asked, progress *shared)
{
    ptx2spv_context *context = ptx2spv_context_create();
    worker self = {asked, shared, capture_start(), arena_create(context), ptx2spv_context_create()};
    bool can_go_on = true;
    for (bool is_first = true; can_go_on && shared->next_file < asked->files.count; is_first = false) {
        self.file_memory = arena_create_child(self.memory);
        can_go_on = run_next_file(&self, is_first);
        arena_destroy(self.file_memory);
    }
    begin_case(&self, "closing the devices");
    for (size_t i = 0; i < COUNT_OF(self.devices); i++) {
        if (self.devices[i])
            self.devices[i]->calls->close(self.devices[i]);
    }
    report_failure(&self, PTX2SPV_OK);
    fclose(self.report);
    ptx2spv_context_destroy(self.library);
    arena_destroy(self.memory);
    ptx2spv_context_destroy(context);
}
