/* A test program as SPIR-V, and an interpreter for the few instructions that it and its structured form hold. Each
 * block takes the address of the thread's word, and stores through a distant dominator's, so pointers cross blocks too.
 */
#include "program.h"
#include "spirv/module.h"

enum {
    ID_MAIN = 1,
    ID_VOID,
    ID_MAIN_TYPE,
    ID_BOOL,
    ID_WORD,
    ID_ZERO,
    ID_WORDS,
    ID_BUFFER_TYPE,
    ID_BUFFER_POINTER,
    ID_WORD_POINTER,
    ID_PARAMETERS_TYPE,
    ID_PARAMETERS_POINTER,
    ID_PARAMETER_POINTER,
    ID_INPUT_POINTER,
    ID_PARAMETERS,
    ID_INDEX,
    ID_PARAMETER,
    ID_BUFFER,
    ID_THREAD,
    FIRST_VALUE_ID,
    NAME_MAIN = 0x6e69616d,
    VERSION_1_5 = 0x10500,
    WORKGROUP_SIZE = 32,
    POISON = 0x5bad5bad /* What the interpreter takes an undefined value for. */
};

typedef struct writer {
    const program *subject;
    const ir_function *function;
    u32_array out;
    uint32_t *listed_in; /* For each block, the latest phi that named it. */
} writer;

#define WRITE(state, op, ...) spirv_write((state)->subject->memory, &(state)->out, op, SPIRV_WORDS(__VA_ARGS__))
#define APPEND(state, ...) spirv_append((state)->subject->memory, &(state)->out, SPIRV_WORDS(__VA_ARGS__))

static uint32_t operand_id(const writer *state, ir_value user, uint32_t index)
{
    return FIRST_VALUE_ID + ir_operand(state->function, user, index);
}

static uint32_t label_id(const writer *state, ir_block block)
{
    return FIRST_VALUE_ID + state->function->value_count + 2 * block;
}

static uint32_t pointer_id(const writer *state, ir_block block)
{
    return label_id(state, block) + 1;
}

static void write_preamble(writer *state)
{
    APPEND(state, SpvMagicNumber, VERSION_1_5, 0, label_id(state, state->function->blocks.count), 0);
    WRITE(state, SpvOpCapability, SpvCapabilityShader);
    WRITE(state, SpvOpCapability, SpvCapabilityPhysicalStorageBufferAddresses);
    WRITE(state, SpvOpMemoryModel, SpvAddressingModelPhysicalStorageBuffer64, SpvMemoryModelGLSL450);
    WRITE(state, SpvOpEntryPoint, SpvExecutionModelGLCompute, ID_MAIN, NAME_MAIN, 0, ID_PARAMETERS, ID_INDEX);
    WRITE(state, SpvOpExecutionMode, ID_MAIN, SpvExecutionModeLocalSize, WORKGROUP_SIZE, 1, 1);
    WRITE(state, SpvOpDecorate, ID_INDEX, SpvDecorationBuiltIn, SpvBuiltInLocalInvocationIndex);
    WRITE(state, SpvOpDecorate, ID_WORDS, SpvDecorationArrayStride, sizeof(uint32_t));
    WRITE(state, SpvOpDecorate, ID_BUFFER_TYPE, SpvDecorationBlock);
    WRITE(state, SpvOpDecorate, ID_PARAMETERS_TYPE, SpvDecorationBlock);
    WRITE(state, SpvOpMemberDecorate, ID_BUFFER_TYPE, 0, SpvDecorationOffset, 0);
    WRITE(state, SpvOpMemberDecorate, ID_PARAMETERS_TYPE, 0, SpvDecorationOffset, 0);
    WRITE(state, SpvOpTypeVoid, ID_VOID);
    WRITE(state, SpvOpTypeFunction, ID_MAIN_TYPE, ID_VOID);
    WRITE(state, SpvOpTypeBool, ID_BOOL);
    WRITE(state, SpvOpTypeInt, ID_WORD, 32, 0);
    WRITE(state, SpvOpConstant, ID_WORD, ID_ZERO, 0);
    WRITE(state, SpvOpTypeRuntimeArray, ID_WORDS, ID_WORD);
    WRITE(state, SpvOpTypeStruct, ID_BUFFER_TYPE, ID_WORDS);
    WRITE(state, SpvOpTypePointer, ID_BUFFER_POINTER, SpvStorageClassPhysicalStorageBuffer, ID_BUFFER_TYPE);
    WRITE(state, SpvOpTypePointer, ID_WORD_POINTER, SpvStorageClassPhysicalStorageBuffer, ID_WORD);
    WRITE(state, SpvOpTypeStruct, ID_PARAMETERS_TYPE, ID_BUFFER_POINTER);
    WRITE(state, SpvOpTypePointer, ID_PARAMETERS_POINTER, SpvStorageClassPushConstant, ID_PARAMETERS_TYPE);
    WRITE(state, SpvOpTypePointer, ID_PARAMETER_POINTER, SpvStorageClassPushConstant, ID_BUFFER_POINTER);
    WRITE(state, SpvOpTypePointer, ID_INPUT_POINTER, SpvStorageClassInput, ID_WORD);
    WRITE(state, SpvOpVariable, ID_PARAMETERS_POINTER, ID_PARAMETERS, SpvStorageClassPushConstant);
    WRITE(state, SpvOpVariable, ID_INPUT_POINTER, ID_INDEX, SpvStorageClassInput);
    for (ir_value value = 1; value < state->function->value_count; value++) {
        const ir_instruction *floating = ir_at(state->function, value);
        if (floating->op == IR_CONSTANT)
            WRITE(state, SpvOpConstant, ID_WORD, FIRST_VALUE_ID + value, (uint32_t)floating->immediate);
        else if (floating->op == IR_UNDEFINED)
            WRITE(state, SpvOpUndef, ID_WORD, FIRST_VALUE_ID + value);
    }
}

