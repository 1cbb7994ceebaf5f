/* The pools of registers, and the templates that choose from them. */
#include "scheduling.h"

#include "tests/harness/random.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    TEMPLATE_CAPACITY = 1024
};

/* The two templates take a register's number. */
static const struct pool {
    char letter;
    uint32_t count;
    const char *type;
    const char *set;
    const char *fold;
} pools[] = {
    {'w', 7, "b32", "mad.lo.u32 first, first, 1664525, second; shr.u32 w%u, first, <0|0|7|24|29>;", "mov.b32 t0, w%u;"},
    {'d', 3, "b64", "mul.wide.<u|s>32 d%u, first, $w;", "mov.b64 {t0, t1}, d%u; mad.lo.u32 t0, t1, 31, t0;"},
    {'h', 3, "b16", "cvt.u16.u32 h%u, $w;", "cvt.u32.u16 t0, h%u;"},
    {'f', 3, "f32", "cvt.rn.f32.s16 f%u, $h;", "mov.b32 t0, f%u;"},
    {'p', 4, "pred", "setp.<lt|gt>.s32 p%u, $w, $w;", "selp.u32 t0, 1, 0, p%u;"},
    {'g', 3, "b64"},
};

uint32_t pick(generator *state, uint32_t limit)
{
    return random_below(&state->seed, limit);
}

static void emit_register(generator *state, char letter)
{
    const struct pool *pool = pools;
    while (pool->letter != tolower(letter))
        pool++;
    uint32_t number =
        isupper(letter) ? 1 + random_below(&state->destination_seed, pool->count - 1) : pick(state, pool->count);
    text_printf(&state->out, "%c%u", pool->letter, number);
}

/* Small numbers, and numbers near a power of two, are what an optimiser has rules for. */
static void emit_constant(generator *state, char letter)
{
    unsigned bits = letter == 'h' ? 16 : letter == 'w' ? 32 : 64;
    uint64_t value = pick(state, 3);
    uint32_t kind = pick(state, 4);
    if (kind == 1)
        value = pick(state, 2 * bits);
    if (kind == 2)
        value = (UINT64_C(1) << pick(state, bits)) - pick(state, 2);
    for (int i = 0; kind == 3 && i < 2; i++)
        value = value << 32 | pick(state, UINT32_MAX);
    if (!pick(state, 4))
        value = ~value;
    text_printf(&state->out, "0x%" PRIx64, value & UINT64_MAX >> (64 - bits));
}

static void emit_guard(generator *state)
{
    if (pick(state, 6))
        return;
    text_printf(&state->out, pick(state, 2) ? "@" : "@!");
    emit_register(state, 'p');
    text_printf(&state->out, " ");
}

static void emit_number(generator *state, char digit)
{
    uint32_t source = pick(state, NUMBER_SOURCES + 3);
    if (source < NUMBER_SOURCES)
        text_printf(&state->out, "%s%u", digit == '0' ? "zero" : "one", source);
    else
        text_append(&state->out, &digit, 1);
}

/* From just after a '<', the start of one of the texts. */
static const char *choose_text(generator *state, const char *cursor)
{
    uint32_t count = 1;
    for (const char *scan = cursor; *scan != '>'; scan++)
        count += *scan == '|';
    for (uint32_t skipped = pick(state, count); skipped; skipped--)
        cursor = strchr(cursor, '|') + 1;
    return cursor;
}

static const char *emit_piece(generator *state, const char *cursor)
{
    switch (*cursor) {
    case '<':
        return choose_text(state, cursor + 1);
    case '|':
    case '>':
        return strchr(cursor, '>') + 1;
    case '$':
    case '#':
        if (cursor[1] == '?')
            emit_guard(state);
        else if (isdigit(cursor[1]))
            emit_number(state, cursor[1]);
        else if (*cursor == '#' && !pick(state, 3))
            emit_constant(state, cursor[1]);
        else
            emit_register(state, cursor[1]);
        return cursor + 2;
    case '~':
        text_printf(&state->out, "%u", state->scope.number);
        return cursor + 1;
    case ';':
        text_printf(&state->out, ";\n");
        return cursor + 1 + (cursor[1] == ' ');
    default: {
        size_t length = strcspn(cursor, "<|>$#~;");
        text_append(&state->out, cursor, length);
        return cursor + length;
    }
    }
}

void emit(generator *state, const char *format, ...)
{
    char template[TEMPLATE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(template, sizeof template, format, arguments);
    va_end(arguments);
    for (const char *cursor = template; *cursor;)
        cursor = emit_piece(state, cursor);
}

void write_registers(generator *state)
{
    for (const struct pool *pool = pools; pool < pools + COUNT_OF(pools); pool++) {
        text_printf(&state->out, ".reg .%s %c<%u>;\n", pool->type, pool->letter, pool->count);
        for (uint32_t i = 0; pool->set && i < pool->count; i++)
            emit(state, pool->set, i);
    }
}

void write_register_checksum(generator *state)
{
    uint32_t offset = REGION_BYTES;
    for (const struct pool *pool = pools; pool->fold; pool++) {
        for (uint32_t i = 1; i < pool->count; i++, offset += 4) {
            if (!pick(state, 4))
                continue;
            emit(state, pool->fold, i);
            if (state->in_kernel)
                emit(state, "st.global.u32 [own_global+%u], t0;", offset);
            else
                emit(state, "mad.lo.u32 sum, sum, 33, t0;");
        }
    }
}
