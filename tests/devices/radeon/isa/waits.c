/* Wait counts (the ISA manuals, "Data Dependency Resolution"). A load fills its registers at once, but until a wait
 * has proved that it is served, using them is a fault. */
#include "isa/wave.h"

#include <stdio.h>
#include <string.h>

enum {
    NO_LIMIT = MAX_QUEUED,
    GFX9_LDS_CAPACITY = 15,
    COUNT_BITS = 6,
    MEMORY_COUNT_SHIFT = 8,
    MEMORY = 1 << QUEUE_MEMORY,
    LDS = 1 << QUEUE_LDS,
    SCALAR = 1 << QUEUE_SCALAR | 1 << QUEUE_MESSAGE
};

/* How many may stay in each queue. */
typedef struct wait_limits {
    unsigned most[QUEUE_COUNT];
} wait_limits;

/* Stores are done when they issue, so a wait for them alone has nothing to do. */
static const struct wait_form {
    const char *mnemonics;
    unsigned low_queues; /* Those that the low bits of its operand count. */
    unsigned high_queues;
} forms[] = {
    {"s_wait_loadcnt s_waitcnt_vmcnt", MEMORY},
    {"s_wait_dscnt s_wait_storecnt_dscnt", LDS},
    {"s_wait_kmcnt", SCALAR},
    {"s_waitcnt_lgkmcnt", LDS | SCALAR},
    {"s_wait_loadcnt_dscnt", LDS, MEMORY},
    {"s_wait_idle", MEMORY | LDS | SCALAR},
    {"s_wait_storecnt s_waitcnt_vscnt s_wait_expcnt s_waitcnt_expcnt s_wait_samplecnt s_wait_bvhcnt"},
};

static bool is_served(const scoreboard *waits, const pending_load *load)
{
    for (queue which = 0; which < QUEUE_COUNT; which++) {
        if (load->result.queues >> which & 1 && (int32_t)(load->serials[which] - waits->served[which]) > 0)
            return false;
    }
    return true;
}

static void wait_for(wave *self, queue which, unsigned most)
{
    scoreboard *waits = &self->waits;
    if (waits->issued[which] - waits->served[which] <= most)
        return;
    waits->served[which] = waits->issued[which] - most;
    self->cycle = max_u64(self->cycle, waits->served_at[which][waits->served[which] % MAX_QUEUED]);
    for (unsigned i = waits->load_count; i--;) {
        const register_use *result = &waits->loads[i].result;
        if (!is_served(waits, &waits->loads[i]))
            continue;
        for (unsigned number = result->first; number < result->first + result->count; number++)
            waits->loads_into[number]--;
        waits->loads[i] = waits->loads[--waits->load_count];
    }
}

void enqueue(wave *self, register_use result, uint64_t lanes)
{
    scoreboard *waits = &self->waits;
    pending_load load = {result, lanes, .origin = self->current};
    for (queue which = 0; which < QUEUE_COUNT; which++) {
        if (!(result.queues >> which & 1))
            continue;
        /* An instruction that would overflow its counter stalls. */
        bool is_short = which == QUEUE_LDS && self->owner->chip->generation == 9;
        wait_for(self, which, (is_short ? GFX9_LDS_CAPACITY : low_mask(COUNT_BITS)) - 1);
        load.serials[which] = ++waits->issued[which];
        waits->served_at[which][load.serials[which] % MAX_QUEUED] = self->cycle + queue_latency(which);
    }
    if (!result.count)
        return;
    waits->loads[waits->load_count++] = load;
    for (unsigned number = result.first; number < result.first + result.count; number++)
        waits->loads_into[number]++;
}

/* A second load may follow a first into the same register, if one queue keeps them in order. */
static bool conflicts(const wave *self, const register_use *use, unsigned number, const pending_load *load)
{
    const register_use *result = &load->result;
    bool is_in_order = use->queues == result->queues && (use->queues == MEMORY || use->queues == LDS);
    uint64_t lanes = active_lanes(self) & (use->is_selected ? lane_mask(self, use->selector) : UINT64_MAX);
    return number - result->first < result->count && use->halves & result->halves && !is_in_order &&
           (number < FIRST_VECTOR || load->lanes & lanes);
}

static void check_register(wave *self, const register_use *use, unsigned number)
{
    const scoreboard *waits = &self->waits;
    for (const pending_load *load = waits->loads; load < waits->loads + waits->load_count; load++) {
        if (!conflicts(self, use, number, load))
            continue;
        const program *code = self->owner->work->code;
        char origin[TEXT_CAPACITY];
        describe_instruction(code, (size_t)(load->origin - code->instructions), origin);
        fault(self, "a wait is missing: `%s` may not have finished", origin);
    }
}

void check_waits(wave *self, const instruction *current)
{
    for (const register_use *use = current->uses; use < current->uses + current->use_count; use++) {
        for (unsigned number = use->first; number < use->first + use->count; number++) {
            if (self->waits.loads_into[number])
                check_register(self, use, number);
        }
    }
}

/* Scalar loads are served in any order, so only a count of zero says anything of them. */
static void execute_wait(wave *self, const instruction *current)
{
    const wait_limits *limits = current->detail;
    for (queue which = 0; which < QUEUE_COUNT; which++) {
        if (which != QUEUE_SCALAR || !limits->most[which])
            wait_for(self, which, limits->most[which]);
    }
}

static bool read_limits(statement *text, wait_limits *limits)
{
    if (!strcmp(text->mnemonic, "s_waitcnt")) {
        take_modifier(text, "expcnt");
        limits->most[QUEUE_MEMORY] = (unsigned)take_number(text, "vmcnt", NO_LIMIT);
        for (queue which = QUEUE_LDS; which < QUEUE_COUNT; which++)
            limits->most[which] = (unsigned)take_number(text, "lgkmcnt", NO_LIMIT);
        return true;
    }
    for (const struct wait_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (!is_listed(text->mnemonic, form->mnemonics))
            continue;
        for (queue which = 0; which < QUEUE_COUNT; which++) {
            uint32_t counts = form->high_queues >> which & 1 ? text->words[0] >> MEMORY_COUNT_SHIFT : text->words[0];
            bool is_counted = (form->low_queues | form->high_queues) >> which & 1;
            limits->most[which] = is_counted ? counts & low_mask(COUNT_BITS) : NO_LIMIT;
        }
        return text->operands[0].kind != OPERAND_REGISTER;
    }
    return false;
}

bool decode_wait(statement *text, instruction *decoded)
{
    wait_limits limits;
    if (!after_prefix(text->mnemonic, "s_wait") || !read_limits(text, &limits))
        return false;
    decoded->execute = execute_wait;
    decoded->detail = duplicate(&limits, sizeof limits);
    return true;
}
