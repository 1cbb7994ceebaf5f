#include "spirv/words.h"

#include <string.h>

void spirv_append(arena *memory, u32_array *out, const uint32_t *words, size_t count)
{
    if (!count)
        return;
    array_reserve(memory, out, out->count + count);
    memcpy(out->items + out->count, words, count * sizeof *words);
    out->count += (uint32_t)count;
}

void spirv_append_string(arena *memory, u32_array *out, const char *string)
{
    size_t length = strlen(string);
    for (size_t start = 0; start <= length; start += sizeof(uint32_t)) {
        uint32_t word = 0;
        for (size_t i = 0; i < sizeof word && start + i < length; i++)
            word |= (uint32_t)(unsigned char)string[start + i] << (8 * i);
        array_push(memory, out, word);
    }
}

uint32_t spirv_begin(arena *memory, u32_array *out, SpvOp op)
{
    array_push(memory, out, (uint32_t)op);
    return out->count - 1;
}

void spirv_end(arena *memory, u32_array *out, uint32_t position)
{
    uint32_t count = out->count - position;
    if (count > SpvOpCodeMask)
        context_fail(arena_context(memory), PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION,
                     "an instruction would take %u words, and SPIR-V allows %u", count, SpvOpCodeMask);
    out->items[position] |= count << SpvWordCountShift;
}

void spirv_write(arena *memory, u32_array *out, SpvOp op, const uint32_t *operands, size_t count)
{
    uint32_t position = spirv_begin(memory, out, op);
    spirv_append(memory, out, operands, count);
    spirv_end(memory, out, position);
}
