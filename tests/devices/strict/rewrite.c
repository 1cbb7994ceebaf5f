/* Rewrites a SPIR-V module so that each access through a device address looks that up in the card's page table:
 *
 *     if (address < NEAR_WINDOW_START)                     // not a device's: move it to where nothing is mapped,
 *         address = NEAR_WINDOW_START + (address >> 16);   // in a way that page_table.c can undo
 *     address += table[(address - NEAR_WINDOW_START) >> 16];
 */
#include "driver.h"

#include <spirv/unified1/spirv.h>
#include <stdlib.h>

enum {
    HEADER_WORDS = 5,
    HEADER_BOUND = 3,
    PAGE_SHIFT = 16,
    ENTRY_SHIFT = 3,
    /* These are newer than the oldest supported headers. */
    OP_COOPERATIVE_MATRIX_LOAD = 4457,
    OP_COOPERATIVE_MATRIX_STORE = 4458
};

_Static_assert(DEVICE_PAGE_BYTES == 1 << PAGE_SHIFT, "the table has an entry for each page");

typedef struct rewriter {
    uint32_t *words;
    size_t count;
    uint32_t old_bound;
    uint32_t next_id;
    /* By id: for a PhysicalStorageBuffer pointer its type, and for such a type itself. Otherwise 0. */
    uint32_t *pointer_types;
    uint32_t boolean;
    uint32_t u64;
    uint32_t entry_pointer;
    uint32_t first_address;
    uint32_t page_mask;
    uint32_t page_shift;
    uint32_t entry_shift;
    uint32_t table;
} rewriter;

#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__}))

static void put_words(rewriter *state, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *APPEND(state->words, state->count) = words[i];
}

/* An instruction with a new result, and with a result type unless `type` is 0. */
static uint32_t put(rewriter *state, SpvOp opcode, uint32_t type, const uint32_t *operands, size_t count)
{
    put_words(state, WORDS((uint32_t)(count + (type ? 3 : 2)) << SpvWordCountShift | opcode));
    put_words(state, &type, type != 0);
    put_words(state, &state->next_id, 1);
    put_words(state, operands, count);
    return state->next_id++;
}

static uint32_t put_constant(rewriter *state, uint64_t value)
{
    return put(state, SpvOpConstant, state->u64, WORDS((uint32_t)value, (uint32_t)(value >> 32)));
}

static void declare(rewriter *state, uint64_t table)
{
    if (!state->boolean)
        state->boolean = put(state, SpvOpTypeBool, 0, NULL, 0);
    if (!state->u64)
        state->u64 = put(state, SpvOpTypeInt, 0, WORDS(64, 0));
    state->entry_pointer = put(state, SpvOpTypePointer, 0, WORDS(SpvStorageClassPhysicalStorageBuffer, state->u64));
    state->first_address = put_constant(state, NEAR_WINDOW_START);
    state->page_mask = put_constant(state, UINT32_MAX);
    state->page_shift = put_constant(state, PAGE_SHIFT);
    state->entry_shift = put_constant(state, ENTRY_SHIFT);
    state->table = put_constant(state, table - (NEAR_WINDOW_START >> PAGE_SHIFT << ENTRY_SHIFT));
}

static uint32_t look_up(rewriter *state, uint32_t pointer)
{
    uint32_t u64 = state->u64;
    uint32_t given = put(state, SpvOpConvertPtrToU, u64, WORDS(pointer));
    uint32_t is_foreign = put(state, SpvOpULessThan, state->boolean, WORDS(given, state->first_address));
    uint32_t moved = put(state, SpvOpShiftRightLogical, u64, WORDS(given, state->page_shift));
    moved = put(state, SpvOpBitwiseAnd, u64, WORDS(moved, state->page_mask));
    moved = put(state, SpvOpBitwiseOr, u64, WORDS(moved, state->first_address));
    uint32_t address = put(state, SpvOpSelect, u64, WORDS(is_foreign, moved, given));
    uint32_t entry = put(state, SpvOpShiftRightLogical, u64, WORDS(address, state->page_shift));
    entry = put(state, SpvOpShiftLeftLogical, u64, WORDS(entry, state->entry_shift));
    entry = put(state, SpvOpIAdd, u64, WORDS(entry, state->table));
    entry = put(state, SpvOpConvertUToPtr, state->entry_pointer, WORDS(entry));
    entry = put(state, SpvOpLoad, u64, WORDS(entry, SpvMemoryAccessAlignedMask, sizeof(uint64_t)));
    address = put(state, SpvOpIAdd, u64, WORDS(address, entry));
    return put(state, SpvOpConvertUToPtr, state->pointer_types[pointer], WORDS(address));
}

