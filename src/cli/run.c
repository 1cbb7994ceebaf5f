/* ptx2spv run: one launch, with buffers from and to files. */
#define _POSIX_C_SOURCE 200809L
#include "cli/images.h"
#include "cli/input.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct run_job {
    invocation *call;
    ptx2spv_shape shape;
    ptx2spv_backend backend;
    size_t count;
    argument *arguments;
    ptx2spv_argument *values;
    ptx2spv_module *module;
    ptx2spv_kernel *kernel;
    output_set outputs;
} run_job;

static exit_status read_command_line(run_job *job)
{
    invocation *call = job->call;
    if (!call->values[OPTION_GRID] || !call->values[OPTION_BLOCK])
        return fail(EXIT_USAGE, "'run' needs --grid and --block; see 'ptx2spv run --help'");
    uint64_t shared_bytes = 0;
    if (option_extent(call, OPTION_GRID, job->shape.grid) || option_extent(call, OPTION_BLOCK, job->shape.block) ||
        option_number(call, OPTION_SHARED, UINT32_MAX, &shared_bytes) || choose_backend(call, &job->backend))
        return EXIT_USAGE;
    job->shape.dynamic_shared_bytes = (uint32_t)shared_bytes;
    for (size_t i = 0; i < job->count; i++) {
        if (parse_argument(call->operands[i + 1], &job->arguments[i]))
            return EXIT_USAGE;
        job->values[i] = (ptx2spv_argument){job->arguments[i].value.bytes, job->arguments[i].value.size};
    }
    return create_options(call);
}

static exit_status read_program(run_job *job)
{
    job->call->uses_cache = true;
    return load_program(job->call, job->call->operands[0]);
}

static void list_parameters(const ptx2spv_program *program, size_t kernel)
{
    for (size_t i = 0; i < ptx2spv_program_parameter_count(program, kernel); i++) {
        size_t size = ptx2spv_program_parameter_size(program, kernel, i);
        fprintf(stderr, "  %zu: .%s %s, %zu byte%s\n", i + 1, ptx2spv_program_parameter_type(program, kernel, i),
                ptx2spv_program_parameter_name(program, kernel, i), size, size == 1 ? "" : "s");
    }
}

/* The launch checks the arguments too, but only after the files have been read and the device opened. */
static exit_status match_parameters(run_job *job)
{
    const invocation *call = job->call;
    size_t kernel;
    exit_status status = report(call, ptx2spv_program_find_kernel(call->program, call->values[OPTION_KERNEL], &kernel));
    if (status)
        return status;
    const char *name = ptx2spv_program_kernel_name(call->program, kernel);
    size_t count = ptx2spv_program_parameter_count(call->program, kernel);
    if (count != job->count)
        status = fail(EXIT_USAGE, "'%s' takes %zu argument%s, not %zu", name, count, count == 1 ? "" : "s", job->count);
    for (size_t i = 0; i < count && !status; i++) {
        size_t size = ptx2spv_program_parameter_size(call->program, kernel, i);
        if (size != job->values[i].size)
            status = fail(EXIT_USAGE, "argument %zu, '%s', has %zu bytes, but that parameter of '%s' has %zu", i + 1,
                          call->operands[i + 1], job->values[i].size, name, size);
    }
    if (status)
        list_parameters(call->program, kernel);
    return status;
}

static exit_status read_inputs(run_job *job)
{
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < job->count && !status; i++)
        status = load_argument(&job->arguments[i]);
    return status;
}

static exit_status set_limit(const invocation *call, option_id id, ptx2spv_limit limit)
{
    uint64_t bytes = 0;
    if (option_number(call, id, SIZE_MAX, &bytes))
        return EXIT_USAGE;
    return call->values[id] ? report(call, ptx2spv_device_set_limit(call->device, limit, bytes)) : EXIT_OK;
}

static exit_status start_device(run_job *job)
{
    exit_status status = open_device(job->call);
    if (!status)
        status = set_limit(job->call, OPTION_HEAP, PTX2SPV_LIMIT_HEAP_BYTES);
    return status ? status : set_limit(job->call, OPTION_PRINTF_BUFFER, PTX2SPV_LIMIT_PRINTF_BYTES);
}

static exit_status prepare_kernel(run_job *job)
{
    const invocation *call = job->call;
    ptx2spv_status status = ptx2spv_module_load(call->device, call->program, call->options, &job->module);
    if (!status)
        status = ptx2spv_module_find_kernel(job->module, call->values[OPTION_KERNEL], &job->kernel);
    return report(call, status ? status : ptx2spv_kernel_prepare(job->kernel, &job->shape));
}

static ptx2spv_status create_buffer(ptx2spv_device *device, argument *buffer)
{
    ptx2spv_address address;
    ptx2spv_status status = ptx2spv_allocate(device, buffer->size ? buffer->size : 1, &address);
    if (status)
        return status;
    memcpy(buffer->value.bytes, &address, sizeof address);
    if (!buffer->input_path.size)
        return ptx2spv_fill(device, address, 0, buffer->size);
    const char *bytes = buffer->input.bytes + buffer->input.size - buffer->size;
    return ptx2spv_copy_to_device(device, address, bytes, buffer->size);
}

