/* Holds CUDA's maths library, as nvcc compiles it, to its documented error bounds. The reference is the host's library
 * in long double.
 *
 *   test-float-libdevice PTX RUNNER [CASES [KERNEL...]] */

#include "cases.h"
#include "oracle.h"
#include "tests/harness/runner.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_CASES = 1 << 16,
    BISECTIONS = 80,
    BESSEL_ULP_LIMIT = 8 /* Past this argument, the bound is an absolute error. */
};

static long double sine_of_half_turns(long double x)
{
    long double reduced = remainderl(x, 2);
    if (fabsl(reduced) > 0.5L)
        reduced = copysignl(1, reduced) - reduced;
    return sinl(reduced * acosl(-1));
}

/* `complement` is 1 - |y|, which has the precision in the tails. */
static long double inverse_erf(long double y, long double complement)
{
    if (!(complement > 0) || y == 0)
        return complement < 0 ? NAN : y * (y == 0 ? 1 : INFINITY);
    long double low = fabsl(y) / 2;
    long double high = 32 * fabsl(y);
    for (int step = 0; step < BISECTIONS; step++) {
        long double middle = (low + high) / 2;
        bool is_low = complement < 0.5L ? erfcl(middle) > complement : erfl(middle) < fabsl(y);
        *(is_low ? &low : &high) = middle;
    }
    return copysignl(low, y);
}

static long double inverse_erfc(long double y)
{
    return inverse_erf(1 - y, y < 1 ? y : 2 - y);
}

#define FUNCTION(name, arguments, reference, single_bound, double_bound) \
    static long double reference_##name(long double x, long double y)    \
    {                                                                    \
        (void)y;                                                         \
        return reference;                                                \
    }
#include "libdevice.def"
#undef FUNCTION

typedef struct function {
    const char *kernel;
    const char *type;
    long double (*reference)(long double x, long double y);
    uint64_t bound;
} function;

static const function functions[] = {
#define FUNCTION(name, arguments, reference, single_bound, double_bound) \
    {"f32_" #name, "f32", reference_##name, single_bound}, {"f64_" #name, "f64", reference_##name, double_bound},
#include "libdevice.def"
#undef FUNCTION
};

static bool is_bessel(const function *tested)
{
    return strstr("j0 j1 y0 y1", tested->kernel + strlen("f32_"));
}

/* Where CUDA states a looser bound, or none. */
static bool is_exempt(const function *tested, bool is_single, double x, long double error)
{
    if (tested->reference == reference_lgamma)
        return x > (is_single ? -10.001 : -23.0001) && x < -2.2637;
    return is_bessel(tested) && fabs(x) >= BESSEL_ULP_LIMIT && fabsl(error) <= (is_single ? 2.2e-6 : 5e-12);
}

static int64_t rank(const number_type *type, uint64_t bits)
{
    int64_t magnitude = (int64_t)(bits & ones(type->bits - 1));
    return bits >> (type->bits - 1) ? -magnitude : magnitude;
}

static uint64_t error_in_units(const function *tested, const uint64_t *arguments, uint64_t result)
{
    const number_type *type = find_type(tested->type);
    double x = decode_float(type, arguments[0]);
    double actual = decode_float(type, result);
    long double exact = tested->reference(x, decode_float(type, arguments[1]));
    if (isnan(exact) || isnan(actual))
        return isnan(exact) && isnan(actual) ? 0 : UINT64_MAX;
    if (is_exempt(tested, type->bits == 32, x, actual - exact))
        return 0;
    int64_t expected = rank(type, nearest_float(type, type->bits == 32 ? (float)exact : (double)exact));
    int64_t found = rank(type, result);
    return found > expected ? (uint64_t)found - (uint64_t)expected : (uint64_t)expected - (uint64_t)found;
}

static bool meets_bound(const function *tested, const runner *where, const char *ptx, size_t count)
{
    const number_type *type = find_type(tested->type);
    uint64_t(*arguments)[2] = calloc(count, sizeof *arguments);
    uint64_t *results = calloc(count, sizeof *results);
    if (!arguments || !results)
        abort();
    for (size_t i = 0; i < count; i++) {
        uint64_t sources[MAX_SOURCES];
        make_case(type, i, false, sources);
        /* C leaves open what a signalling NaN does to pow and hypot. */
        for (size_t j = 0; j < 2; j++)
            arguments[i][j] = isnan(decode_float(type, sources[j])) ? nearest_float(type, NAN) : sources[j];
    }
    runner_run(where, &(job){ptx, tested->kernel, count, arguments, count * sizeof *arguments, results,
                             count * sizeof *results});
    uint64_t worst = 0;
    size_t place = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t error = error_in_units(tested, arguments[i], results[i]);
        place = error > worst ? i : place;
        worst = error > worst ? error : worst;
    }
    printf("%s: %llu of %llu units", tested->kernel, (unsigned long long)worst, (unsigned long long)tested->bound);
    if (worst > tested->bound) {
        printf(", WRONG: %a and %a give %a", decode_float(type, arguments[place][0]),
               decode_float(type, arguments[place][1]), decode_float(type, results[place]));
    }
    putchar('\n');
    free(arguments);
    free(results);
    return worst <= tested->bound;
}

static char *read_text(const char *path)
{
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&text, &capacity, '\0', file) < 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    fclose(file);
    return text;
}

int main(int count, char **arguments)
{
    _Static_assert(LDBL_MANT_DIG > DBL_MANT_DIG, "the reference needs more precision than a double has");
    if (count < 3) {
        fprintf(stderr, "usage: %s PTX RUNNER [CASES [KERNEL...]]\n", arguments[0]);
        return 2;
    }
    char *ptx = read_text(arguments[1]);
    runner where = runner_open(arguments[2]);
    size_t cases = count > 3 ? strtoul(arguments[3], NULL, 0) / RUNNER_BLOCK * RUNNER_BLOCK : DEFAULT_CASES;
    size_t tried = 0;
    size_t passed = 0;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        bool chosen = count <= 4;
        for (int j = 4; j < count; j++)
            chosen |= !strcmp(arguments[j], functions[i].kernel);
        tried += chosen;
        passed += chosen && meets_bound(&functions[i], &where, ptx, cases);
    }
    printf("%zu of %zu functions meet their bounds\n", passed, tried);
    runner_close(&where);
    free(ptx);
    return tried && passed == tried ? EXIT_SUCCESS : EXIT_FAILURE;
}