/* A bit for each word of the instruction that is a pointer through which it reads or writes. */
static uint32_t accessed_words(uint32_t opcode)
{
    switch (opcode) {
    case SpvOpStore:
    case SpvOpAtomicStore:
    case OP_COOPERATIVE_MATRIX_STORE:
        return 1 << 1;
    case SpvOpCopyMemory:
        return 1 << 1 | 1 << 2;
    case SpvOpLoad:
    case SpvOpAtomicFAddEXT:
    case SpvOpAtomicFMaxEXT:
    case SpvOpAtomicFMinEXT:
    case OP_COOPERATIVE_MATRIX_LOAD:
        return 1 << 3;
    default:
        return opcode >= SpvOpAtomicLoad && opcode <= SpvOpAtomicXor ? 1 << 3 : 0;
    }
}

static void note_declaration(rewriter *state, uint32_t opcode, const uint32_t *words)
{
    if (opcode == SpvOpTypeBool)
        state->boolean = words[1];
    if (opcode == SpvOpTypeInt && words[2] == 64 && !words[3])
        state->u64 = words[1];
    if (opcode == SpvOpTypePointer && words[2] == SpvStorageClassPhysicalStorageBuffer)
        state->pointer_types[words[1]] = words[1];
}

/* In a function, an instruction's first operand is always an id. So if that is a type, it is the result's. */
static void rewrite_instruction(rewriter *state, const uint32_t *words, uint32_t count)
{
    uint32_t *types = state->pointer_types;
    uint32_t accessed = accessed_words(*words & SpvOpCodeMask);
    uint32_t head[4];
    uint32_t head_count = (uint32_t)min_u64(count, COUNT_OF(head));
    if (count > 2 && words[1] < state->old_bound && types[words[1]] == words[1])
        types[words[2]] = words[1];
    for (uint32_t i = 0; i < head_count; i++)
        head[i] = accessed >> i & 1 && types[words[i]] ? look_up(state, words[i]) : words[i];
    put_words(state, head, head_count);
    put_words(state, words + head_count, count - head_count);
}

VkResult strictCreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info,
                                  const VkAllocationCallbacks *callbacks, VkShaderModule *module)
{
    const uint32_t *end = info->pCode + info->codeSize / sizeof *end;
    uint32_t bound = info->pCode[HEADER_BOUND];
    rewriter state = {NULL, 0, bound, bound, allocate(bound * sizeof(uint32_t))};
    put_words(&state, info->pCode, HEADER_WORDS);
    put_words(&state, WORDS(2 << SpvWordCountShift | SpvOpCapability, SpvCapabilityInt64));
    put_words(&state, WORDS(2 << SpvWordCountShift | SpvOpCapability, SpvCapabilityPhysicalStorageBufferAddresses));
    for (const uint32_t *words = info->pCode + HEADER_WORDS; words < end; words += *words >> SpvWordCountShift) {
        uint32_t opcode = *words & SpvOpCodeMask;
        if (opcode == SpvOpFunction && !state.table)
            declare(&state, page_table_of(device_of(device)->card));
        if (state.table) {
            rewrite_instruction(&state, words, *words >> SpvWordCountShift);
        } else {
            note_declaration(&state, opcode, words);
            put_words(&state, words, *words >> SpvWordCountShift);
        }
    }
    state.words[HEADER_BOUND] = state.next_id;
    VkShaderModuleCreateInfo rewritten = {info->sType, info->pNext, info->flags, state.count * sizeof *end,
                                          state.words};
    VkResult result = wrapped.CreateShaderModule(device, &rewritten, callbacks, module);
    free(state.words);
    free(state.pointer_types);
    return result;
}
