/* What each atomic instruction leaves in memory. */
#include "isa/memory.h"

#include <math.h>
#include <stdio.h>

#define ATOMIC(name, result)                                                                             \
    static uint64_t name(const atomic_operands *given)                                                   \
    {                                                                                                    \
        __attribute__((unused)) uint64_t old = given->old, value = given->value, second = given->second; \
        return (result);                                                                                 \
    }

#define SIGNED(number) sign_extend(number, given->bits)
#define REAL(number) real_from_bits(format_of_size(given->bits), number)

static uint64_t sum_in(const float_format *format, uint64_t a, uint64_t b, bool flushes)
{
    if (flushes)
        return flush_subnormal(format, sum_in(format, flush_subnormal(format, a), flush_subnormal(format, b), false));
    return bits_from_real(format, real_from_bits(format, a) + real_from_bits(format, b));
}

static uint64_t packed_sum(const float_format *format, uint64_t a, uint64_t b)
{
    return sum_in(format, a >> 16, b >> 16, false) << 16 | sum_in(format, (uint16_t)a, (uint16_t)b, false);
}

static bool is_below(double a, double b)
{
    return a < b || (a == b && signbit(a));
}

ATOMIC(exchange, value)
ATOMIC(compare_exchange, old == second ? value : old)
ATOMIC(add, old + value)
ATOMIC(subtract, old - value)
ATOMIC(increment, old >= value ? 0 : old + 1)
ATOMIC(decrement, !old || old > value ? value : old - 1)
ATOMIC(minimum, min_u64(old, value))
ATOMIC(maximum, max_u64(old, value))
ATOMIC(signed_minimum, SIGNED(value) < SIGNED(old) ? value : old)
ATOMIC(signed_maximum, SIGNED(value) > SIGNED(old) ? value : old)
ATOMIC(both, old &value)
ATOMIC(either, old | value)
ATOMIC(one_of, old ^ value)
ATOMIC(real_sum, sum_in(format_of_size(given->bits), old, value, given->flushes))
ATOMIC(real_minimum, isnan(REAL(old)) || is_below(REAL(value), REAL(old)) ? value : old)
ATOMIC(real_maximum, isnan(REAL(old)) || is_below(REAL(old), REAL(value)) ? value : old)
ATOMIC(half_sums, packed_sum(&f16_format, old, value))
ATOMIC(brain_half_sums, packed_sum(&bf16_format, old, value))

/* Without the digits of their sizes. */
static const struct atomic_form {
    const char *names;
    atomic_function *function;
} forms[] = {
    {"swap swap_b wrxchg_b storexchg_b", exchange},
    {"cmpswap cmpswap_b cmpst_b cmpstore_b", compare_exchange},
    {"add add_u append", add},
    {"sub sub_u consume", subtract},
    {"inc inc_u", increment},
    {"dec dec_u", decrement},
    {"umin min_u", minimum},
    {"umax max_u", maximum},
    {"smin min_i", signed_minimum},
    {"smax max_i", signed_maximum},
    {"and and_b", both},
    {"or or_b", either},
    {"xor xor_b", one_of},
    {"add_f", real_sum},
    {"fmin min_f min_num_f", real_minimum},
    {"fmax max_f max_num_f", real_maximum},
    {"pk_add_f", half_sums},
    {"pk_add_bf", brain_half_sums},
};

atomic_function *find_atomic(const char *name, unsigned *bytes)
{
    char stem[NAME_CAPACITY];
    snprintf(stem, sizeof stem, "%s", name);
    *bytes = remove_part(stem, "_x2") || strstr(stem, "64") ? sizeof(uint64_t) : sizeof(uint32_t);
    stem[strcspn(stem, "0123456789")] = '\0';
    for (const struct atomic_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (is_listed(stem, form->names))
            return form->function;
    }
    return NULL;
}
