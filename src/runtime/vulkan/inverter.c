/* The shader that tests a kind of memory: it is given a list of addresses, and inverts the word at each. */
#include "runtime/vulkan/state.h"
#include "spirv/words.h"

enum {
    ID_MAIN = 1,
    ID_VOID,
    ID_MAIN_TYPE,
    ID_U32,
    ID_U64,
    ID_WORD_POINTER,
    ID_ADDRESS_POINTER,
    ID_BLOCK,
    ID_BLOCK_POINTER,
    ID_MEMBER_POINTER,
    ID_CONSTANTS,
    ID_ZERO,
    ID_ONES,
    ID_SCOPE,
    ID_STEP,
    ID_LABEL,
    ID_MEMBER,
    ID_FIRST_VALUE,
    IDS_FOR_WORD = 6
};

#define PUT(op, ...) spirv_write(memory, out, op, SPIRV_WORDS(__VA_ARGS__))

static void write_declarations(arena *memory, u32_array *out, uint32_t bound)
{
    const uint32_t spirv_1_5 = 0x10500;
    spirv_append(memory, out, SPIRV_WORDS(SpvMagicNumber, spirv_1_5, 0, bound, 0));
    PUT(SpvOpCapability, SpvCapabilityShader);
    PUT(SpvOpCapability, SpvCapabilityInt64);
    PUT(SpvOpCapability, SpvCapabilityPhysicalStorageBufferAddresses);
    PUT(SpvOpMemoryModel, SpvAddressingModelPhysicalStorageBuffer64, SpvMemoryModelGLSL450);
    uint32_t start = spirv_begin(memory, out, SpvOpEntryPoint);
    spirv_append(memory, out, SPIRV_WORDS(SpvExecutionModelGLCompute, ID_MAIN));
    spirv_append_string(memory, out, "main");
    array_push(memory, out, ID_CONSTANTS);
    spirv_end(memory, out, start);
    PUT(SpvOpExecutionMode, ID_MAIN, SpvExecutionModeLocalSize, 1, 1, 1);
    PUT(SpvOpDecorate, ID_BLOCK, SpvDecorationBlock);
    PUT(SpvOpMemberDecorate, ID_BLOCK, 0, SpvDecorationOffset, 0);
    PUT(SpvOpTypeVoid, ID_VOID);
    PUT(SpvOpTypeFunction, ID_MAIN_TYPE, ID_VOID);
    PUT(SpvOpTypeInt, ID_U32, 32, 0);
    PUT(SpvOpTypeInt, ID_U64, 64, 0);
    PUT(SpvOpTypePointer, ID_WORD_POINTER, SpvStorageClassPhysicalStorageBuffer, ID_U32);
    PUT(SpvOpTypePointer, ID_ADDRESS_POINTER, SpvStorageClassPhysicalStorageBuffer, ID_U64);
    PUT(SpvOpTypeStruct, ID_BLOCK, ID_U64);
    PUT(SpvOpTypePointer, ID_BLOCK_POINTER, SpvStorageClassPushConstant, ID_BLOCK);
    PUT(SpvOpTypePointer, ID_MEMBER_POINTER, SpvStorageClassPushConstant, ID_U64);
    PUT(SpvOpVariable, ID_BLOCK_POINTER, ID_CONSTANTS, SpvStorageClassPushConstant);
    PUT(SpvOpConstant, ID_U32, ID_ZERO, 0);
    PUT(SpvOpConstant, ID_U32, ID_ONES, UINT32_MAX);
    PUT(SpvOpConstant, ID_U32, ID_SCOPE, SpvScopeDevice);
    PUT(SpvOpConstant, ID_U64, ID_STEP, sizeof(uint64_t), 0);
}

u32_array vulkan_write_inverter(arena *memory, unsigned word_count, bool is_atomic)
{
    u32_array spirv = {0};
    u32_array *out = &spirv;
    write_declarations(memory, out, ID_FIRST_VALUE + 1 + IDS_FOR_WORD * word_count);
    PUT(SpvOpFunction, ID_VOID, ID_MAIN, SpvFunctionControlMaskNone, ID_MAIN_TYPE);
    PUT(SpvOpLabel, ID_LABEL);
    PUT(SpvOpAccessChain, ID_MEMBER_POINTER, ID_MEMBER, ID_CONSTANTS, ID_ZERO);
    PUT(SpvOpLoad, ID_U64, ID_FIRST_VALUE, ID_MEMBER);
    for (uint32_t entry = ID_FIRST_VALUE; word_count--; entry += IDS_FOR_WORD) {
        PUT(SpvOpConvertUToPtr, ID_ADDRESS_POINTER, entry + 1, entry);
        PUT(SpvOpLoad, ID_U64, entry + 2, entry + 1, SpvMemoryAccessAlignedMask, sizeof(uint64_t));
        PUT(SpvOpConvertUToPtr, ID_WORD_POINTER, entry + 3, entry + 2);
        if (is_atomic) {
            PUT(SpvOpAtomicXor, ID_U32, entry + 4, entry + 3, ID_SCOPE, ID_ZERO, ID_ONES);
        } else {
            PUT(SpvOpLoad, ID_U32, entry + 4, entry + 3, SpvMemoryAccessAlignedMask, sizeof(uint32_t));
            PUT(SpvOpNot, ID_U32, entry + 5, entry + 4);
            PUT(SpvOpStore, entry + 3, entry + 5, SpvMemoryAccessAlignedMask, sizeof(uint32_t));
        }
        PUT(SpvOpIAdd, ID_U64, entry + IDS_FOR_WORD, entry, ID_STEP);
    }
    spirv_write(memory, out, SpvOpReturn, NULL, 0);
    spirv_write(memory, out, SpvOpFunctionEnd, NULL, 0);
    return spirv;
}