static void write_phi(writer *state, ir_block block, ir_value phi)
{
    uint32_t position = spirv_begin(state->subject->memory, &state->out, SpvOpPhi);
    APPEND(state, ID_WORD, FIRST_VALUE_ID + phi);
    for (uint32_t i = 0; i < ir_at(state->function, phi)->operand_count; i++) {
        ir_block from = ir_predecessor(state->function, block, i);
        if (state->listed_in[from] != phi)
            APPEND(state, operand_id(state, phi, i), label_id(state, from));
        state->listed_in[from] = phi;
    }
    spirv_end(state->subject->memory, &state->out, position);
}

static void write_terminator(writer *state, ir_block block, ir_value value)
{
    static const SpvOp by_count[] = {SpvOpReturn, SpvOpBranch, SpvOpBranchConditional};
    uint32_t count = ir_block_at(state->function, block)->successors.count;
    bool is_switch = count >= COUNT_OF(by_count);
    uint32_t position = spirv_begin(state->subject->memory, &state->out, is_switch ? SpvOpSwitch : by_count[count]);
    if (count > 1)
        APPEND(state, operand_id(state, value, 0));
    if (is_switch)
        APPEND(state, label_id(state, ir_successor(state->function, block, --count)));
    for (uint32_t i = 0; i < count; i++) {
        if (is_switch)
            APPEND(state, i);
        APPEND(state, label_id(state, ir_successor(state->function, block, i)));
    }
    spirv_end(state->subject->memory, &state->out, position);
}

static void write_instruction(writer *state, ir_block block, ir_value value)
{
    static const SpvOp binary[IR_OP_COUNT] = {[IR_ADD] = SpvOpIAdd,
                                              [IR_MUL] = SpvOpIMul,
                                              [IR_USHR] = SpvOpShiftRightLogical,
                                              [IR_UREM] = SpvOpUMod,
                                              [IR_COMPARE] = SpvOpIEqual};
    ir_op op = ir_op_of(state->function, value);
    uint32_t pointer = pointer_id(state, distant_dominator(state->subject, block));
    if (binary[op])
        WRITE(state, binary[op], op == IR_COMPARE ? ID_BOOL : ID_WORD, FIRST_VALUE_ID + value,
              operand_id(state, value, 0), operand_id(state, value, 1));
    else if (op == IR_LOAD)
        WRITE(state, SpvOpLoad, ID_WORD, FIRST_VALUE_ID + value, pointer, SpvMemoryAccessAlignedMask, sizeof(uint32_t));
    else if (op == IR_STORE)
        WRITE(state, SpvOpStore, pointer, operand_id(state, value, 1), SpvMemoryAccessAlignedMask, sizeof(uint32_t));
    else
        write_terminator(state, block, value);
}

static void write_block(writer *state, ir_block block)
{
    WRITE(state, SpvOpLabel, label_id(state, block));
    if (block == IR_ENTRY_BLOCK) {
        WRITE(state, SpvOpAccessChain, ID_PARAMETER_POINTER, ID_PARAMETER, ID_PARAMETERS, ID_ZERO);
        WRITE(state, SpvOpLoad, ID_BUFFER_POINTER, ID_BUFFER, ID_PARAMETER);
        WRITE(state, SpvOpLoad, ID_WORD, ID_THREAD, ID_INDEX);
    }
    ir_for_each_phi (state->function, block, phi)
        write_phi(state, block, phi);
    WRITE(state, SpvOpAccessChain, ID_WORD_POINTER, pointer_id(state, block), ID_BUFFER, ID_ZERO, ID_THREAD);
    ir_for_each_instruction (state->function, block, value) {
        if (value >= state->subject->seed && ir_op_of(state->function, value) != IR_PHI)
            write_instruction(state, block, value);
    }
}

u32_array write_spirv(const program *subject)
{
    writer state = {subject, subject->function};
    state.listed_in = arena_new_array(subject->memory, uint32_t, subject->graph->count);
    write_preamble(&state);
    WRITE(&state, SpvOpFunction, ID_VOID, ID_MAIN, 0, ID_MAIN_TYPE);
    ir_for_each_block (subject->function, block)
        write_block(&state, block);
    spirv_write(subject->memory, &state.out, SpvOpFunctionEnd, NULL, 0);
    return state.out;
}

