/* LLVM's disassembler, and the ways round what version 22 misreads. */
#include "isa/statement.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* LLVM's C API is stable, and its headers come only with a very large package. */
void LLVMInitializeAMDGPUTargetInfo(void);
void LLVMInitializeAMDGPUTargetMC(void);
void LLVMInitializeAMDGPUDisassembler(void);
void *LLVMCreateDisasmCPUFeatures(const char *triple, const char *processor, const char *features, void *user,
                                  int tag_type, void *operand_callback, void *symbol_callback);
size_t LLVMDisasmInstruction(void *context, const void *bytes, uint64_t size, uint64_t pc, char *text, size_t capacity);
void LLVMDisasmDispose(void *context);

enum {
    MAX_WORDS = 5,
    PACKED_OPCODE_SHIFT = 16,
    MIX_OPCODES = 3, /* Less those of v_fma_mix_f32: 1 for mixlo, and 2 for mixhi. */
    SDWA_SOURCE = 0xf9,
    SDWA_FIRST_SEXT = 1 << 19,
    SDWA_SECOND_SEXT = 1 << 27
};

struct disassembler {
    const processor *chip;
    void *llvm;
};

static void start_llvm(void)
{
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
}

disassembler *disassembler_open(const processor *chip, unsigned lanes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_llvm);
    char features[NAME_CAPACITY];
    snprintf(features, sizeof features, "+wavefrontsize%u%s", lanes, chip->generation >= 11 ? ",+real-true16" : "");
    void *llvm = LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", chip->name, features, NULL, 0, NULL, NULL);
    if (!llvm)
        give_up("LLVM has no disassembler for %s", chip->name);
    return duplicate(&(disassembler){chip, llvm}, sizeof(disassembler));
}

void disassembler_close(disassembler *reader)
{
    LLVMDisasmDispose(reader->llvm);
    free(reader);
}

static unsigned ask_llvm(const disassembler *reader, const uint32_t *words, size_t count, char text[TEXT_CAPACITY])
{
    size_t size = LLVMDisasmInstruction(reader->llvm, words, count * sizeof *words, 0, text, TEXT_CAPACITY);
    if (!size)
        text[0] = '\0';
    char *start = text + strspn(text, " \t");
    memmove(text, start, strlen(start) + 1);
    /* An operand that the instruction cannot have comes with a comment. */
    return strstr(text, "/*") ? 0 : (unsigned)(size / sizeof *words);
}

static void replace(char text[TEXT_CAPACITY], size_t start, size_t length, const char *part)
{
    char changed[TEXT_CAPACITY];
    snprintf(changed, sizeof changed, "%.*s%s%s", (int)start, text, part, text + start + length);
    memcpy(text, changed, sizeof changed);
}

/* With DPP it misplaces the operands of v_fma_mixlo and mixhi, but not those of v_fma_mix_f32. */
static unsigned read_mix(const disassembler *reader, uint32_t *words, size_t count, char text[TEXT_CAPACITY])
{
    const char *name = after_prefix(text, "v_fma_mixlo") ? "v_fma_mixlo_f16" : "v_fma_mixhi_f16";
    words[0] &= ~((uint32_t)MIX_OPCODES << PACKED_OPCODE_SHIFT);
    unsigned size = ask_llvm(reader, words, count, text);
    replace(text, 0, strlen("v_fma_mix_f32"), name);
    return size;
}

/* It takes the sources of v_cndmask_b32_sdwa for floats, which have no sext. */
static unsigned read_extending_select(const disassembler *reader, uint32_t *words, char text[TEXT_CAPACITY])
{
    uint32_t asked = words[1];
    words[1] &= ~(uint32_t)(SDWA_FIRST_SEXT | SDWA_SECOND_SEXT);
    unsigned size = ask_llvm(reader, words, 2, text);
    if (!after_prefix(text, "v_cndmask_b32_sdwa"))
        return 0;
    char *comma = strchr(text, ',');
    for (unsigned source = 0; source < 2; source++, comma = strchr(comma + 1, ',')) {
        if (asked & (source ? SDWA_SECOND_SEXT : SDWA_FIRST_SEXT)) {
            replace(text, (size_t)(strchr(comma + 1, ',') - text), 0, ")");
            replace(text, (size_t)(comma - text), strlen(", "), ", sext(");
        }
    }
    return size;
}

unsigned disassemble(disassembler *reader, const uint32_t *words, size_t count, char text[TEXT_CAPACITY])
{
    uint32_t copy[MAX_WORDS] = {0};
    count = min_u64(count, MAX_WORDS);
    memcpy(copy, words, count * sizeof *words);
    unsigned size = ask_llvm(reader, copy, count, text);
    if (after_prefix(text, "v_fma_mixlo") || after_prefix(text, "v_fma_mixhi"))
        return read_mix(reader, copy, count, text);
    if (!size && count >= 2 && reader->chip->generation <= 10 && (uint8_t)copy[0] == SDWA_SOURCE)
        return read_extending_select(reader, copy, text);
    return size;
}
