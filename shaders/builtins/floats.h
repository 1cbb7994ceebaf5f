/* The float builtins, which src/lower/float*.c calls where the device's own instruction is not enough. They take and
 * return floats as bits. Arguments after the operands are constant at each call, and fold away in the driver.
 *
 * A float operation in a builtin is never lowered: it is the device's instruction, with no more than Vulkan's
 * guarantees. So add, multiply and convert round to nearest, subnormals may be flushed, and the hardware_* functions
 * have an error, and give anything outside their domains. */
#ifndef BUILTINS_FLOATS_H
#define BUILTINS_FLOATS_H

#include "ir/mode.h"

/* No subnormal meets float arithmetic in these, so they are exact on any device. */
uint32_t fma_f32(uint32_t a, uint32_t b, uint32_t c, ir_rounding rounding);
uint64_t fma_f64(uint64_t a, uint64_t b, uint64_t c, ir_rounding rounding);
uint32_t divide_f32(uint32_t a, uint32_t b, ir_rounding rounding);
uint64_t divide_f64(uint64_t a, uint64_t b, ir_rounding rounding);
uint32_t square_root_f32(uint32_t x, ir_rounding rounding);
uint64_t square_root_f64(uint64_t x, ir_rounding rounding);
uint64_t round_f64(uint64_t x, ir_rounding rounding); /* To an integer. */

/* To a narrower format. An infinity gives the magnitude `limit`, and no number gives more. */
uint32_t narrow_f32(uint32_t x, int exponent_bits, int fraction_bits, uint32_t limit, ir_rounding rounding);
uint64_t narrow_f64(uint64_t x, int exponent_bits, int fraction_bits, uint64_t limit, ir_rounding rounding);
uint64_t integer_to_float(uint64_t x, int is_signed, int exponent_bits, int fraction_bits, ir_rounding rounding);
uint32_t e4m3_to_f16(uint32_t x);

/* To nearest, and quicker if the device's fma rounds once. */
uint32_t divide_nearest_f32(uint32_t a, uint32_t b, int fuses);
uint32_t square_root_nearest_f32(uint32_t x, int fuses);

/* The rest keep subnormals only if the device does. */

/* Gives a result that was rounded to nearest a direction, by the sign of what rounding took from it. */
uint32_t redirect_f32(uint32_t nearest, uint32_t error, ir_rounding rounding);
uint32_t add_directed_f32(uint32_t a, uint32_t b, ir_rounding rounding);
uint64_t add_directed_f64(uint64_t a, uint64_t b, ir_rounding rounding);

/* To nearest. */
uint32_t fma_f32_by_f64(uint32_t a, uint32_t b, uint32_t c);

/* The operands are halves widened to f32, and the result is an f32 that narrows to the right half. */
uint32_t fma_f16(uint32_t a, uint32_t b, uint32_t c);
uint32_t fma_bf16(uint32_t a, uint32_t b, uint32_t c);

/* Within the errors that PTX states for .approx. */
uint32_t exp2_f32(uint32_t x);
uint32_t log2_f32(uint32_t x);
uint32_t sin_f32(uint32_t x);
uint32_t cos_f32(uint32_t x);
uint32_t tanh_f32(uint32_t x);

/* These read and write the high word alone, and flush subnormals. */
uint64_t rough_reciprocal_f64(uint64_t x);
uint64_t rough_reciprocal_root_f64(uint64_t x);

#ifdef __NVPTX__
#define hardware_reciprocal(x) __nvvm_div_approx_ftz_f(1, x)
#define hardware_reciprocal_root __nvvm_rsqrt_approx_ftz_f
#define hardware_exp2 __nvvm_ex2_approx_ftz_f
#else
/* The tests define these, with each error that Vulkan allows. */
float hardware_reciprocal(float x);
float hardware_reciprocal_root(float x);
float hardware_exp2(float x);
#endif

#define BIT_CAST(to, from, value) \
    ((union {                     \
         from source;             \
         to result;               \
     }){value}                    \
         .result)
#define as_f32(bits) BIT_CAST(float, uint32_t, bits)
#define as_f64(bits) BIT_CAST(double, uint64_t, bits)
#define f32_bits(value) BIT_CAST(uint32_t, float, value)
#define f64_bits(value) BIT_CAST(uint64_t, double, value)

/* A builtin makes no calls. */
#define INLINE inline __attribute__((always_inline))

#endif
