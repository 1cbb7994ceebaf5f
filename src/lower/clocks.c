/* Lowers IR_CLOCK, which is 64 bits of nanoseconds, to readings of the target's own counter. A counter with fewer bits
 * (QUIRK_NARROW_SUBGROUP_CLOCK, QUIRK_NARROW_DEVICE_CLOCK) is widened from an earlier reading, and its ticks are then
 * multiplied by its period. All of PTX's clocks are this one, so to a kernel a cycle seems to take a nanosecond. */
#include "ir/builder.h"
#include "ir/ssa.h"
#include "lower/passes.h"

static bool is_unlowered_clock(const ir_instruction *instruction)
{
    return instruction->op == IR_CLOCK && !(instruction->mode.flags & IR_NATIVE);
}

static ir_value read_counter(ir_builder *builder)
{
    return ir_build(builder, IR_CLOCK, IR_I64, (ir_mode){.flags = IR_NATIVE}, NULL, 0);
}

/* Reads a counter of which only the low `bits` may be valid. The result is the first time, at or after `earlier`, that
 * has those low bits. That is right if the counter has not wrapped all the way round since `earlier`. If the counter
 * turns out to have all 64 bits, the maximum picks the counter itself. */
static ir_value read_widened(ir_builder *builder, ir_value earlier, unsigned bits)
{
    ir_value counter = read_counter(builder);
    ir_value difference = ir_build_binary(builder, IR_SUB, counter, earlier);
    ir_value elapsed = ir_build_with_constant(builder, IR_AND, difference, (UINT64_C(1) << bits) - 1);
    return ir_build_binary(builder, IR_UMAX, ir_build_binary(builder, IR_ADD, earlier, elapsed), counter);
}

/* Widens the counter from the latest time that the host or any thread has stored in HIDDEN_LATEST_CLOCK, and updates
 * that time. The load acquires so that it stays before the reading. If it came after, it could see a time later than
 * the reading, and the counter would seem to have wrapped. */
static ir_value widen_for_device(ir_builder *builder, unsigned bits)
{
    ir_mode mode = {
        .flags = IR_NEVER_POLLS, .space = IR_SPACE_GLOBAL, .order = IR_ORDER_ACQUIRE, .scope = IR_SCOPE_DEVICE};
    ir_value latest = ir_build_hidden(builder, HIDDEN_LATEST_CLOCK, 0);
    ir_value ticks = read_widened(builder, ir_build_load(builder, IR_I64, mode, latest), bits);
    mode.kind = IR_ATOMIC_UMAX;
    mode.order = IR_ORDER_RELEASE;
    ir_build(builder, IR_ATOMIC, IR_I64, mode, IR_OPERANDS(latest, ticks));
    return ticks;
}

/* Widens the counter from this thread's previous reading, which the variable `latest` holds. */
static ir_value widen_for_thread(ir_builder *builder, unsigned bits, uint32_t latest)
{
    ir_value ticks = read_widened(builder, ir_build_get(builder, latest), bits);
    ir_build_set(builder, latest, ticks);
    return ticks;
}

static ir_value read_ticks(ir_builder *builder, const target *device, uint32_t latest)
{
    if (!device->clock.bits)
        return read_counter(builder);
    if (device->clock.is_host_time && target_has(device, FEATURE_BUFFER_INT64_ATOMICS))
        return widen_for_device(builder, device->clock.bits);
    return widen_for_thread(builder, device->clock.bits, latest);
}

/* Multiplies ticks by the period, which is a fixed-point number of nanoseconds. For a named target with CAN_SPECIALIZE,
 * the period is a specialization constant. */
static ir_value to_nanoseconds(ir_builder *builder, const target *device, ir_value ticks)
{
    bool is_known = device->is_device || !target_can(device, CAN_SPECIALIZE);
    if (is_known && device->clock.period % CLOCK_NANOSECOND == 0)
        return ir_build_with_constant(builder, IR_MUL, ticks, device->clock.period / CLOCK_NANOSECOND);
    ir_value period = is_known ? ir_constant(builder->function, IR_I32, device->clock.period)
                               : ir_build_special(builder, IR_SPECIAL_CLOCK_PERIOD, 0);
    period = ir_build_resize(builder, IR_I64, period, false);
    ir_value whole = ir_build_with_constant(builder, IR_USHR, period, CLOCK_FRACTION_BITS);
    ir_value fraction = ir_build_with_constant(builder, IR_SHL, period, 64 - CLOCK_FRACTION_BITS);
    ir_value product = ir_build_binary(builder, IR_MUL, ticks, whole);
    return ir_build_binary(builder, IR_ADD, product, ir_build_binary(builder, IR_UMUL_HIGH, ticks, fraction));
}

bool lower_clocks(const pass_context *pass)
{
    const target *device = pass->target;
    ir_function *kernel = ir_kernel(pass->module);
    if (!ir_has_any(kernel, is_unlowered_clock))
        return false;
    uint32_t latest = ir_add_variable(kernel, IR_I64, "latest_clock");
    ir_builder builder = ir_builder_before(kernel, ir_block_at(kernel, IR_ENTRY_BLOCK)->first);
    ir_build_set(&builder, latest, ir_constant(kernel, IR_I64, 0));
    ir_for_each_value (kernel, value) {
        if (!is_unlowered_clock(ir_at(kernel, value)))
            continue;
        builder = ir_builder_before(kernel, value);
        ir_replace(kernel, value, to_nanoseconds(&builder, device, read_ticks(&builder, device, latest)));
    }
    ir_promote_variables(kernel);
    return true;
}
