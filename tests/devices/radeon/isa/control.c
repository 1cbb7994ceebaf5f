/* Branches, barriers, hardware registers, clocks, and the instructions that only advise the hardware. */
#include "isa/wave.h"

#include <string.h>

enum {
    SHADER_CYCLES_PER_NANOSECOND = 2,
    SHORT_CYCLE_COUNTER_BITS = 20,
    WORKGROUP_BARRIER = -1,
    MESSAGE_FREE_REGISTERS = 3,
    MESSAGE_GET_REAL_TIME = 0x83,
    INDEX_MODE_SHIFT = 12,

    HARDWARE_MODE = 1,
    HARDWARE_MEMORY_BASES = 15,
    HARDWARE_FLAT_SCRATCH_LOW = 20,
    HARDWARE_FLAT_SCRATCH_HIGH = 21,
    HARDWARE_CYCLES_LOW = 29,
    HARDWARE_CYCLES_HIGH = 30
};

typedef struct control {
    operand operands[2];
    uint32_t word; /* The instruction's first, whose low half is its immediate. */
} control;

static const control *detail_of(const instruction *current)
{
    return current->detail;
}

static uint32_t word_of(const wave *self, const operand *source)
{
    return source->kind == OPERAND_REGISTER ? self->scalars[source->first] : (uint32_t)source->integer;
}

static void set_result(wave *self, const instruction *current, uint64_t value)
{
    const operand *result = &detail_of(current)->operands[0];
    for (unsigned i = 0; i < result->count; i++)
        self->scalars[result->first + i] = (uint32_t)(value >> 32 * i);
}

static void do_nothing(wave *self, const instruction *current)
{
    (void)self, (void)current;
}

/* Branches. */

static uint64_t next_address(const wave *self)
{
    const dispatch *work = self->owner->work;
    return work->code_address + (uint64_t)(self->next - work->code->instructions) * sizeof(uint32_t);
}

/* The program counter has 48 bits. */
static void jump_to(wave *self, uint64_t address)
{
    const dispatch *work = self->owner->work;
    uint64_t word = ((address - work->code_address) & low_mask(48)) / sizeof(uint32_t);
    if (word >= work->code->word_count)
        fault(self, "control leaves the program");
    self->next = &work->code->instructions[word];
}

static void branch_if(wave *self, const instruction *current, bool is_taken)
{
    if (is_taken)
        jump_to(self, next_address(self) + (uint64_t)(int16_t)detail_of(current)->word * sizeof(uint32_t));
}

#define BRANCH(name, condition)                              \
    static void name(wave *self, const instruction *current) \
    {                                                        \
        branch_if(self, current, condition);                 \
    }

BRANCH(branch, true)
BRANCH(branch_scc0, !self->scalars[SCC])
BRANCH(branch_scc1, self->scalars[SCC])
BRANCH(branch_vccz, !lane_mask(self, VCC))
BRANCH(branch_vccnz, lane_mask(self, VCC))
BRANCH(branch_execz, !active_lanes(self))
BRANCH(branch_execnz, active_lanes(self))

static void get_pc(wave *self, const instruction *current)
{
    set_result(self, current, next_address(self) & low_mask(self->owner->chip->generation >= 12 ? 48 : 64));
}

static void set_pc(wave *self, const instruction *current)
{
    jump_to(self, scalar_pair(self, detail_of(current)->operands[0].first));
}

static void swap_pc(wave *self, const instruction *current)
{
    uint64_t target = scalar_pair(self, detail_of(current)->operands[1].first);
    get_pc(self, current);
    jump_to(self, target);
}

static void trap(wave *self, const instruction *current)
{
    (void)current;
    fault(self, "the kernel traps");
}

static void run_past_end(wave *self, const instruction *current)
{
    (void)current;
    fault(self, "control runs past the program's end");
}

/* The barrier. */

static void release_if_complete(workgroup *group)
{
    if (group->signals < group->live_waves)
        return;
    group->signals = 0;
    group->phase++;
    group->release_cycle = group->latest_signal_cycle;
}

static void signal_barrier(wave *self, const instruction *current)
{
    (void)current;
    workgroup *group = self->group;
    self->signalled_phase = group->phase;
    group->signals++;
    group->latest_signal_cycle = max_u64(group->latest_signal_cycle, self->cycle);
    release_if_complete(group);
}

bool leave_barrier(wave *self)
{
    if (self->signalled_phase == self->group->phase)
        return false;
    self->state = WAVE_RUNS;
    self->cycle = max_u64(self->cycle, self->group->release_cycle);
    return true;
}

static void wait_at_barrier(wave *self, const instruction *current)
{
    (void)current;
    self->state = WAVE_AT_BARRIER;
}

static void barrier(wave *self, const instruction *current)
{
    signal_barrier(self, current);
    wait_at_barrier(self, current);
}

static void end_program(wave *self, const instruction *current)
{
    (void)current;
    workgroup *group = self->group;
    self->state = WAVE_ENDED;
    group->live_waves--;
    group->end_cycle = max_u64(group->end_cycle, self->cycle);
    release_if_complete(group);
}

/* Clocks. */

static uint64_t shader_cycles(void)
{
    return host_nanoseconds() * SHADER_CYCLES_PER_NANOSECOND;
}

static void answer_later(wave *self, const instruction *current, uint64_t value)
{
    register_use result = current->uses[0];
    result.queues = 1 << (self->owner->chip->generation >= 11 ? QUEUE_MESSAGE : QUEUE_SCALAR);
    set_result(self, current, value);
    enqueue(self, result, UINT64_MAX);
}

static void read_cycles(wave *self, const instruction *current)
{
    answer_later(self, current, shader_cycles());
}

