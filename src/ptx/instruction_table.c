/* Indexes the rules by opcode, in a hash table that each thread builds on first use. The rules for one opcode are
 * chained in the order of families.def. */
#include "ptx/instruction_table.h"

#include <string.h>

const lift_family lift_families[] = {
#define LIFT_FAMILY(name, title) {title, lift_##name##_rules},
#include "ptx/families.def"
#undef LIFT_FAMILY
    {0},
};

typedef struct candidate {
    const lift_rule *rule;
    uint32_t next; /* One more than the index of the next rule with the same opcode, or 0. */
} candidate;

typedef struct ptx_opcode_index {
    map first;
    ARRAY(candidate) candidates;
} ptx_opcode_index;

static const ptx_opcode_index *index_opcodes(arena *memory)
{
    ptx_opcode_index *index = arena_new(memory, ptx_opcode_index);
    for (const lift_family *family = lift_families; family->rules; family++) {
        for (const lift_rule *rule = family->rules; rule->opcode; rule++) {
            array_push(memory, &index->candidates, (candidate){rule});
            uint32_t *link = map_slot(memory, &index->first, rule->opcode, strlen(rule->opcode));
            while (*link)
                link = &index->candidates.items[*link - 1].next;
            *link = index->candidates.count;
        }
    }
    return index;
}

const lift_rule *ptx_find_rule(const lifter *state)
{
    context_thread *thread = context_this_thread(arena_context(state->scratch));
    if (!thread->opcodes)
        thread->opcodes = index_opcodes(thread->arena);
    const ptx_opcode_index *index = thread->opcodes;
    ptx_word opcode = state->statement->opcode;
    uint32_t next = map_get(&index->first, opcode.text, opcode.length);
    if (!next)
        lift_unsupported(state, "there is no such instruction in PTX ISA 9.1");
    for (; next; next = index->candidates.items[next - 1].next) {
        const lift_rule *rule = index->candidates.items[next - 1].rule;
        if (!rule->types || ptx_type_in(state->type, rule->types))
            return rule;
    }
    if (!state->type)
        lift_invalid(state, "it needs a type that ptx2spv knows");
    lift_unsupported(state, "the type .%s is not supported here", ptx_type_name(state->type));
}
