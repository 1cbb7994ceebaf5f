/* Runs tests through the public API. */
#include "executor.h"

#include "support/bits.h"

#include <string.h>

typedef struct library_executor {
    executor base;
    ptx2spv_context *context;
    ptx2spv_device *device;
} library_executor;

typedef struct named_module {
    const char *kernel;
    ptx2spv_module *module;
} named_module;

struct loaded_code {
    arena *memory;
    subject what;
    subject_input input;
    ARRAY(named_module) modules; /* One in all for FORM_PTX, and otherwise one for each kernel that has been used. */
};

static library_executor *downcast(executor *self)
{
    return (library_executor *)self;
}

ptx2spv_status subject_input_create(ptx2spv_context *context, const subject *what, subject_input *input)
{
    const test_file *test = what->test;
    *input = (subject_input){0};
    TRY(ptx2spv_options_create(context, &input->options));
    TRY(ptx2spv_options_set(input->options, PTX2SPV_OPTION_OPTIMIZE, what->optimize));
    if (what->disabled_passes)
        TRY(ptx2spv_options_disable_passes(input->options, what->disabled_passes));
    TRY(ptx2spv_options_set(input->options, PTX2SPV_OPTION_FAST_MATH, what->fast_math || test->fast_math));
    TRY(ptx2spv_options_set(input->options, PTX2SPV_OPTION_SCHEDULING, test->scheduling));
    if (test->stack_bytes)
        TRY(ptx2spv_options_set(input->options, PTX2SPV_OPTION_STACK_BYTES, test->stack_bytes));
    TRY(ptx2spv_program_create(context, &input->program));
    TRY(ptx2spv_program_add(input->program, what->ptx->file->name, what->ptx->file->text, what->ptx->file->size));
    array_for_each (&test->links, link)
        TRY(ptx2spv_program_add(input->program, (*link)->name, (*link)->text, (*link)->size));
    return PTX2SPV_OK;
}

void subject_input_destroy(subject_input *input)
{
    ptx2spv_program_destroy(input->program);
    ptx2spv_options_destroy(input->options);
    *input = (subject_input){0};
}

static ptx2spv_status load(executor *self, arena *memory, const subject *what, loaded_code **code)
{
    *code = arena_copy(memory, &(loaded_code){memory, *what}, sizeof **code);
    return what->form == FORM_TWIN ? PTX2SPV_OK : subject_input_create(downcast(self)->context, what, &(*code)->input);
}

static void unload(executor *self, loaded_code *code)
{
    (void)self;
    array_for_each (&code->modules, entry)
        ptx2spv_module_destroy(entry->module);
    subject_input_destroy(&code->input);
}

static ptx2spv_status load_translation(ptx2spv_device *device, ptx2spv_translation *translation,
                                       ptx2spv_module **module)
{
    const void *spirv;
    const void *reflection;
    size_t spirv_size;
    size_t reflection_size;
    TRY(ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_SPIRV, &spirv, &spirv_size));
    TRY(ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_REFLECTION, &reflection, &reflection_size));
    return ptx2spv_module_load_spirv(device, spirv, spirv_size, reflection, module);
}

static ptx2spv_status load_portable(ptx2spv_device *device, const loaded_code *code, const test_run *run,
                                    ptx2spv_module **module)
{
    size_t kernel;
    ptx2spv_translation *translation;
    TRY(ptx2spv_program_find_kernel(code->input.program, run->kernel, &kernel));
    TRY(ptx2spv_translate(code->input.program, kernel, code->input.options, &translation));
    ptx2spv_status status = load_translation(device, translation, module);
    ptx2spv_translation_destroy(translation);
    return status;
}

static unsigned argument_alignment(const value_list *argument)
{
    unsigned alignment = 1;
    array_for_each (&argument->spans, span)
        alignment = (unsigned)max_u64(alignment, span->type->size);
    return alignment;
}

static ptx2spv_status load_twin(ptx2spv_device *device, const loaded_code *code, const test_run *run,
                                ptx2spv_module **module)
{
    text reflection = {.memory = code->memory};
    text_printf(&reflection, "{\"format\": 1, \"name\": \"twin\", ");
    if (code->what.twin_subgroup_size)
        text_printf(&reflection, "\"subgroup_size\": %u, ", code->what.twin_subgroup_size);
    text_printf(&reflection, "\"parameters\": [");
    unsigned end = 0;
    array_for_each (&run->arguments, argument) {
        unsigned offset = (unsigned)align_up(end, argument_alignment(argument));
        text_printf(&reflection, "%s{\"offset\": %u, \"size\": %u}", end ? ", " : "", offset, argument->bytes.count);
        end = offset + argument->bytes.count;
    }
    text_printf(&reflection, "]}");
    const source_file *twin = code->what.test->twin;
    return ptx2spv_module_load_spirv(device, twin->text, twin->size, text_string(&reflection), module);
}

