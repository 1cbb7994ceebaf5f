/* Implements ptx2spv_structurize(), the public call that gives a SPIR-V module structured control flow. A function that
 * is already structured is left exactly as it is. Each other function goes through cfg_structurize() and is rewritten
 * to match (see rewrite.h). */
#include "cfg/nesting.h"
#include "spirv/rewrite.h"
#include "spirv/validate.h"

#include <ptx2spv/structurize.h>

struct ptx2spv_binary {
    arena *memory;
    const uint32_t *words;
    size_t count;
};

typedef struct request {
    ptx2spv_context *context;
    const void *bytes;
    size_t size;
    unsigned flags;
    uint32_t max_depth;
    arena *memory; /* The arena of the resulting binary. Temporary data lives in a child of it. */
    spirv_grammar grammar;
    ptx2spv_binary *binary;
} request;

enum {
    FIRST_EXTENSION_OPCODE = 4096,
    FIRST_VERSION_WITH_DISTINCT_LABELS = 0x10600
};

/* The ranges of opcodes whose effect may depend on neighbouring threads, in increasing order. Extensions define too
 * many opcodes to classify, so all of theirs are assumed to. */
static const struct {
    unsigned first;
    unsigned last;
} collective_opcodes[] = {
    {SpvOpFunctionCall, SpvOpFunctionCall},
    {SpvOpImageSampleImplicitLod, SpvOpImageSampleProjDrefImplicitLod},
    {SpvOpImageQueryLod, SpvOpImageQueryLod},
    {SpvOpDPdx, SpvOpFwidthCoarse},
    {SpvOpControlBarrier, SpvOpControlBarrier},
    {SpvOpGroupAsyncCopy, SpvOpGroupSMax},
    {SpvOpImageSparseSampleImplicitLod, SpvOpImageSparseSampleProjDrefImplicitLod},
    {SpvOpGroupNonUniformElect, SpvOpGroupNonUniformQuadSwap},
    {FIRST_EXTENSION_OPCODE, SpvOpCodeMask},
};

static bool is_collective(unsigned op)
{
    size_t i = 0;
    while (op > collective_opcodes[i].last)
        i++;
    return op >= collective_opcodes[i].first;
}

static const cfg_node_traits *describe_blocks(const spirv_rewrite *rewrite)
{
    const spirv_module *module = rewrite->module;
    cfg_node_traits *traits = arena_new_array(rewrite->scratch, cfg_node_traits, rewrite->function->block_count);
    for (uint32_t node = 0; node < rewrite->function->block_count; node++) {
        const spirv_block *block = spirv_old_block(rewrite, node);
        traits[node].is_switch = spirv_op(module, block->terminator) == SpvOpSwitch;
        spirv_for_each (module, block->label, block->terminator, at) {
            traits[node].cost += spirv_op(module, at) != SpvOpLine;
            traits[node].has_phis |= spirv_op(module, at) == SpvOpPhi;
            traits[node].is_collective |= is_collective(spirv_op(module, at));
        }
    }
    return traits;
}

static uint32_t block_named_by(const spirv_rewrite *rewrite, uint32_t at, uint32_t index)
{
    return spirv_block_number(rewrite->module, rewrite->function, spirv_word(rewrite->module, at, index));
}

/* Reads the node's merge instruction, if it has one. Returns false if that is misplaced, does not suit the terminator,
 * or names something that is not a block. */
static bool read_merge_info(const spirv_rewrite *rewrite, uint32_t node, cfg_merge_info *declared)
{
    const spirv_module *module = rewrite->module;
    const spirv_block *block = spirv_old_block(rewrite, node);
    SpvOp terminator = spirv_op(module, block->terminator);
    *declared = (cfg_merge_info){CFG_NONE, CFG_NONE, terminator == SpvOpSwitch};
    spirv_for_each (module, block->label, block->terminator, at) {
        bool is_loop = spirv_op(module, at) == SpvOpLoopMerge;
        if (!is_loop && spirv_op(module, at) != SpvOpSelectionMerge)
            continue;
        declared->merge = block_named_by(rewrite, at, 1);
        if (is_loop)
            declared->continue_target = block_named_by(rewrite, at, 2);
        bool suits = terminator == SpvOpBranchConditional || terminator == (is_loop ? SpvOpBranch : SpvOpSwitch);
        return suits && at + spirv_length(module, at) == block->terminator && declared->merge != CFG_NONE &&
               (!is_loop || declared->continue_target != CFG_NONE);
    }
    return true;
}

/* From SPIR-V 1.6 on, the two labels of a conditional branch must differ. */
static bool has_forbidden_branch(const spirv_rewrite *rewrite, uint32_t node)
{
    const spirv_module *module = rewrite->module;
    uint32_t at = spirv_old_block(rewrite, node)->terminator;
    return module->words[SPIRV_VERSION_WORD] >= FIRST_VERSION_WITH_DISTINCT_LABELS &&
           spirv_op(module, at) == SpvOpBranchConditional && module->words[at + 2] == module->words[at + 3];
}