typedef struct machine {
    const spirv_module *module;
    uint32_t *values;
    uint32_t *incoming; /* For each phi, while its block is being entered. */
    uint32_t label;
    uint32_t steps_left;
    outcome result;
} machine;

/* Returns the block's first instruction after its phis. */
static uint32_t enter(machine *state, uint32_t label)
{
    const spirv_module *module = state->module;
    uint32_t first = module->ids[label].at + spirv_length(module, module->ids[label].at);
    uint32_t end = first;
    for (; spirv_op(module, end) == SpvOpPhi; end += spirv_length(module, end)) {
        for (uint32_t i = 3; i < spirv_length(module, end); i += 2) {
            if (module->words[end + i + 1] == state->label)
                state->incoming[module->words[end + 2]] = state->values[module->words[end + i]];
        }
    }
    spirv_for_each (module, first, end, at)
        state->values[module->words[at + 2]] = state->incoming[module->words[at + 2]];
    state->label = label;
    return end;
}

static uint32_t evaluate(const machine *state, uint32_t at)
{
    const uint32_t *words = state->module->words + at;
    const uint32_t *values = state->values;
    switch (spirv_op(state->module, at)) {
    case SpvOpIAdd:
        return values[words[3]] + values[words[4]];
    case SpvOpISub:
        return values[words[3]] - values[words[4]];
    case SpvOpIMul:
        return values[words[3]] * values[words[4]];
    case SpvOpShiftRightLogical:
        return values[words[3]] >> values[words[4]];
    case SpvOpUMod:
        return values[words[3]] % values[words[4]];
    case SpvOpIEqual:
        return values[words[3]] == values[words[4]];
    case SpvOpULessThan:
        return values[words[3]] < values[words[4]];
    case SpvOpLogicalNot:
        return !values[words[3]];
    case SpvOpSelect:
        return values[words[values[words[3]] ? 4 : 5]];
    case SpvOpCopyObject:
        return values[words[3]];
    case SpvOpLoad:
        return state->result.word;
    case SpvOpAccessChain:
        return 0;
    default:
        spirv_malformed(state->module, at, "the test's interpreter met opcode %u", spirv_op(state->module, at));
    }
}

static uint32_t switch_target(const machine *state, uint32_t at)
{
    const uint32_t *words = state->module->words + at;
    for (uint32_t i = 3; i < spirv_length(state->module, at); i += 2) {
        if (words[i] == state->values[words[1]])
            return words[i + 1];
    }
    return words[2];
}

/* Returns the next instruction, or 0 to stop. */
static uint32_t execute(machine *state, uint32_t at)
{
    const uint32_t *words = state->module->words + at;
    switch (spirv_op(state->module, at)) {
    case SpvOpBranch:
        return enter(state, words[1]);
    case SpvOpBranchConditional:
        if (state->values[words[1]] > 1)
            spirv_malformed(state->module, at, "a branch depends on an undefined value");
        return enter(state, words[state->values[words[1]] ? 2 : 3]);
    case SpvOpSwitch:
        return enter(state, switch_target(state, at));
    case SpvOpReturn:
        state->result.finished = true;
        return 0;
    case SpvOpStore:
        if (!state->steps_left--)
            return 0;
        state->result.word = state->values[words[2]];
        break;
    case SpvOpLoopMerge:
    case SpvOpSelectionMerge:
        break;
    default:
        state->values[words[2]] = evaluate(state, at);
    }
    return at + spirv_length(state->module, at);
}

static void set_constants(machine *state)
{
    const spirv_module *module = state->module;
    spirv_for_each (module, SPIRV_HEADER_WORDS, module->functions.items[0].start, at) {
        SpvOp op = spirv_op(module, at);
        if (op == SpvOpConstant)
            state->values[module->words[at + 2]] = module->words[at + 3];
        else if (op == SpvOpConstantTrue || op == SpvOpConstantFalse)
            state->values[module->words[at + 2]] = op == SpvOpConstantTrue;
    }
}

/* Between two stores no instruction runs more than twice, so a thread that takes longer is lost among flag tests. */
void run_spirv(const program *subject, const uint32_t *words, size_t count, const uint32_t *seeds, uint32_t seed_count,
               outcome *outcomes)
{
    arena *memory = subject->memory;
    spirv_grammar grammar = {memory};
    spirv_module module = spirv_read(memory, &grammar, words, count * sizeof *words);
    spirv_grammar_close(&grammar);
    machine state = {&module, cfg_filled(memory, module.bound, POISON), cfg_filled(memory, module.bound, POISON)};
    set_constants(&state);
    for (uint32_t i = 0; i < seed_count; i++) {
        state.steps_left = subject->max_steps;
        state.result = (outcome){seeds[i], false};
        uint32_t at = enter(&state, words[module.blocks.items[0].label + 1]);
        for (size_t budget = 2 * count * subject->max_steps; at; budget--) {
            if (!budget)
                spirv_malformed(&module, at, "a thread loops without running any node");
            at = execute(&state, at);
        }
        outcomes[i] = state.result;
    }
}
