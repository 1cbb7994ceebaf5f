/* The instructions that are not supported, each with the reason that the error gives. This family comes last, so a rule
 * in any other takes precedence. */
#include "ptx/lift.h"

#include <string.h>

const lift_rule lift_refused_rules[] = {
    {"wgmma", .refusal = LIFT_NEWER_THAN_SM_89},
    {"tcgen05", .refusal = LIFT_NEWER_THAN_SM_89},
    {"tensormap", .refusal = LIFT_NEWER_THAN_SM_89},
    {"multimem", .refusal = LIFT_NEWER_THAN_SM_89},
    {"mapa", .refusal = LIFT_NEWER_THAN_SM_89},
    {"getctarank", .refusal = LIFT_NEWER_THAN_SM_89},
    {"clusterlaunchcontrol", .refusal = LIFT_NEWER_THAN_SM_89},
    {"setmaxnreg", .refusal = LIFT_NEWER_THAN_SM_89},
    {0},
};

/* Modifiers that need hardware newer than sm_89, on instructions that older hardware also has. A name that ends in a
 * colon is a prefix. */
static const char *const newer_modifiers[] = {
    "bulk",   "tensormap", "tensormap:", "mbarrier:", "kind:",  "block_scale",    "m16n16", "m8n16",
    "m16n8",  "async:",    "e2m1x2",     "e2m3x2",    "e3m2x2", "e2m1x4",         "e2m3x4", "e3m2x4",
    "e4m3x4", "e5m2x4",    "rs",         "ue8m0x2",   "s2f6x2", "sync_restrict:",
};

bool lift_is_newer_than_sm_89(const ptx_statement *statement)
{
    for (uint32_t i = 0; i < statement->modifier_count; i++) {
        ptx_word word = statement->modifiers[i];
        if (ptx_word_is(word, "async") && !ptx_word_is(statement->opcode, "cp"))
            return true;
        const char *colon = memchr(word.text, ':', word.length);
        word.length = colon ? (uint32_t)(colon + 1 - word.text) : word.length;
        for (size_t j = 0; j < COUNT_OF(newer_modifiers); j++) {
            if (ptx_word_is(word, newer_modifiers[j]))
                return true;
        }
    }
    return false;
}
