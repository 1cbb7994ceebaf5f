#include "formats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    HALF_BITS = 11,
    Q4_K_SCALE_BITS = 6
};

typedef struct q4_0_block {
    half scale;
    uint8_t nibbles[16];
} q4_0_block;

typedef struct q8_0_block {
    half scale;
    int8_t values[32];
} q8_0_block;

typedef struct q4_k_block {
    half scale;
    half offset_scale;
    uint8_t factors[3][4];
    uint8_t nibbles[4][32];
} q4_k_block;

typedef struct q6_k_block {
    uint8_t nibbles[2][64];
    uint8_t high_bits[2][32];
    int8_t factors[16];
    half scale;
} q6_k_block;

/* Fields of `width` bits fill the lowest bits of `count` bytes first, then the next bits of the same bytes. */
static int field(const uint8_t *bytes, unsigned count, unsigned width, unsigned index)
{
    return bytes[index % count] >> (index / count * width) & ((1 << width) - 1);
}

static weight decode_q4_0(const void *bytes, unsigned index)
{
    const q4_0_block *block = bytes;
    double scale = half_to_double(block->scale);
    return (weight){scale * field(block->nibbles, 16, 4, index), scale * 8};
}

static weight decode_q8_0(const void *bytes, unsigned index)
{
    const q8_0_block *block = bytes;
    return (weight){half_to_double(block->scale) * block->values[index], 0};
}

/* Each of eight groups has a 6-bit factor for its scale (kind 0) and one for its offset (kind 1). Those of the last
 * four groups are split between the third word and the two bits that the first four leave in each byte. */
static int q4_k_factor(const q4_k_block *block, unsigned kind, unsigned group)
{
    uint8_t byte = block->factors[kind][group % 4];
    if (group < 4)
        return byte & ((1 << Q4_K_SCALE_BITS) - 1);
    return (byte >> Q4_K_SCALE_BITS) << 4 | field(block->factors[2], 4, 4, kind * 4 + group % 4);
}

static weight decode_q4_k(const void *bytes, unsigned index)
{
    const q4_k_block *block = bytes;
    unsigned group = index / GROUP_VALUES;
    int value = field(block->nibbles[index / 64], 32, 4, index % 64);
    return (weight){half_to_double(block->scale) * q4_k_factor(block, 0, group) * value,
                    half_to_double(block->offset_scale) * q4_k_factor(block, 1, group)};
}

static weight decode_q6_k(const void *bytes, unsigned index)
{
    const q6_k_block *block = bytes;
    int low = field(block->nibbles[index / 128], 64, 4, index % 128);
    int high = field(block->high_bits[index / 128], 32, 2, index % 128);
    int value = block->factors[index / 16] * ((high << 4 | low) - 32);
    return (weight){half_to_double(block->scale) * value, 0};
}

const weight_format q4_0 = {"Q4_0", 2, 32, sizeof(q4_0_block), true, 0, 1, HALF_BITS, decode_q4_0};
const weight_format q8_0 = {"Q8_0", 8, 32, sizeof(q8_0_block), false, 0, 1, HALF_BITS, decode_q8_0};
const weight_format q4_k = {"Q4_K", 12, 256, sizeof(q4_k_block), true, 0, 2, HALF_BITS - Q4_K_SCALE_BITS, decode_q4_k};
const weight_format q6_k = {"Q6_K", 14,        256,        sizeof(q6_k_block), false, offsetof(q6_k_block, scale),
                            1,      HALF_BITS, decode_q6_k};

/* Of either sign, between 1/64 and 1/32, and with no more than `bits` significant bits. */
static half random_scale(library *llama, int bits)
{
    int significand = random_integer(llama, 1 << (bits - 1), (1 << bits) - 1);
    return half_from_double(ldexp(random_integer(llama, 0, 1) ? significand : -significand, -5 - bits));
}

static void fill_block(library *llama, const weight_format *format, uint8_t *block)
{
    for (unsigned i = 0; i < format->block_bytes; i++)
        block[i] = (uint8_t)random_integer(llama, 0, UINT8_MAX);
    for (unsigned i = 0; i < format->scale_count; i++) {
        half scale = random_scale(llama, format->scale_bits);
        memcpy(block + format->scale_position + i * sizeof scale, &scale, sizeof scale);
    }
}

static activation_group random_group(library *llama)
{
    activation_group group;
    int sum;
    do {
        sum = 0;
        for (size_t i = 0; i < GROUP_VALUES; i++) {
            group.values[i] = (int8_t)random_integer(llama, -INT8_MAX, INT8_MAX);
            sum += group.values[i];
        }
    } while (abs(sum) > 1 << HALF_BITS);
    double scale = ldexp(1, random_integer(llama, -8, -6));
    group.scale = half_from_double(scale);
    group.scaled_sum = half_from_double(scale * sum);
    return group;
}

static expectation dot_product(const weight *row, const activation_group *column, size_t group_count)
{
    expectation sum = {0, 0};
    for (const activation_group *group = column; group < column + group_count; group++) {
        double scale = half_to_double(group->scale);
        for (size_t i = 0; i < GROUP_VALUES; i++, row++) {
            double activation = scale * group->values[i];
            sum.value += (row->scaled - row->offset) * activation;
            sum.magnitude += (fabs(row->scaled) + fabs(row->offset)) * fabs(activation);
        }
    }
    return sum;
}

static const expectation *multiply(library *llama, const product *work, const uint8_t *blocks)
{
    const weight_format *format = work->format;
    expectation *expected = arena_new_array(llama->memory, expectation, work->rows * work->columns);
    weight *decoded = arena_new_array(llama->memory, weight, work->depth);
    for (unsigned row = 0; row < work->rows; row++) {
        for (unsigned i = 0; i < work->depth; i++) {
            size_t block = row * work->blocks_in_row + i / format->block_values;
            decoded[i] = format->decode(blocks + block * format->block_bytes, i % format->block_values);
        }
        for (unsigned column = 0; column < work->columns; column++) {
            const activation_group *groups = work->activations + column * work->groups_in_column;
            expected[column * work->rows + row] = dot_product(decoded, groups, work->groups_in_column);
        }
    }
    return expected;
}

product random_product(library *llama, const weight_format *format, unsigned rows, unsigned columns, unsigned depth)
{
    product work = {format, rows, columns, depth, depth / format->block_values, depth / GROUP_VALUES};
    size_t block_count = rows * work.blocks_in_row;
    uint8_t *blocks = arena_allocate(llama->memory, block_count, format->block_bytes);
    for (size_t i = 0; i < block_count; i++)
        fill_block(llama, format, blocks + i * format->block_bytes);
    work.weights = upload(llama, blocks, block_count * format->block_bytes);

    size_t group_count = columns * work.groups_in_column;
    activation_group *groups = arena_new_array(llama->memory, activation_group, group_count);
    for (size_t i = 0; i < group_count; i++)
        groups[i] = random_group(llama);
    work.activations = groups;
    work.results = allocate_floats(llama, rows * columns);
    work.expected = multiply(llama, &work, blocks);
    return work;
}

/* A result has up to 160 roundings, each of a partial sum. With random signs those sums are under a tenth of the terms'
 * magnitudes, and the errors grow as the root of their number, so four roundings of the magnitudes cover them. */
void compare_product(library *llama, const char *kernel, const product *work)
{
    const char *title = format_string(llama->memory, "%s, %s, %u x %u x %u", kernel, work->format->name, work->rows,
                                      work->depth, work->columns);
    compare(llama, title, work->results, work->expected, work->rows * work->columns, 4 * F32_ROUNDING);
}
