/* Runs kernels that were compiled for the host, a fiber for each thread and a block at a time. A wave's lanes run until
 * each waits, and then those that are furthest behind go on together, as they do on hardware. So a lane that reads
 * another in a different branch gets rubbish, and one that spins for another of its own wave starves it. */
#define _GNU_SOURCE
#include "engine.h"
#include "shim/shim.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    MAX_THREADS = 1024,
    STACK_BYTES = 2 << 20,
    SHARED_BYTES = 64 * 1024,
    MAX_VARIABLES = 256,
    MAX_ROUNDS = 1 << 21, /* Of one block, after which it counts as hung. */
    MAX_ALLOCATION = 1 << 30,
    ALIGNMENT = 256,
    RUBBISH = 0xbd
};

typedef void *jump_buffer[5];

typedef struct fiber {
    shim_thread thread;
    shim_wait state;
    unsigned value;
    unsigned source;
    unsigned long long result;
    jump_buffer resume;
    bool is_started; /* It stays so between blocks, because making a context takes a system call. */
    void *stack;
} fiber;

static const struct {
    const char *architecture;
    int wave_size;
} devices[] = {{"gfx1100", 32}, {"gfx90a:sramecc+:xnack-", 64}};

static struct {
    _Alignas(ALIGNMENT) unsigned char shared[SHARED_BYTES];
    shim_machine machine;
    shim_entry_function *entry;
    fiber fibers[MAX_THREADS];
    fiber *running;
    jump_buffer scheduler;
    const char *failure;
    const char *names[MAX_VARIABLES];
    unsigned addresses[MAX_VARIABLES];
    unsigned variable_count;
    unsigned shared_end;
    unsigned dynamic_bytes;
} host;

const char engine_code_kind[] = "host";

int engine_start(void)
{
    return sizeof devices / sizeof *devices;
}

void engine_describe(int device, hip_properties *properties)
{
    snprintf(properties->name, sizeof properties->name, "host shim");
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", devices[device].architecture);
    properties->warpSize = devices[device].wave_size;
    properties->sharedMemPerBlock = SHARED_BYTES;
    properties->totalGlobalMem = MAX_ALLOCATION;
    properties->canMapHostMemory = true;
}

void *engine_allocate(size_t size, void **pointer)
{
    void *memory = NULL;
    if (size > MAX_ALLOCATION || posix_memalign(&memory, ALIGNMENT, size))
        return NULL;
    if (pointer)
        *pointer = memory;
    return memset(memory, RUBBISH, size);
}

void engine_free(void *address, void *pointer)
{
    (void)pointer;
    free(address);
}

const char *engine_write(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
    return NULL;
}

const char *engine_read(void *to, const void *from, size_t size)
{
    return engine_write(to, from, size);
}

const char *engine_load(const char *path, void **module)
{
    *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return *module ? NULL : dlerror();
}

const char *engine_find(void *module, const char *name, void **function)
{
    *function = dlsym(module, name) ? dlsym(module, "shim_entry") : NULL;
    return *function ? NULL : "the code object has no kernel of that name";
}

void engine_unload(void *module)
{
    dlclose(module);
}

/* Fibers. The builtin jumps make no system call, and the sanitizers leave them alone. */

static __attribute__((noinline, noreturn)) void jump(jump_buffer to)
{
    __builtin_longjmp(to, 1);
}

static __attribute__((noinline)) unsigned long long wait_for_wave(shim_wait what, unsigned value, unsigned lane)
{
    fiber *self = host.running;
    self->state = what;
    self->value = value;
    self->source = lane % host.machine.wave_size;
    if (!__builtin_setjmp(self->resume))
        jump(host.scheduler);
    return host.running->result;
}

static void run_threads(void)
{
    for (;;) {
        host.entry(&host.machine);
        wait_for_wave(SHIM_EXITED, 0, 0);
    }
}

static __attribute__((noinline)) void start(fiber *self)
{
    static ucontext_t context;
    if (!self->stack)
        self->stack =
            mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (self->stack == MAP_FAILED || getcontext(&context))
        abort();
    context.uc_stack = (stack_t){.ss_sp = self->stack, .ss_size = STACK_BYTES};
    makecontext(&context, run_threads, 0);
    host.running->is_started = true;
    setcontext(&context);
}

static __attribute__((noinline)) void resume(fiber *self)
{
    host.running = self;
    host.machine.thread = &self->thread;
    if (__builtin_setjmp(host.scheduler))
        return;
    if (!host.running->is_started)
        start(host.running);
    jump(host.running->resume);
}

/* What a kernel calls. */

static void fail(const char *cause)
{
    host.failure = cause;
    jump(host.scheduler);
}

