#include "cases.h"

#include "oracle.h"

#include <math.h>

enum {
    CORE_EDGES = 20
};

/* SplitMix64. */
static uint64_t next(uint64_t *state)
{
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

/* Random bits, often with a long run of zeros or of ones in them. */
static uint64_t streaky_bits(unsigned count, uint64_t *state)
{
    uint64_t bits = next(state);
    uint64_t run = ones(next(state) % (count + 1));
    run ^= next(state) % 2 ? ones(next(state) % 3) : 0;
    uint64_t choices[] = {bits, bits & ~run, bits | run, bits & run};
    return choices[next(state) % 4] & ones(count);
}

static uint64_t integer_edge(const number_type *type, uint64_t index)
{
    static const unsigned powers[] = {0, 1, 3, 7, 8, 15, 16, 24, 31, 32, 53, 63, 11, 25, 54};
    uint64_t value = (UINT64_C(1) << powers[index / 6 % (sizeof powers / sizeof *powers)]) + index / 2 % 3 - 1;
    return (index % 2 ? -value : value) & ones(type->bits);
}

static uint64_t float_edge(const number_type *type, uint64_t index)
{
    static const double values[] = {0.5,    1.5,     2.5,     126,     127.5,    128,      149,
                                    255.5,  448,     464,     32767.5, 57344,    61440,    65504,
                                    65520,  65535.5, 0x1p23,  0x1p31,  0x1p32,   0x1p52,   0x1p63,
                                    0x1p64, 0x1p126, 0x1p127, 0x1p-25, 0x1p-126, 0x1p-150, 0x1p128};
    uint64_t normal = UINT64_C(1) << type->fraction_bits;
    uint64_t one = ones(type->exponent_bits - 1) * normal;
    uint64_t infinity = ones(type->exponent_bits) * normal;
    uint64_t core[CORE_EDGES / 2] = {
        0, 1, normal - 1, normal, one - 1, one, infinity - 1, infinity, infinity + 1, infinity + normal / 2};
    uint64_t sign = index % 2 << (type->bits - 1);
    if (index < CORE_EDGES)
        return sign | core[index / 2];
    index = (index - CORE_EDGES) / 2;
    uint64_t neighbour = nearest_float(type, values[index / 3 % (sizeof values / sizeof *values)]) + index % 3 - 1;
    return sign | (neighbour & ones(type->bits - 1));
}

static uint64_t edge(const number_type *type, uint64_t index)
{
    return type->exponent_bits ? float_edge(type, index) : integer_edge(type, index);
}

static uint64_t random_value(const number_type *type, uint64_t *state)
{
    if (next(state) % 8 == 0)
        return edge(type, next(state) % EDGE_CASES);
    uint64_t negative = next(state) % 2;
    if (!type->exponent_bits) {
        uint64_t value = streaky_bits(type->bits - next(state) % type->bits / 2, state);
        return (negative ? -value : value) & ones(type->bits);
    }
    uint64_t bias = ones(type->exponent_bits - 1);
    uint64_t offset = next(state);
    uint64_t fields[] = {offset,         offset % 16 + bias - 8,      offset % 16 + bias - 8,  offset % 96 + bias - 30,
                         offset % 6 - 3, offset % 32 + bias / 2 - 16, offset % 32 + bias - 152};
    uint64_t field = fields[next(state) % (sizeof fields / sizeof *fields)] & ones(type->exponent_bits);
    return negative << (type->bits - 1) | field << type->fraction_bits | streaky_bits(type->fraction_bits, state);
}

/* Makes the last operand cancel most of the product, or makes the product nearly half of its last place. */
static void entangle(const number_type *type, uint64_t *lane, uint64_t *state)
{
    double product = decode_float(type, lane[0]) * decode_float(type, lane[1]);
    uint64_t choice = next(state) % 8;
    if (choice < 2)
        lane[2] = nearest_float(type, -product) ^ streaky_bits(2, state);
    else if (choice == 2)
        lane[2] = nearest_float(type, ldexp(product, -(int)type->fraction_bits * 2));
    else if (choice == 3)
        lane[1] = nearest_float(type, ldexp(decode_float(type, lane[2]), -(int)type->fraction_bits - 1) /
                                          decode_float(type, lane[0]));
    else if (choice == 4)
        lane[1] = lane[0] ^ streaky_bits(type->fraction_bits, state) ^ next(state) % 2 << (type->bits - 1);
}

void make_case(const number_type *type, uint64_t index, bool exhaustive, uint64_t *sources)
{
    uint64_t state = index << 32;
    sources[0] = sources[1] = sources[2] = 0;
    for (unsigned shift = 0; shift < type->bits * type->lanes; shift += type->bits) {
        uint64_t lane[MAX_SOURCES];
        for (unsigned i = 0; i < MAX_SOURCES; i++)
            lane[i] = random_value(type, &state);
        if (index < CORE_EDGES * CORE_EDGES) {
            lane[0] = edge(type, index % CORE_EDGES);
            lane[1] = edge(type, index / CORE_EDGES);
            lane[2] = edge(type, next(&state) % CORE_EDGES);
        } else if (index < EDGE_CASES) {
            lane[0] = edge(type, index - CORE_EDGES * CORE_EDGES + CORE_EDGES);
        } else {
            if (exhaustive && type->bits <= 16)
                lane[0] = (type->bits == 8 ? index >> shift : index * (shift + 1)) & ones(type->bits);
            if (type->exponent_bits)
                entangle(type, lane, &state);
        }
        for (unsigned i = 0; i < MAX_SOURCES; i++)
            sources[i] |= lane[i] << shift;
    }
}
