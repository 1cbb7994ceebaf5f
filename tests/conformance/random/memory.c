/* Statements that use memory. A thread owns two local arrays, and in the kernel a slice of shared and of global memory.
 * It meets other threads only in commutative atomics, and between two barriers. */
#include "generator.h"

typedef struct region {
    const char *space;
    const char *base;
} region;

static const region regions[] = {
    {".local", "own_local0"}, {".local", "own_local1"}, {".shared", "own_shared"}, {".global", "own_global"}};

enum {
    LOCAL_REGIONS = 2,
    POINTER_SLOTS = 2
};

typedef struct access_form {
    uint32_t bytes;
    const char *type;
    const char *loaded;
    const char *stored;
} access_form;

static const access_form forms[] = {
    {1, "<u8|s8>", "<$W|$H|$D>", "<$w|$h>"},
    {2, "<u16|s16>", "<$W|$H|$D>", "<$w|#h>"},
    {4, "u32", "$W", "#w"},
    {4, "u32", "$W", "$w"},
    {4, "<u32|s32>", "<$W|$D>", "<$w|$d>"},
    {8, "u64", "$D", "#d"},
    {4, "v2.u16", "<{h1, h2}|{h2, h1}>", "{$h, $h}"},
    {4, "v4.u8", "{w1, w2, w3, w4}", "{$w, $w, $w, $w}"},
    {8, "v2.u32", "<{w1, w2}|{w6, w3}>", "{$w, $w}"},
    {16, "v4.u32", "{w3, w4, w5, w6}", "{$w, $w, $w, $w}"},
    {16, "v2.u64", "{d2, d1}", "{$d, $d}"},
};

static uint32_t region_count(const generator *state)
{
    return state->in_kernel ? COUNT_OF(regions) : LOCAL_REGIONS;
}

static void point_at_region(generator *state, const char *pointer)
{
    const region *chosen = &regions[pick(state, region_count(state))];
    emit(state, "cvta%s.u64 a0, %s; add.u64 %s, a0, <0|16|32>;", chosen->space, chosen->base, pointer);
}

void write_memory_setup(generator *state)
{
    for (uint32_t i = 0; i < LOCAL_REGIONS; i++)
        emit(state, ".local .align 16 .b8 array%u[%d]; .reg .b64 own_local%u; mov.u64 own_local%u, array%u;", i,
             REGION_BYTES, i, i, i);
    if (has_topic(state, TOPIC_MEMORY) || has_topic(state, TOPIC_POINTERS) || has_topic(state, TOPIC_CALLS) ||
        has_topic(state, TOPIC_ATOMICS)) {
        for (uint32_t i = 0; i < region_count(state); i++) {
            for (uint32_t offset = 0; offset < REGION_BYTES; offset += 16)
                emit(state, "st%s.v4.u32 [%s+%u], {$w, $w, $w, $w};", regions[i].space, regions[i].base, offset);
        }
    }
    if (state->in_kernel)
        point_at_region(state, "g0");
    else
        emit(state, "ld.param.u64 g0, [pointer];");
    point_at_region(state, "g1");
    point_at_region(state, "g2");
    if (has_topic(state, TOPIC_POINTERS))
        emit(state, ".local .align 16 .u64 slots[%d]; st.local.v2.u64 [slots], {$g, $g};", POINTER_SLOTS);
}

/* Some of the memory is left unread, so that there are dead stores. */
void write_memory_checksum(generator *state)
{
    for (uint32_t i = 0; has_topic(state, TOPIC_MEMORY) && i < region_count(state); i++) {
        for (uint32_t offset = 0; offset < REGION_BYTES; offset += 16) {
            if (pick(state, 2))
                emit(state,
                     "ld%s.v4.u32 {t0, t1, t2, t3}, [%s+%u]; mad.lo.u32 t0, t0, 3, t1; mad.lo.u32 t2, t2, 5, t3; "
                     "mad.lo.u32 t0, t0, 7, t2; mad.lo.u32 sum, sum, 33, t0;",
                     regions[i].space, regions[i].base, offset);
        }
    }
}

typedef struct place {
    const char *space;
    const char *base;
    uint32_t offset;
} place;

/* Constant offsets crowd into the first bytes, so that accesses overlap. */
static place choose_place(generator *state, uint32_t bytes, uint32_t first_region)
{
    region chosen = regions[first_region + pick(state, region_count(state) - first_region)];
    uint32_t size = REGION_BYTES;
    if (!first_region && (has_topic(state, TOPIC_POINTERS) || !state->in_kernel) && pick(state, 2)) {
        chosen = (region){"", "$g"};
        size = POINTER_BYTES;
    }
    if (pick(state, 3))
        return (place){chosen.space, chosen.base, pick(state, (pick(state, 2) ? size : 16) / bytes) * bytes};
    if (pick(state, 2))
        emit(state, "and.b32 t0, $w, %u; cvt.u64.u32 a0, t0;", size / 2 - bytes);
    else
        emit(state, "and.b32 t0, $w, %u; mul.wide.<u|s>32 a0, t0, %u;", size / 2 / bytes - 1, bytes);
    emit(state, "add.u64 a0, %s, a0;", chosen.base);
    return (place){chosen.space, "a0", pick(state, size / 2 / bytes + 1) * bytes};
}