static unsigned char *global(unsigned long long address)
{
    unsigned char *pointer = (unsigned char *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
    if (!mock_is_allocated(pointer, 1))
        fail("a global address lies in no allocation");
    return pointer;
}

static unsigned char *shared(unsigned address)
{
    if (address >= host.shared_end)
        fail("a shared address lies in no variable");
    return host.shared + address;
}

static unsigned place(const char *variable, unsigned size, unsigned alignment)
{
    for (unsigned i = 0; i < host.variable_count; i++) {
        if (!strcmp(host.names[i], variable))
            return host.addresses[i];
    }
    unsigned address = (host.shared_end + alignment - 1) / alignment * alignment;
    unsigned end = address + (size ? size : host.dynamic_bytes);
    if (end > SHARED_BYTES || host.variable_count == MAX_VARIABLES)
        fail("the kernel has too much shared memory");
    memset(host.shared + address, RUBBISH, end - address);
    host.shared_end = end;
    host.names[host.variable_count] = variable;
    return host.addresses[host.variable_count++] = address;
}

/* Waves. */

static int compare_paths(const shim_thread *a, const shim_thread *b)
{
    unsigned length = (a->depth < b->depth ? a->depth : b->depth) + 2;
    for (unsigned i = 0; i < length; i++) {
        if (a->path[i] != b->path[i])
            return a->path[i] < b->path[i] ? -1 : 1;
    }
    return 0;
}

static uint64_t furthest_behind(const fiber *lanes, unsigned count)
{
    uint64_t active = 0;
    for (unsigned lane = 0; lane < count; lane++) {
        if (lanes[lane].state == SHIM_EXITED)
            continue;
        int order = active ? compare_paths(&lanes[lane].thread, &lanes[__builtin_ctzll(active)].thread) : -1;
        if (order <= 0)
            active = (order ? 0 : active) | UINT64_C(1) << lane;
    }
    return active;
}

/* Returns false if the wave has ended, or is at a barrier. */
static bool step_wave(fiber *lanes, unsigned count)
{
    for (unsigned lane = 0; lane < count && !host.failure; lane++) {
        if (lanes[lane].state == SHIM_RUNNING)
            resume(&lanes[lane]);
    }
    uint64_t active = furthest_behind(lanes, count);
    if (host.failure || !active || lanes[__builtin_ctzll(active)].state == SHIM_BARRIER)
        return false;
    uint64_t votes = 0;
    for (unsigned lane = 0; lane < count; lane++)
        votes |= active & (uint64_t) !!lanes[lane].value << lane;
    for (unsigned lane = 0; lane < count; lane++) {
        fiber *self = &lanes[lane];
        if (!(active >> lane & 1))
            continue;
        if (self->state == SHIM_READ_LANE)
            self->result = active >> self->source & 1 ? lanes[self->source].value : RUBBISH * 0x01010101U;
        else
            self->result = votes;
        self->state = SHIM_RUNNING;
    }
    return true;
}

/* A barrier counts waves, whichever of their lanes are active, so it holds only if every thread comes to the same one.
 * Returns false if the block has ended. */
static bool open_barrier(unsigned count)
{
    const fiber *first = host.fibers;
    for (fiber *self = host.fibers; self < host.fibers + count; self++) {
        if (self->state != first->state ||
            (self->state == SHIM_BARRIER && compare_paths(&self->thread, &first->thread)))
            host.failure = "only part of the block reaches a barrier";
    }
    if (host.failure || first->state == SHIM_EXITED)
        return false;
    for (unsigned i = 0; i < count; i++)
        host.fibers[i].state = SHIM_RUNNING;
    return true;
}

static void run_block(const unsigned size[3])
{
    unsigned count = size[0] * size[1] * size[2];
    unsigned wave = host.machine.wave_size;
    host.variable_count = host.shared_end = 0;
    for (unsigned i = 0; i < count; i++) {
        shim_thread *thread = &host.fibers[i].thread;
        memcpy(thread->id, (unsigned[]){i % size[0], i / size[0] % size[1], i / size[0] / size[1]}, sizeof thread->id);
        thread->lane = i % wave;
        thread->depth = 0;
        host.fibers[i].state = SHIM_RUNNING;
    }
    for (unsigned round = 0; round < MAX_ROUNDS; round++) {
        bool has_moved = false;
        for (unsigned first = 0; first < count; first += wave)
            has_moved |= step_wave(host.fibers + first, count - first < wave ? count - first : wave);
        if (host.failure || (!has_moved && !open_barrier(count)))
            return;
    }
    host.failure = "a block does not finish in lockstep";
}

const char *engine_run(void *function, const engine_launch *launch)
{
    shim_machine *machine = &host.machine;
    *machine = (shim_machine){.wave_size = (unsigned)devices[launch->device].wave_size,
                              .arguments = launch->arguments,
                              .argument_bytes = launch->argument_bytes,
                              .wait = wait_for_wave,
                              .fail = fail,
                              .global = global,
                              .shared = shared,
                              .place = place};
    memcpy(machine->block_size, launch->block, sizeof launch->block);
    memcpy(machine->grid_size, launch->grid, sizeof launch->grid);
    host.entry = (shim_entry_function *)function;
    host.dynamic_bytes = launch->shared_bytes;
    host.failure = NULL;
    const unsigned *grid = launch->grid;
    for (uint64_t block = 0; block < (uint64_t)grid[0] * grid[1] * grid[2] && !host.failure; block++) {
        memcpy(machine->block, (unsigned[]){block % grid[0], block / grid[0] % grid[1], block / grid[0] / grid[1]},
               sizeof machine->block);
        run_block(launch->block);
    }
    for (unsigned i = 0; host.failure && i < MAX_THREADS; i++)
        host.fibers[i].is_started = false;
    return host.failure;
}
