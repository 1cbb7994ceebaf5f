/* Statements that compute in registers. */
#include "generator.h"

static void emit_one_of(generator *state, const char *const *templates, uint32_t count)
{
    emit(state, "%s", templates[pick(state, count)]);
}

void write_integer(generator *state)
{
    static const char *const templates[] = {
        "$?<add|sub|mul.lo>.s32 $W, $w, #w;",
        "$?<add|sub|mul.lo>.u32 $W, #w, #w;",
        "$?<and|or|xor>.b32 $W, $w, #w;",
        "$?<min|max|mul.hi|mul24.lo|mul24.hi>.<u|s>32 $W, $w, #w;",
        "$?<mad.lo|mad.hi|sad>.<u|s>32 $W, $w, #w, #w;",
        "$?<shl.b|shr.u|shr.s>32 $W, $w, <1|2|5|8|16|24|31|32|#w>;",
        "and.b32 t0, $w, <7|31|63>; $?<shl.b|shr.u|shr.s>32 $W, #w, t0;",
        "$?<not.b|neg.s|abs.s|popc.b|clz.b|brev.b|bfind.u|bfind.s|cnot.b|mov.b>32 $W, $w;",
        "$?mov.b32 $W, #w;",
        "$?bfe.<u|s>32 $W, $w, <0|3|8|16|28>, <1|4|8|16>;",
        "$?bfi.b32 $W, $w, #w, <0|3|8|16|28>, <1|4|8|16>;",
        "$?prmt.b32 $W, $w, #w, <0x3210|0x0123|0x5410|0x7632|0x8880|$w>;",
        "$?shf.<l|r>.<wrap|clamp>.b32 $W, $w, $w, #w;",
        "$?lop3.b32 $W, $w, $w, #w, <0x96|0xe8|0xca|0x1e|0x80>;",
        "$?selp.b32 $W, #w, #w, $p;",
        "$?<div|rem>.<u|s>32 $W, $w, <1|2|3|7|16|1000|-5>;",
        "and.b32 t0, $w, 0xfff; or.b32 t0, t0, 1; $?<div|rem>.<u|s>32 $W, $w, t0;",
        "<add.cc.u32 $W, $w, #w; addc|sub.cc.u32 $W, $w, #w; subc>.u32 $W, $w, #w;",
        "$?<add.s|sub.s|mul.lo.s|and.b|or.b|xor.b|min.u|max.s|mul.hi.u>64 $D, $d, #d;",
        "$?<shl.b|shr.u|shr.s>64 $D, $d, <1|2|3|31|32|33|63|64|$w>;",
        "$?mul.wide.<u|s>32 $D, $w, #w;",
        "$?mad.wide.<u|s>32 $D, $w, #w, $d;",
        "$?cvt.<u64.u32|s64.s32> $D, $w;",
        "$?<cvt.u32.u64|popc.b64|clz.b64> $W, $d;",
        "$?mov.b64 <$D, {$w, $w}|{$W, t0}, $d|{t0, $W}, $d>;",
        "$?selp.b64 $D, #d, #d, $p;",
        "$?<add.s|sub.s|mul.lo.s|and.b|or.b|xor.b|min.s|max.u|mul.hi.s>16 $H, $h, #h;",
        "$?<shl.b|shr.u|shr.s>16 $H, $h, <1|8|15|16|$w>;",
        "$?cvt.<u16.u32|s16.s8|u16.u8|sat.s16.s32|sat.u8.s32> $H, $w;",
        "$?cvt.<u32.u16|s32.s16|s32.s8|u32.u8> $W, $h;",
        "$?mul.wide.<u|s>16 $W, $h, #h;",
        "$?mov.b32 <$W, {$h, $h}|{$H, _}, $w|{_, $H}, $w>;",
    };
    emit_one_of(state, templates, COUNT_OF(templates));
}

void write_comparison(generator *state)
{
    static const char *const templates[] = {
        "$?setp.<eq|ne|lt|le|gt|ge>.<u|s>32 $P, $w, #w;",
        "and.b32 t0, $w, <1|3|4|0x100>; setp.<eq|ne>.b32 $P, t0, 0;",
        "$?setp.<eq|ne|lt|le|gt|ge>.<u|s><64 $P, $d, #d|16 $P, $h, #h>;",
        "$?setp.<lt|ge>.<and|or|xor>.<u|s>32 $P, $w, #w, <!|>$p;",
        "$?<and|or|xor>.pred $P, $p, $p;",
        "$?<not|mov>.pred $P, $p;",
        "$?set.<eq|lt|ge>.u32.<u|s>32 $W, $w, #w;",
    };
    emit_one_of(state, templates, COUNT_OF(templates));
}

#define BOUNDED "min.f32 x0, x0, 1e12; $?max.f32 $F, x0, -1e12;"

void write_float(generator *state)
{
    static const char *const templates[] = {
        "<add|sub|mul>.rn.f32 x0, $f, <$f|$f|0.0|1.0|-1.0|3.0>; " BOUNDED,
        "fma.rn.f32 x0, $f, $f, $f; " BOUNDED,
        "$?<min|max>.f32 $F, $f, $f;",
        "$?<neg|abs|mov>.f32 $F, $f;",
        "$?selp.f32 $F, $f, <$f|2.0>, $p;",
        "$?setp.<eq|ne|lt|le|gt|ge|ltu|geu>.f32 $P, $f, <$f|0.0>;",
        "$?cvt.rn.f32.<s32 $F, $w|u32 $F, $w|s16 $F, $h>;",
        "$?<cvt.rzi.s32.f32|mov.b32> $W, $f;",
        "lop3.b32 t0, $w, 0x807fffff, 0x4b000000, 0xea; $?mov.b32 $F, t0;",
    };
    emit_one_of(state, templates, COUNT_OF(templates));
}

/* Makes a value seen that a later statement would overwrite. */
void write_checksum(generator *state)
{
    emit(state, "mad.lo.u32 sum, sum, 33, $w;");
}
