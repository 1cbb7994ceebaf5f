/* Runs the waves of a dispatch, in an order that RADEON_SEED decides. Workgroups start in the order of their numbers,
 * as on the hardware. A few are resident at first, which keeps them in the host's caches, and more join while none
 * ends, since those that run may be waiting for them. No more join than the processor holds, so a grid that waits for
 * more never ends. */
#include "isa/wave.h"

#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_RESIDENT_GROUPS = 4,
    PATIENT_TURNS = 256,      /* For each resident wave, before more join. */
    COHERENT_LOAD_TURNS = 16, /* Such a load may be a poll, so it uses up the patience for this many. */
    TURN_LENGTHS = 10         /* A turn is up to 2 to this power instructions. */
};

typedef struct scheduler {
    machine state;
    uint64_t random;
    uint64_t next_group;
    workgroup **groups; /* Those that run come first. */
    size_t group_count;
    size_t running;
} scheduler;

void fault(const wave *self, const char *format, ...)
{
    char cause[FAILURE_CAPACITY / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const dispatch *work = self->owner->work;
    size_t word = (size_t)(self->current - work->code->instructions);
    char text[TEXT_CAPACITY];
    describe_instruction(work->code, word, text);
    const uint32_t *id = self->group->id;
    snprintf(self->owner->cause->text, FAILURE_CAPACITY,
             "%s, at +0x%zx `%s` in wave %u of workgroup %u,%u,%u of %.120s", cause, word * sizeof(uint32_t), text,
             self->index, id[0], id[1], id[2], work->kernel);
    longjmp(self->owner->on_fault, 1);
}

/* Below `limit`, from Knuth's linear congruential generator. */
static uint32_t draw(scheduler *self, uint64_t limit)
{
    self->random = self->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((self->random >> 32) * limit >> 32);
}

static void run_turn(wave *self, uint32_t length)
{
    if (self->state == WAVE_AT_BARRIER && !leave_barrier(self))
        return;
    for (; length && self->state == WAVE_RUNS; length--) {
        const instruction *current = self->next;
        if (!current->execute)
            fault(self, "control goes where no instruction starts");
        self->current = current;
        self->next = current + current->word_count;
        if (self->waits.load_count)
            check_waits(self, current);
        if (self->owner->is_counted)
            count_instruction(self, current);
        current->execute(self, current);
    }
}

static void start_groups(scheduler *self, size_t resident)
{
    const dispatch *work = self->state.work;
    uint64_t total = (uint64_t)work->group_count[0] * work->group_count[1] * work->group_count[2];
    while (self->running < resident && self->next_group < total) {
        if (self->running == self->group_count)
            *APPEND(self->groups, self->group_count) = workgroup_create(&self->state);
        uint32_t id[3];
        uint64_t number = self->next_group++;
        for (unsigned axis = 0; axis < 3; number /= work->group_count[axis++])
            id[axis] = work->first_group[axis] + (uint32_t)(number % work->group_count[axis]);
        workgroup_start(self->groups[self->running++], id);
    }
}

static void run_groups(scheduler *self)
{
    uint64_t capacity = resident_groups(self->state.work);
    size_t resident = FIRST_RESIDENT_GROUPS;
    uint64_t turns = 0; /* Since a group last ended. */
    for (start_groups(self, resident); self->running;) {
        workgroup **slot = &self->groups[draw(self, self->running)];
        workgroup *group = *slot;
        wave *chosen = &group->waves[draw(self, group->wave_count)];
        run_turn(chosen, 1 + draw(self, 2U << draw(self, TURN_LENGTHS)));
        turns += 1 + COHERENT_LOAD_TURNS * self->state.coherent_loads;
        self->state.coherent_loads = 0;
        if (!group->live_waves) {
            self->state.counts.group_cycles += group->end_cycle;
            self->state.counts.groups++;
            *slot = self->groups[--self->running];
            self->groups[self->running] = group;
        } else if (turns > PATIENT_TURNS * resident * group->wave_count) {
            resident = min_u64(2 * resident, capacity);
        } else {
            continue;
        }
        turns = 0;
        start_groups(self, resident);
    }
}

static bool run_until_fault(scheduler *self)
{
    if (setjmp(self->state.on_fault))
        return false;
    run_groups(self);
    return true;
}

bool dispatch_run(const dispatch *work, failure *cause)
{
    if (!resident_groups(work)) {
        snprintf(cause->text, FAILURE_CAPACITY, "a workgroup of %.120s does not fit the processor", work->kernel);
        return false;
    }
    const char *seed = getenv("RADEON_SEED");
    const char *counts = getenv("RADEON_COUNTS");
    unsigned vector_count = (unsigned)max_u64(allocated_vectors(work), work->code->register_end - FIRST_VECTOR);
    bool has_shared = work->code->chip->generation == 10 && work->code->lanes == MAX_LANES;
    unsigned first_shared = has_shared ? FIRST_VECTOR + allocated_vectors(work) : NO_REGISTER;
    scheduler self = {{work, work->code->chip, vector_count, first_shared, counts && *counts, .cause = cause},
                      seed ? strtoull(seed, NULL, 0) : 0};
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    bool has_finished = run_until_fault(&self);
    if (has_finished && self.state.is_counted)
        report_counts(&self.state, counts);
    fesetenv(&callers);
    for (size_t i = 0; i < self.group_count; i++)
        workgroup_destroy(self.groups[i]);
    free(self.groups);
    return has_finished;
}