static exit_status create_buffers(run_job *job)
{
    ptx2spv_status status = PTX2SPV_OK;
    for (size_t i = 0; i < job->count && !status; i++) {
        if (job->arguments[i].is_buffer)
            status = (job->arguments[i].is_image ? create_image : create_buffer)(job->call->device, &job->arguments[i]);
    }
    return report(job->call, status);
}

static void report_fault(int signal_number)
{
    static const char message[] = "error: the kernel made a bad access, or the driver crashed; "
                                  "'--backend interp' finds the line of a bad access\n";
    (void)signal_number;
    ssize_t ignored = write(STDERR_FILENO, message, sizeof message - 1);
    (void)ignored;
    _exit(EXIT_DEVICE);
}

/* A CPU driver runs the kernel inside this process, so a bad access raises a signal. That is turned into a message. */
static exit_status launch(run_job *job)
{
    static const int signals[] = {SIGSEGV, SIGBUS};
    struct sigaction before[COUNT_OF(signals)];
    size_t caught = job->backend == PTX2SPV_BACKEND_VULKAN ? COUNT_OF(signals) : 0;
    for (size_t i = 0; i < caught; i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = report_fault}, &before[i]);
    uint32_t flags = job->call->values[OPTION_COOPERATIVE] ? PTX2SPV_LAUNCH_COOPERATIVE : 0;
    ptx2spv_launch_description request = {sizeof request, flags, job->shape, job->values, job->count};
    ptx2spv_status status =
        ptx2spv_stream_launch_described(ptx2spv_device_stream(job->call->device), job->kernel, &request);
    if (!status)
        status = ptx2spv_wait(job->call->device);
    for (size_t i = 0; i < caught; i++)
        sigaction(signals[i], &before[i], NULL);
    return report(job->call, status);
}

static exit_status fetch_buffer(run_job *job, const argument *buffer)
{
    byte_buffer *file = add_output(&job->outputs, buffer->output_path.bytes);
    if (buffer->is_image)
        return save_surface(job->call, buffer, file);
    append_bytes(file, buffer->output_header.bytes, buffer->output_header.size);
    file->size += buffer->size;
    file->bytes = resize(file->bytes, file->size, 1);
    ptx2spv_address address;
    memcpy(&address, buffer->value.bytes, sizeof address);
    return report(job->call, ptx2spv_copy_to_host(job->call->device, file->bytes + buffer->output_header.size, address,
                                                  buffer->size));
}

static exit_status write_results(run_job *job)
{
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < job->count && !status; i++) {
        if (job->arguments[i].output_path.size)
            status = fetch_buffer(job, &job->arguments[i]);
    }
    return status ? status : write_outputs(&job->outputs);
}

static exit_status run(invocation *call)
{
    static exit_status (*const steps[])(run_job *) = {
        read_command_line, read_program,   match_parameters, read_inputs,   start_device,
        create_buffers,    prepare_kernel, launch,           write_results,
    };
    run_job job = {call, .count = call->operand_count - 1};
    job.arguments = memset(resize(NULL, job.count, sizeof *job.arguments), 0, job.count * sizeof *job.arguments);
    job.values = resize(NULL, job.count, sizeof *job.values);
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < COUNT_OF(steps) && !status; i++)
        status = steps[i](&job);
    ptx2spv_module_destroy(job.module);
    free_outputs(&job.outputs);
    for (size_t i = 0; i < job.count; i++)
        free_argument(&job.arguments[i]);
    free(job.arguments);
    free(job.values);
    return status;
}

const command run_command = {
    .name = "run",
    .synopsis = "run INPUT [-k KERNEL] --grid X[,Y,Z] --block X[,Y,Z] [OPTION]... ARGUMENT...",
    .summary = "Launches a kernel, with buffers from and to files.",
    .details =
        "One ARGUMENT for each parameter, in order:\n"
        "  u32:7 s32:-3 f32:1.5   a scalar: u8 to u64, s8 to s64, f16, f32 or f64\n"
        "  hex:0100000002000000   the bytes of a structure passed by value\n"
        "  in:FILE                a buffer filled from the file\n"
        "  out:FILE:BYTES         a zeroed buffer, written to the file after the run\n"
        "  inout:FILE:RESULT      a buffer filled from FILE, written to RESULT after the run\n"
        "  tex:FILE               a texture\n"
        "  surf:FILE:u8[H,W,4]    a zeroed surface of that type and shape, written to the file after the run\n"
        "  surf:FILE:RESULT       a surface filled from FILE, written to RESULT after the run\n"
        "Files are raw bytes, or NumPy arrays where the name ends in .npy: out:y.npy:f32[64,64].\n"
        "Textures and surfaces are .png or .npy files. Options may follow them, as in tex:a.png:linear,srgb:\n"
        "  linear normalized srgb seamless   clamp wrap mirror border   1d 2d 3d layered cube   integers fractions\n"
        "The kernel's printf goes to standard output.\n",
    .options = TRANSLATION_OPTIONS | OPTION_BIT(KERNEL) | OPTION_BIT(BACKEND) | OPTION_BIT(GRID) | OPTION_BIT(SHARED) |
               OPTION_BIT(COOPERATIVE) | OPTION_BIT(HEAP) | OPTION_BIT(PRINTF_BUFFER),
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
