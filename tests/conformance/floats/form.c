#include "form.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FORMS = 4096
};

#define ROUNDED "{.rn|.rz|.rm|.rp}"
#define WHOLE "{.rni|.rzi|.rmi|.rpi}"
#define INTEGER "{.u8|.s8|.u16|.s16|.u32|.s32|.u64|.s64}"
#define CONSTANTS "0|-0|1|-1|2|inf|nan"
#define EXTREME "{min|max}{|.NaN}{|.xorsign.abs}"

/* Braces hold alternatives. */
static const char *const patterns[] = {
    "{add|sub|mul}{|.rn|.rz|.rm|.rp}{|.ftz}{|.sat}.f32",
    "{add|sub|mul}{|.rn|.rz|.rm|.rp}.f64",
    "{add|sub|mul}{|.rn}{|.ftz}{|.sat}{.f16|.f16x2}",
    "{add|sub|mul}{|.rn}{.bf16|.bf16x2}",
    "{fma|mad}" ROUNDED "{|.ftz}{|.sat}.f32",
    "{fma|mad}" ROUNDED ".f64",
    "fma.rn{|.ftz}{|.sat|.relu}{.f16|.f16x2}",
    "fma.rn{|.relu}{.bf16|.bf16x2}",
    "{div|rcp|sqrt}" ROUNDED "{.f32|.ftz.f32|.f64}",
    "{div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2}.approx{|.ftz}.f32",
    "div.full{|.ftz}.f32",
    "{rcp.approx.ftz|rsqrt.approx.ftz|rsqrt.approx}.f64",
    "tanh.approx{.f32|.f16|.f16x2|.bf16|.bf16x2}",
    "ex2.approx{.f16|.f16x2|.ftz.bf16|.ftz.bf16x2}",
    "{abs|neg}{|.ftz}{.f32|.f16|.f16x2}",
    "{abs|neg}{.f64|.bf16|.bf16x2}",
    EXTREME "{|.ftz}{.f32|.f16|.f16x2}",
    EXTREME "{.bf16|.bf16x2}",
    "{min|max|copysign}.f64",
    "copysign.f32",
    "setp{.eq|.lt|.geu|.neu}{.f16|.bf16|.f32|.ftz.f32|.f64}",
    "setp{.eq|.gt|.leu}{.f16|.f32|.f64} {a 0|-0 a}",
    "testp{.finite|.infinite|.number|.notanumber|.normal|.subnormal}{.f32|.f64}",

    /* These tempt a driver, and the translator, to simplify. */
    "{add.rn|sub.rn|mul.rn|min|max}{.f16|.f32|.f64} a {a|" CONSTANTS "}",
    "{sub.rn.f16|sub.rn.f32|sub.rn.f64|div.rn.f32|div.rn.f64} {" CONSTANTS "} a",
    "{div.rn.f32|div.rn.f64|add.rz.f32|add.rm.f32|sub.rp.f64|mul.rm.f32} a {a|" CONSTANTS "}",
    "{div.full.f32|div.approx.ftz.f32|add.ftz.f32|min.ftz.f32|max.ftz.f32} {a 0|0 a|a -0|a 3}",
    "fma.rn.ftz.f32 {a b 0|a b -0|a 1 c|0 1 c}",
    "fma.rn{.f16|.bf16|.f32|.f64} a b {" CONSTANTS "}",
    "fma.rn{.f16|.bf16|.f32|.f64} a {0|1|-1|2} c",
    "fma.rn{.f16|.bf16|.f32|.f64} a a {a|1|-1}",

    "cvt" INTEGER INTEGER,
    "cvt.sat{.u8|.s8}{.u16|.s16|.u32|.s32|.u64|.s64}",
    "cvt.sat{.u16|.s16}{.u32|.s32|.u64|.s64}",
    "cvt.sat{.u32|.s32}{.u64|.s64}",
    "cvt.sat{.s8.u8|.s16.u16|.s32.u32|.s64.u64|.u8.s8|.u16.s16|.u32.s32|.u64.s64}",
    "cvt.sat{.u16.s8|.u32.s8|.u64.s8|.u32.s16|.u64.s16|.u64.s32}",
    "cvt.pack.sat{.u16|.s16}.s32",
    "cvt.pack.sat{.u8|.s8|.u4|.s4|.u2|.s2}.s32.b32",
    "cvt" WHOLE INTEGER "{.f16|.bf16|.f32|.f64}",
    "cvt" WHOLE "{.ftz|.sat}" INTEGER ".f32",
    "cvt" ROUNDED "{.f16|.bf16|.f32|.f64}" INTEGER,
    "cvt.rn{.sat.f16|.sat.f32|.ftz.f32|.sat.f64}" INTEGER,
    "cvt{|.rni|.rzi|.rmi|.rpi}{|.sat}{.f16.f16|.f32.f32|.ftz.f32.f32|.f64.f64}",
    "cvt{|.rni|.rzi|.rmi|.rpi}.bf16.bf16",
    "cvt{|.sat}{.f32.f16|.ftz.f32.f16|.f64.f16|.f64.f32|.ftz.f64.f32}",
    "cvt{.f32|.ftz.f32|.f64}.bf16",
    "cvt" ROUNDED "{|.sat}{.f16.f32|.ftz.f16.f32|.f16.f64|.f32.f64|.ftz.f32.f64}",
    "cvt" ROUNDED "{.bf16.f32|.ftz.bf16.f32|.bf16.f64|.bf16.f16|.f16.bf16}",
    "cvt{.rn|.rz}{.relu|.satfinite|.relu.satfinite}{.f16|.bf16}.f32",
    "cvt{.rn|.rz}{|.relu}{|.satfinite}{.f16x2|.bf16x2}.f32",
    "cvt{.rna|.rna.satfinite|.rn|.rz|.rn.relu|.rz.relu}.tf32.f32",
    "cvt.rn.satfinite{|.relu}{.e4m3x2|.e5m2x2}{.f32|.f16x2}",
    "cvt.rn{|.relu}.f16x2{.e4m3x2|.e5m2x2}",
};