static void read_real_time(wave *self, const instruction *current)
{
    answer_later(self, current, (uint64_t)((double)host_nanoseconds() / self->owner->work->tick_nanoseconds));
}

/* Hardware registers. An immediate names one, and a field of it. */

typedef struct hardware_field {
    unsigned number;
    unsigned shift;
    unsigned bits;
} hardware_field;

static hardware_field field_of(const instruction *current)
{
    uint32_t word = detail_of(current)->word;
    return (hardware_field){word & low_mask(6), word >> 6 & low_mask(5), (word >> 11 & low_mask(5)) + 1};
}

static uint32_t hardware_register(const wave *self, unsigned number)
{
    switch (number) {
    case HARDWARE_MODE:
        return self->mode;
    case HARDWARE_MEMORY_BASES:
        return SHARED_APERTURE | PRIVATE_APERTURE >> 16;
    case HARDWARE_CYCLES_LOW:
        return shader_cycles() & low_mask(self->owner->chip->generation >= 12 ? 32 : SHORT_CYCLE_COUNTER_BITS);
    case HARDWARE_CYCLES_HIGH:
        return (uint32_t)(shader_cycles() >> 32);
    default:
        fault(self, "this hardware register is not modelled");
    }
}

static void get_register(wave *self, const instruction *current)
{
    hardware_field field = field_of(current);
    set_result(self, current, hardware_register(self, field.number) >> field.shift & low_mask(field.bits));
}

static void set_register(wave *self, const instruction *current)
{
    hardware_field field = field_of(current);
    uint32_t *word = &self->mode;
    if (field.number == HARDWARE_FLAT_SCRATCH_LOW || field.number == HARDWARE_FLAT_SCRATCH_HIGH)
        word = &self->scalars[FLAT_SCRATCH + field.number - HARDWARE_FLAT_SCRATCH_LOW];
    else if (field.number != HARDWARE_MODE)
        fault(self, "this hardware register is not modelled");
    set_field(word, field.shift, field.bits, word_of(self, &detail_of(current)->operands[0]));
}

static void set_rounding(wave *self, const instruction *current)
{
    set_field(&self->mode, MODE_ROUNDING, 4, detail_of(current)->word);
}

static void set_subnormals(wave *self, const instruction *current)
{
    set_field(&self->mode, MODE_SUBNORMALS, 4, detail_of(current)->word);
}

/* The second source's field says which operands M0 then indexes. */
static void start_indexing(wave *self, const instruction *current)
{
    self->indexed_operands = detail_of(current)->word >> 8 & low_mask(4);
    set_field(&self->scalars[M0], 0, 8, word_of(self, &detail_of(current)->operands[0]));
    set_field(&self->scalars[M0], INDEX_MODE_SHIFT, 4, self->indexed_operands);
}

static void stop_indexing(wave *self, const instruction *current)
{
    (void)current;
    self->indexed_operands = 0;
}

/* Where a row has an `operand`, the low byte of the instruction must be that. */
static const struct control_form {
    const char *mnemonics;
    void (*execute)(wave *self, const instruction *current);
    uint8_t operand;
} forms[] = {
    {"s_nop v_nop s_delay_alu s_clause s_sleep s_setprio s_waitcnt_depctr s_wait_alu s_inst_prefetch "
     "s_set_inst_prefetch_distance s_icache_inv s_version",
     do_nothing},
    {"s_sendmsg", do_nothing, MESSAGE_FREE_REGISTERS},
    {"s_branch", branch},
    {"s_cbranch_scc0", branch_scc0},
    {"s_cbranch_scc1", branch_scc1},
    {"s_cbranch_vccz", branch_vccz},
    {"s_cbranch_vccnz", branch_vccnz},
    {"s_cbranch_execz", branch_execz},
    {"s_cbranch_execnz", branch_execnz},
    {"s_getpc_b64", get_pc},
    {"s_setpc_b64", set_pc},
    {"s_swappc_b64", swap_pc},
    {"s_trap s_sethalt", trap},
    {"s_code_end", run_past_end},
    {"s_endpgm", end_program},
    {"s_barrier", barrier},
    {"s_barrier_signal", signal_barrier, 0xc1 /* The inline constant WORKGROUP_BARRIER. */},
    {"s_barrier_wait", wait_at_barrier, (uint8_t)WORKGROUP_BARRIER},
    {"s_memtime", read_cycles},
    {"s_memrealtime", read_real_time},
    {"s_sendmsg_rtn_b64", read_real_time, MESSAGE_GET_REAL_TIME},
    /* Other messages are part of the way that clang traps on gfx11. */
    {"s_sendmsg s_sendmsg_rtn_b32", trap},
    {"s_getreg_b32", get_register},
    {"s_setreg_b32 s_setreg_imm32_b32", set_register},
    {"s_round_mode", set_rounding},
    {"s_denorm_mode", set_subnormals},
    {"s_set_gpr_idx_on", start_indexing},
    {"s_set_gpr_idx_off", stop_indexing},
};

bool decode_control(statement *text, instruction *decoded)
{
    for (const struct control_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (!is_listed(text->mnemonic, form->mnemonics) || (form->operand && form->operand != (uint8_t)text->words[0]))
            continue;
        /* What these spell out is read from the immediate. */
        text->modifier_count = 0;
        control detail = {{text->operands[0], text->operands[1]}, text->words[0]};
        note_operand(decoded, &text->operands[0]);
        note_operand(decoded, &text->operands[1]);
        if (strstr(text->mnemonic, "_vcc"))
            note_use(decoded, (register_use){VCC, (uint8_t)(text->lanes / 32), BOTH_HALVES});
        decoded->execute = form->execute;
        decoded->detail = duplicate(&detail, sizeof detail);
        return true;
    }
    return false;
}
