/* A kernel's translation for its device: what every back end shares of it, what the runtime learns from its IR, and its
 * SPIR-V by way of the disk cache. */
#include "ptx/program.h"
#include "runtime/device.h"

#include <string.h>

typedef struct translator {
    arena *memory;
    const ptx2spv_kernel *kernel;
    ptx2spv_options options;
    compilation *unit;
    executable found; /* Its traps lie in `memory`. */
    bool has_floats;
    disk_cache cache;
    cache_key key;
    translated_kernel result;
} translator;

/* An entry is this, then the traps with the numbers of their modules as files, the SPIR-V, and the reflection. */
typedef struct entry_header {
    uint32_t trap_count;
    uint32_t word_count;
} entry_header;

static void survey_function(translator *job, const ir_function *function)
{
    ir_for_each_value (function, value) {
        const ir_instruction *instruction = ir_at(function, value);
        job->found.needs_services |= instruction->op == IR_SURFACE;
        if (instruction->op == IR_TRAP || instruction->op == IR_SURFACE)
            array_push(job->memory, &job->found.traps, instruction->location);
        if (instruction->op == IR_HIDDEN) {
            job->found.needs_variables |= instruction->mode.kind == HIDDEN_VARIABLES;
            job->found.needs_services |= instruction->mode.kind == HIDDEN_SERVICES;
        }
        bool is_arithmetic = strpbrk(ir_ops[instruction->op].signature, "Ff") || instruction->op == IR_MATRIX_PRODUCT;
        job->has_floats |= is_arithmetic || (instruction->op == IR_ATOMIC && instruction->mode.kind == IR_ATOMIC_FADD);
    }
}

static void lift(void *data)
{
    translator *job = data;
    job->options.hip = false;
    compilation *unit = job->unit =
        compile_lift(job->memory, job->kernel->module->program, job->kernel->index, &job->options);
    compile_optimize(unit);
    array_for_each (&unit->module->functions, function) {
        if (*function)
            survey_function(job, *function);
    }
    array_for_each (&unit->module->symbols, symbol)
        job->found.needs_variables |= symbol->space == IR_SPACE_GLOBAL;
    job->found.services = unit->reflection.services;
}

static void complete_target(translator *job)
{
    ptx2spv_device *device = job->kernel->module->device;
    if (job->has_floats) {
        device->backend->probe_floats(device);
        job->unit->options.target = device->target;
    }
}

static void keep_findings(const translator *job, executable *prepared)
{
    location_array traps = job->found.traps;
    traps.items = arena_copy(job->kernel->module->memory, traps.items, traps.count * sizeof *traps.items);
    traps.capacity = traps.count;
    *prepared = job->found;
    prepared->traps = traps;
}

compilation *kernel_compile(arena *memory, const ptx2spv_kernel *kernel, ptx2spv_options options, executable *prepared)
{
    options.target = kernel->module->device->target;
    translator job = {memory, kernel, options};
    lift(&job);
    complete_target(&job);
    keep_findings(&job, prepared);
    return job.unit;
}

/* Whoever asks for remarks or checks wants the passes to run. */
bool kernel_is_cached(const ptx2spv_kernel *kernel)
{
    const ptx2spv_device *device = kernel->module->device;
    return device->cache.directory && !kernel->module->options.passes.remarks && !device->context->prints_passes &&
           !device->context->verifies_passes;
}

/* The options are taken whole, so that none can be forgotten. Padding that differed would only cause a miss. */
cache_key kernel_cache_key(const ptx2spv_kernel *kernel, const ptx2spv_options *options)
{
    ptx2spv_module *module = kernel->module;
    if (!module->has_key) {
        module->key = cache_new_key("kernel");
        array_for_each (&module->program->parsed->modules, part)
            cache_mix(&module->key, (*part)->source.text, (*part)->source.size);
        module->has_key = true;
    }
    ptx2spv_options plain;
    memcpy(&plain, options, sizeof plain);
    plain.context = NULL;
    cache_key key = module->key;
    cache_mix(&key, &kernel->index, sizeof kernel->index);
    cache_mix(&key, &plain, sizeof plain);
    return key;
}

static void read_entry(void *data)
{
    translator *job = data;
    size_t size;
    const entry_header *header = cache_find(job->memory, &job->cache, job->key, &size);
    if (!header || size < sizeof *header ||
        header->trap_count * (uint64_t)sizeof(source_location) + header->word_count * (uint64_t)sizeof(uint32_t) >
            size - sizeof *header)
        return;
    const source_location *traps = (const source_location *)(header + 1);
    const ptx_program *program = job->kernel->module->program->parsed;
    for (const source_location *trap = traps; trap < traps + header->trap_count; trap++) {
        if (trap->file < program->modules.count)
            array_push(job->memory, &job->found.traps,
                       (source_location){trap->line, trap->column, program->modules.items[trap->file]->file});
    }
    uint32_t *words = (uint32_t *)(traps + header->trap_count);
    job->result.spirv = (u32_array){words, header->word_count, header->word_count};
    job->result.reflection = reflection_read_json(job->memory, (const char *)(words + header->word_count));
}

static void write_entry(const translator *job)
{
    const compilation *unit = job->unit;
    entry_header header = {job->found.traps.count, unit->spirv.count};
    text entry = {job->memory};
    text_append(&entry, (const char *)&header, sizeof header);
    array_for_each (&job->found.traps, trap) {
        source_location place = {trap->line, trap->column};
        while (place.file < unit->program->modules.count &&
               unit->program->modules.items[place.file]->file != trap->file)
            place.file++;
        text_append(&entry, (const char *)&place, sizeof place);
    }
    text_append(&entry, (const char *)unit->spirv.items, unit->spirv.count * sizeof(uint32_t));
    /* The variables may be large, and the module has them. */
    reflection brief = unit->reflection;
    brief.variables = &(const reflected_variables){0};
    compile_write_reflection(unit, &brief, &entry);
    cache_store(job->memory, &job->cache, job->key, entry.bytes.items, entry.bytes.count);
}

static void emit(void *data)
{
    translator *job = data;
    compile_lower(job->unit);
    compile_emit(job->unit);
    job->result = (translated_kernel){&job->unit->reflection, job->unit->spirv};
    if (job->cache.directory)
        write_entry(job);
}

translated_kernel kernel_translate(const ptx2spv_kernel *kernel, ptx2spv_options options, executable *prepared)
{
    ptx2spv_device *device = kernel->module->device;
    translator job = {device_scratch(device), kernel, options};
    bool is_cached = kernel_is_cached(kernel);
    /* The key must not depend on whether an earlier kernel needed the probe. */
    if (is_cached)
        device->backend->probe_floats(device);
    job.options.target = device->target;
    if (is_cached) {
        job.cache = device->cache;
        job.key = kernel_cache_key(kernel, &job.options);
        device_without_lock(device, read_entry, &job);
    }
    if (!job.result.reflection) {
        device_without_lock(device, lift, &job);
        complete_target(&job);
        device_without_lock(device, emit, &job);
    }
    keep_findings(&job, prepared);
    return job.result;
}
