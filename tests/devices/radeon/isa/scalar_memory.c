/* Scalar loads (the ISA manuals, "Scalar Memory Operations"). */
#include "isa/memory.h"

#include <inttypes.h>

typedef struct scalar_load {
    const data_size *size;
    unsigned base;
    unsigned offset_register; /* Or NO_REGISTER. */
    int32_t offset;
    bool has_descriptor;
    bool skips_cache;
} scalar_load;

/* Compilers round a load up where the page allows it, so only its start need be in an allocation. */
static void execute_scalar_load(wave *self, const instruction *current)
{
    const scalar_load *load = current->detail;
    register_use result = current->uses[0];
    buffer_descriptor buffer = read_descriptor(self, load->base);
    unsigned piece = (unsigned)min_u64(load->size->bytes, sizeof(uint32_t));
    uint64_t offset =
        (uint64_t)load->offset + (load->offset_register == NO_REGISTER ? 0 : self->scalars[load->offset_register]);
    uint64_t address =
        ((load->has_descriptor ? buffer.address : scalar_pair(self, load->base)) + offset) & ~(uint64_t)(piece - 1);
    if (load->skips_cache)
        cache_drop(&self->group->scalar_cache, address, load->size->bytes);
    for (unsigned word = 0; word < result.count; word++, address += piece, offset += piece) {
        uint32_t value = 0;
        bool is_wanted = !load->has_descriptor || offset < buffer.size;
        if (is_wanted && find_memory(self->owner, address, 1))
            cache_read(self->owner, &self->group->scalar_cache, address, &value, piece);
        else if (is_wanted && !word)
            fault(self, "0x%" PRIx64 " lies in no allocation%s", address,
                  explain_address(self->owner->work->card_addresses, address));
        self->scalars[result.first + word] = load->size->is_signed ? (uint32_t)sign_extend(value, 8 * piece) : value;
    }
    result.queues = 1 << QUEUE_SCALAR;
    enqueue(self, result, UINT64_MAX);
}

bool decode_scalar_memory(statement *text, instruction *decoded)
{
    const char *buffered = after_prefix(text->mnemonic, "s_buffer_load_");
    const char *size = buffered ? buffered : after_prefix(text->mnemonic, "s_load_");
    const operand *operands = text->operands;
    if (!size || !find_data_size(size) || operands[0].kind != OPERAND_REGISTER)
        return false;
    scalar_load load = {find_data_size(size),
                        operands[1].first,
                        operands[2].kind == OPERAND_REGISTER ? operands[2].first : NO_REGISTER,
                        (int32_t)take_number(text, "offset", operands[2].integer),
                        buffered,
                        take_cache_policy(text)};
    for (unsigned i = 0; i < text->operand_count; i++)
        note_operand(decoded, &operands[i]);
    decoded->execute = execute_scalar_load;
    decoded->detail = duplicate(&load, sizeof load);
    decoded->unit = UNIT_SCALAR_MEMORY;
    return true;
}