static bool is_structured(const spirv_rewrite *rewrite)
{
    cfg_merge_info *declared = arena_new_array(rewrite->scratch, cfg_merge_info, rewrite->function->block_count);
    for (uint32_t node = 0; node < rewrite->function->block_count; node++) {
        if (!read_merge_info(rewrite, node, &declared[node]) || has_forbidden_branch(rewrite, node))
            return false;
    }
    return cfg_is_structured(rewrite->scratch, &rewrite->source.graph, declared, rewrite->source.max_depth);
}

/* Unreachable blocks are dropped, so the names and decorations of their ids must be dropped too. A result id is always
 * the first or second operand of its instruction. */
static void remove_unreachable_ids(const spirv_rewrite *rewrite)
{
    const spirv_module *module = rewrite->module;
    for (uint32_t node = 0; node < rewrite->function->block_count; node++) {
        const spirv_block *block = spirv_old_block(rewrite, node);
        if (rewrite->structure.block_of[node] != CFG_NONE)
            continue;
        spirv_for_each (module, block->label, block->terminator, at) {
            for (uint32_t i = 1; i <= 2 && i < spirv_length(module, at); i++) {
                uint32_t id = module->words[at + i];
                if (id < module->bound && module->ids[id].at == at)
                    rewrite->editor->removed[id] = true;
            }
        }
    }
}

static void rewrite_function(spirv_rewrite *rewrite, u32_array *out)
{
    const spirv_module *module = rewrite->module;
    rewrite->source.traits = describe_blocks(rewrite);
    rewrite->structure = cfg_structurize(rewrite->scratch, &rewrite->source);
    if (rewrite->structure.too_deep != CFG_NONE)
        context_fail(
            arena_context(module->memory), PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION,
            "at block %%%u of function %%%u, loops and branches nest more than %u deep, which is the most that "
            "%s allows",
            module->words[spirv_old_block(rewrite, rewrite->structure.too_deep)->label + 1],
            module->words[rewrite->function->start + 2], rewrite->source.max_depth,
            rewrite->source.max_depth == CFG_SPIRV_MAX_DEPTH ? "SPIR-V" : "the target");
    remove_unreachable_ids(rewrite);
    spirv_draft_blocks(rewrite);
    spirv_route_phis_and_flags(rewrite);
    spirv_write_blocks(rewrite, out);
}

static void structurize_function(spirv_editor *editor, uint32_t index, uint32_t max_depth)
{
    const spirv_function *function = &editor->module->functions.items[index];
    if (!function->block_count)
        return;
    spirv_rewrite rewrite = {arena_create_child(editor->memory), editor, editor->module, function};
    rewrite.source.graph = spirv_graph(rewrite.scratch, editor->module, function);
    rewrite.source.max_depth = max_depth;
    rewrite.source.compact = true;
    if (!is_structured(&rewrite))
        rewrite_function(&rewrite, &editor->bodies[index]);
    arena_destroy(rewrite.scratch);
}

static void structurize_module(void *data)
{
    request *asked = data;
    asked->memory = arena_create(asked->context);
    arena *scratch = arena_create_child(asked->memory);
    asked->grammar.memory = scratch;
    spirv_module module = spirv_read(scratch, &asked->grammar, asked->bytes, asked->size);
    spirv_editor editor = spirv_edit(scratch, &module);
    for (uint32_t i = 0; i < module.functions.count; i++)
        structurize_function(&editor, i, asked->max_depth);
    u32_array words = spirv_write_edited(asked->memory, &editor);
    if (!(asked->flags & PTX2SPV_STRUCTURIZE_NO_VALIDATE))
        spirv_validate_universal(asked->context, words.items, words.count);
    arena_destroy(scratch);
    asked->binary =
        arena_copy(asked->memory, &(ptx2spv_binary){asked->memory, words.items, words.count}, sizeof(ptx2spv_binary));
}

ptx2spv_status ptx2spv_structurize(ptx2spv_context *context, const void *spirv, size_t size, unsigned flags,
                                   unsigned max_nesting, ptx2spv_binary **structured)
{
    *structured = NULL;
    if (flags & ~(unsigned)PTX2SPV_STRUCTURIZE_NO_VALIDATE)
        return context_error(context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "0x%x is no set of structurize flags", flags);
    bool is_limited = max_nesting && max_nesting < CFG_SPIRV_MAX_DEPTH;
    request asked = {context, spirv, size, flags, is_limited ? max_nesting : CFG_SPIRV_MAX_DEPTH};
    ptx2spv_status status = context_try(context, structurize_module, &asked);
    spirv_grammar_close(&asked.grammar);
    if (status != PTX2SPV_OK)
        arena_destroy(asked.memory);
    *structured = asked.binary;
    return status;
}

const uint32_t *ptx2spv_binary_words(const ptx2spv_binary *binary)
{
    return binary->words;
}

size_t ptx2spv_binary_word_count(const ptx2spv_binary *binary)
{
    return binary->count;
}

void ptx2spv_binary_destroy(ptx2spv_binary *binary)
{
    if (binary)
        arena_destroy(binary->memory);
}