void write_load(generator *state)
{
    const access_form *form = &forms[pick(state, COUNT_OF(forms))];
    place from = choose_place(state, form->bytes, 0);
    emit(state, "$?ld%s.%s %s, [%s+%u];", from.space, form->type, form->loaded, from.base, from.offset);
}

void write_store(generator *state)
{
    const access_form *form = &forms[pick(state, COUNT_OF(forms))];
    place to = choose_place(state, form->bytes, 0);
    emit(state, "$?st%s.%s [%s+%u], %s;", to.space, form->type, to.base, to.offset, form->stored);
}

void write_table_load(generator *state)
{
    if (state->in_kernel && pick(state, 2))
        emit(state, "and.b64 a0, $d, %d; add.u64 a0, input, a0; $?ld.global<.nc|>.<u32|s16|u8> $W, [a0];",
             INPUT_BYTES - 4);
    else
        emit(state, "and.b64 a0, $d, 12; mov.u64 a1, table; add.u64 a0, a1, a0; $?ld.const.<u32|s8> $W, [a0];");
}

void write_pointer_change(generator *state)
{
    static const char *const templates[] = {
        "selp.b64 $G, $g, $g, $p;",
        "$?mov.b64 $G, $g;",
        "$?st.local.u64 [slots+<0|8>], $g;",
        "$?ld.local.u64 $G, [slots+<0|8>];",
        "and.b64 a0, $d, 8; mov.u64 a1, slots; add.u64 a0, a1, a0; <ld.local.u64 $G, [a0]|st.local.u64 [a0], $g>;",
        "selp.b64 a0, $g, 0, $p; setp.ne.u64 q0, a0, 0; @q0 <ld.u32 $W, [a0+4]|st.u32 [a0+4], $w>;",
        "isspacep.<local|shared|global> $P, $g;",
        "setp.eq.u64 $P, $g, $g;",
        "mov.b64 {t0, t1}, $g; mov.b64 $G, {t0, t1};",
    };
    uint32_t choice = pick(state, COUNT_OF(templates) + 2);
    if (choice < COUNT_OF(templates))
        emit(state, "%s", templates[choice]);
    else
        point_at_region(state, "$G");
}

void write_own_atomic(generator *state)
{
    bool is_wide = !pick(state, 4);
    place at = choose_place(state, is_wide ? 8 : 4, LOCAL_REGIONS);
    if (is_wide)
        emit(state, "$?atom%s.<add.u|exch.b|max.s|xor.b>64 $D, [%s+%u], #d;", at.space, at.base, at.offset);
    else if (pick(state, 4))
        emit(state, "$?atom%s.<add.u|exch.b|min.s|max.u|and.b|or.b|inc.u|dec.u>32 $W, [%s+%u], #w;", at.space, at.base,
             at.offset);
    else
        emit(state, "$?atom%s.cas.b32 $W, [%s+%u], $w, #w;", at.space, at.base, at.offset);
}

/* Each counter takes one operation, so their order does not show. */
void write_counter(generator *state)
{
    static const char *const operations[] = {"add.u32", "xor.b32", "max.u32", "min.s32", "or.b32"};
    uint32_t which = pick(state, COUNT_OF(operations));
    if (has_topic(state, TOPIC_BARRIERS) && pick(state, 2))
        emit(state, "$?red.shared.%s [counters+%u], $w;", operations[which], 4 * which);
    else if (pick(state, 4))
        emit(state, "$?red<.global|>.%s [output+%u], $w;", operations[which], 4 * which);
    else
        emit(state, "$?red.global.add.u64 [output+%d], $d;", COUNTER_BYTES - 8);
}

/* A thread that has exited leaves what it last wrote. */
void write_exchange(generator *state)
{
    emit(state, "mov.u32 t1, mailboxes; mad.lo.u32 t0, thread, 4, t1; $?st.shared.<u32|u16|u8> [t0], $w; bar.sync 0;");
    emit(state, "<add.u32|xor.b32> t0, thread, <1|3|32|$w>; rem.u32 t0, t0, %u; mad.lo.u32 t0, t0, 4, t1;",
         state->block);
    emit(state, "ld.shared.u32 $W, [t0]; <|ld.shared.u32 $W, [counters];|ld.shared.u32 $W, [counters+4];>bar.sync 0;");
}