static const number_type types[] = {
    {"pred", 1, 1},
    {"u2", 2, 1},
    {"s2", 2, 1},
    {"u4", 4, 1},
    {"s4", 4, 1},
    {"u8", 8, 1},
    {"s8", 8, 1},
    {"u16", 16, 1},
    {"s16", 16, 1},
    {"u32", 32, 1},
    {"s32", 32, 1},
    {"u64", 64, 1},
    {"s64", 64, 1},
    {"f16", 16, 1, 5, 10},
    {"f16x2", 16, 2, 5, 10},
    {"bf16", 16, 1, 8, 7},
    {"bf16x2", 16, 2, 8, 7},
    {"f32", 32, 1, 8, 23},
    {"f64", 64, 1, 11, 52},
    {"tf32", 32, 1, 8, 10},
    {"e4m3x2", 8, 2, 4, 3},
    {"e5m2x2", 8, 2, 5, 2},
};

const number_type *find_type(const char *name)
{
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (!strcmp(types[i].name, name))
            return &types[i];
    }
    return NULL;
}

static void read_modifier(form *parsed, const char *word)
{
    const number_type *type = find_type(word);
    if (type) {
        parsed->result = parsed->result ? parsed->result : type;
        parsed->source = type;
    } else if (word[0] == 'r' && strchr("nzmp", word[1])) {
        parsed->direction = word[word[2] == 'a' ? 2 : 1];
        parsed->to_integer = word[2] == 'i';
    }
    parsed->approximate |= !strcmp(word, "approx") || !strcmp(word, "full");
    parsed->full |= !strcmp(word, "full");
    parsed->ftz |= !strcmp(word, "ftz");
    parsed->sat |= !strcmp(word, "sat");
    parsed->relu |= !strcmp(word, "relu");
    parsed->satfinite |= !strcmp(word, "satfinite");
    parsed->keep_nan |= !strcmp(word, "NaN");
    parsed->xorsign |= !strcmp(word, "xorsign");
    parsed->pack |= !strcmp(word, "pack");
}

static unsigned count_sources(const form *parsed)
{
    if (parsed->pack)
        return parsed->result->bits == 16 ? 2 : 3;
    if (strstr("fma mad", parsed->opcode))
        return 3;
    return strstr("add sub mul div min max copysign setp", parsed->opcode) ||
                   parsed->result->lanes > parsed->source->lanes
               ? 2
               : 1;
}

static void read_operands(form *parsed, const char *text)
{
    for (unsigned i = 0; text && i < MAX_SOURCES; i++, text = strchr(text + 1, ' ')) {
        parsed->operands[i] = strchr("abc", text[1]) ? text[1] : 0;
        parsed->constants[i] = strtod(text, NULL);
    }
}

form parse_form(const char *text)
{
    form parsed = {.operands = {'a', 'b', 'c'}, .direction = 'n'};
    const char *spelling = parsed.spelling;
    snprintf(parsed.text, sizeof parsed.text, "%s", text);
    snprintf(parsed.spelling, sizeof parsed.spelling, "%.*s", (int)strcspn(text, " "), text);
    read_operands(&parsed, strchr(text, ' '));
    snprintf(parsed.opcode, sizeof parsed.opcode, "%.*s", (int)strcspn(text, "."), text);
    for (const char *dot = strchr(spelling, '.'); dot; dot = strchr(dot + 1, '.')) {
        char word[MAX_SPELLING] = "";
        snprintf(word, sizeof word, "%.*s", (int)strcspn(dot + 1, "."), dot + 1);
        read_modifier(&parsed, word);
    }
    if (!parsed.source)
        abort();
    if (strstr("testp setp", parsed.opcode))
        parsed.result = find_type("pred");
    parsed.source_count = count_sources(&parsed);
    return parsed;
}

static void expand(const char *prefix, const char *pattern, form *forms, size_t *count)
{
    int literal = (int)strcspn(pattern, "{");
    char text[MAX_SPELLING];
    if (!pattern[literal]) {
        snprintf(text, sizeof text, "%s%s", prefix, pattern);
        forms[(*count)++] = parse_form(text);
        return;
    }
    for (const char *choice = pattern + literal; *choice != '}';) {
        int length = (int)strcspn(++choice, "|}");
        snprintf(text, sizeof text, "%s%.*s%.*s", prefix, literal, pattern, length, choice);
        expand(text, strchr(choice, '}') + 1, forms, count);
        choice += length;
    }
}

static int compare_forms(const void *left, const void *right)
{
    const form *a = left;
    const form *b = right;
    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    return a->ftz != b->ftz ? a->ftz - b->ftz : strcmp(a->text, b->text);
}

form *list_forms(size_t *count)
{
    form *forms = calloc(MAX_FORMS, sizeof *forms);
    if (!forms)
        abort();
    *count = 0;
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        expand("", patterns[i], forms, count);
    qsort(forms, *count, sizeof *forms, compare_forms);
    return forms;
}