static ptx2spv_status find_module(executor *self, loaded_code *code, const test_run *run, ptx2spv_module **module)
{
    const char *kernel = code->what.form == FORM_PORTABLE && run->kernel ? run->kernel : "";
    array_for_each (&code->modules, entry) {
        *module = entry->module;
        if (strcmp(entry->kernel, kernel) == 0)
            return PTX2SPV_OK;
    }
    ptx2spv_device *device = downcast(self)->device;
    if (code->what.form == FORM_PTX)
        TRY(ptx2spv_module_load(device, code->input.program, code->input.options, module));
    else
        TRY((code->what.form == FORM_TWIN ? load_twin : load_portable)(device, code, run, module));
    array_push(code->memory, &code->modules, (named_module){kernel, *module});
    return PTX2SPV_OK;
}

static ptx2spv_status find_kernel(executor *self, loaded_code *code, const test_run *run, ptx2spv_kernel **kernel)
{
    ptx2spv_module *module;
    TRY(find_module(self, code, run, &module));
    return ptx2spv_module_find_kernel(module, code->what.form == FORM_PTX ? run->kernel : NULL, kernel);
}

static ptx2spv_status find_variable(executor *self, loaded_code *code, const test_run *run, const char *name,
                                    ptx2spv_address *address)
{
    ptx2spv_module *module;
    TRY(find_module(self, code, run, &module));
    return ptx2spv_module_find_variable(module, name, address, NULL);
}

static ptx2spv_status launch(executor *self, loaded_code *code, const test_run *run, const ptx2spv_argument *arguments)
{
    ptx2spv_kernel *kernel;
    TRY(find_kernel(self, code, run, &kernel));
    return ptx2spv_launch(kernel, &run->shape, arguments, run->arguments.count);
}

ptx2spv_options *library_options(loaded_code *code)
{
    return code->input.options;
}

ptx2spv_device *library_device(executor *self)
{
    return downcast(self)->device;
}

ptx2spv_status library_prepare(executor *self, loaded_code *code, const test_run *run)
{
    ptx2spv_kernel *kernel;
    TRY(find_kernel(self, code, run, &kernel));
    return ptx2spv_kernel_prepare(kernel, &run->shape);
}

ptx2spv_status library_inspect(executor *self, loaded_code *code, const test_run *run,
                               const ptx2spv_inspection **inspection)
{
    ptx2spv_kernel *kernel;
    TRY(find_kernel(self, code, run, &kernel));
    return ptx2spv_kernel_inspect(kernel, &run->shape, inspection);
}

static ptx2spv_status wait_until_idle(executor *self)
{
    return ptx2spv_wait(downcast(self)->device);
}

static ptx2spv_status allocate(executor *self, size_t size, ptx2spv_address *address)
{
    return ptx2spv_allocate(downcast(self)->device, size, address);
}

static void release(executor *self, ptx2spv_address address)
{
    ptx2spv_free(downcast(self)->device, address);
}

static ptx2spv_status write_memory(executor *self, ptx2spv_address to, const void *from, size_t size)
{
    return ptx2spv_copy_to_device(downcast(self)->device, to, from, size);
}

static ptx2spv_status read_memory(executor *self, void *to, ptx2spv_address from, size_t size)
{
    return ptx2spv_copy_to_host(downcast(self)->device, to, from, size);
}

static const char *latest_error(executor *self)
{
    return ptx2spv_context_error(downcast(self)->context);
}

static void close_executor(executor *self)
{
    ptx2spv_device_destroy(downcast(self)->device);
    ptx2spv_context_destroy(downcast(self)->context);
}

static void keep_kernel_output(void *user, ptx2spv_message_kind kind, const char *message, size_t size)
{
    if (kind == PTX2SPV_MESSAGE_KERNEL_OUTPUT)
        text_append(user, message, size);
}

static const executor_calls calls = {load,    unload,       find_variable, launch,       wait_until_idle, allocate,
                                     release, write_memory, read_memory,   latest_error, close_executor};

executor *open_library_executor(arena *memory, ptx2spv_backend backend, size_t index)
{
    library_executor *self = arena_new(memory, library_executor);
    self->base = (executor){&calls, .checks_bounds = backend == PTX2SPV_BACKEND_INTERPRETER, .printed.memory = memory};
    self->context = ptx2spv_context_create();
    if (!self->context)
        fail_at(memory, NO_LOCATION, "out of memory");
    ptx2spv_context_set_message_handler(self->context, keep_kernel_output, &self->base.printed);
    if (ptx2spv_device_open(self->context, backend, index, &self->device) != PTX2SPV_OK ||
        ptx2spv_device_describe(self->device, &self->base.description) != PTX2SPV_OK) {
        const char *cause = format_string(memory, "%s", latest_error(&self->base));
        close_executor(&self->base);
        fail_at(memory, NO_LOCATION, "cannot open the device: %s", cause);
    }
    self->base.name = ptx2spv_device_name(self->device);
    self->base.description = format_string(memory, "%s\n%s", self->base.name, self->base.description);
    return &self->base;
}
