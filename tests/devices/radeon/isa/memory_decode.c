/* Decodes the vector memory instructions. A name is a segment, a verb and a size, in the spelling of gfx9 or of gfx11.
 */
#include "isa/memory.h"

enum {
    STRIDE_ELEMENTS = 64
};

static const data_size sizes[] = {
    {"ubyte byte u8 b8", 1}, {"sbyte i8", 1, true}, {"ushort short u16 b16", 2}, {"sshort i16", 2, true},
    {"dword b32", 4},        {"dwordx2 b64", 8},    {"dwordx3 b96", 12},         {"dwordx4 b128", 16},
    {"dwordx8 b256", 32},    {"dwordx16 b512", 64},
};

static const struct segment_form {
    const char *prefix;
    unit counted_as;
    unsigned queues;
    unsigned scalar_operands; /* Which come last. */
} segments[] = {
    [SEGMENT_GLOBAL] = {"global_", UNIT_MEMORY, 1 << QUEUE_MEMORY, 1},
    [SEGMENT_LDS] = {"ds_", UNIT_LDS, 1 << QUEUE_LDS, 0},
    [SEGMENT_SCRATCH] = {"scratch_", UNIT_SCRATCH, 1 << QUEUE_MEMORY, 1},
    [SEGMENT_FLAT] = {"flat_", UNIT_MEMORY, 1 << QUEUE_MEMORY | 1 << QUEUE_LDS, 0},
    [SEGMENT_BUFFER] = {"buffer_", UNIT_MEMORY, 1 << QUEUE_MEMORY, 2},
};

const data_size *find_data_size(const char *name)
{
    for (const data_size *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
        if (is_listed(name, size->names))
            return size;
    }
    return NULL;
}

/* Takes apart a load or a store. */
static bool read_transfer(statement *text, char *name, memory_access *access, instruction *decoded)
{
    bool is_load = remove_part(name, "load") || remove_part(name, "read");
    bool is_strided = remove_part(name, "st64") || remove_part(name, "_stride64");
    if (!is_load && !remove_part(name, "store") && !remove_part(name, "write"))
        return false;
    access->element_count = remove_part(name, "_2addr") || (*name == '2' && remove_part(name, "2")) ? 2 : 1;
    access->halves = remove_part(name, "_d16_hi") ? HIGH_HALF : remove_part(name, "_d16") ? LOW_HALF : BOTH_HALVES;
    access->follows_lanes = access->space == SEGMENT_LDS && remove_part(name, "_addtid");
    const data_size *size = find_data_size(name + 1);
    if (!size)
        return false;
    access->bytes = size->bytes;
    access->is_signed = size->is_signed;
    for (unsigned element = 0; access->element_count == 2 && element < 2; element++)
        access->offsets[element] = (int32_t)(take_number(text, element ? "offset1" : "offset0", 0) * size->bytes *
                                             (is_strided ? STRIDE_ELEMENTS : 1));
    decoded->execute = is_load ? execute_load : execute_store;
    return true;
}

/* `name` follows the segment. Gives whether the instruction has a result in `returns`. */
static bool read_verb(statement *text, char *name, memory_access *access, instruction *decoded, bool *returns)
{
    *returns = remove_part(name, "_rtn");
    if (remove_part(name, "atomic_"))
        *returns = text->operand_count == 3 + segments[access->space].scalar_operands;
    access->atomic = find_atomic(name, &access->bytes);
    if (access->atomic) {
        decoded->execute = is_listed(name, "append consume") ? execute_append : execute_atomic;
        *returns |= decoded->execute == execute_append;
        return access->space != SEGMENT_BUFFER;
    }
    bool is_known = read_transfer(text, name, access, decoded);
    *returns = decoded->execute == execute_load;
    return is_known;
}

static void read_memory_operands(const statement *text, bool returns, memory_access *access)
{
    const operand *next = text->operands;
    const operand *scalars = next + text->operand_count - segments[access->space].scalar_operands;
    if (returns)
        access->result = next++->first;
    else if (access->space == SEGMENT_BUFFER)
        access->data[0] = next++->first;
    if (next < scalars && !access->follows_lanes)
        access->address = *next++;
    if (next < scalars) {
        /* Outside LDS, what a swap compares with follows its value in one operand. */
        bool has_two = access->atomic && next->count * sizeof(uint32_t) > access->bytes;
        access->data[0] = next->first;
        access->data[1] = next + 1 < scalars ? next[1].first : next->first + (has_two ? next->count / 2 : 0);
    }
    if (strstr(text->mnemonic, "cmpst_")) {
        access->data[0] = next[1].first;
        access->data[1] = next[0].first;
    }
    if (segments[access->space].scalar_operands)
        access->base = scalars[0];
    if (access->space == SEGMENT_BUFFER)
        access->base_offset = scalars[1];
}

static void note_uses(const statement *text, bool returns, memory_access *access, instruction *decoded)
{
    /* From gfx10, writes to memory have a counter of their own. */
    unsigned queues = segments[access->space].queues;
    access->awaited.queues =
        (uint8_t)(returns || text->chip->generation == 9 ? queues : queues & ~(1U << QUEUE_MEMORY));
    if (returns) {
        bool is_whole = text->chip->traits & CLEARS_OTHER_HALF;
        access->awaited = (register_use){(uint16_t)access->result, (uint8_t)text->operands[0].count,
                                         (uint8_t)(is_whole ? BOTH_HALVES : access->halves), (uint8_t)queues};
        note_use(decoded, access->awaited);
    }
    for (const operand *used = text->operands + returns; used < text->operands + text->operand_count; used++) {
        bool is_half = decoded->execute == execute_store && access->bytes <= 2 && used->first == access->data[0];
        if (is_half)
            note_use(decoded,
                     (register_use){(uint16_t)used->first, 1, access->halves == HIGH_HALF ? HIGH_HALF : LOW_HALF});
        else
            note_operand(decoded, used);
    }
}

bool decode_vector_memory(statement *text, instruction *decoded)
{
    memory_access access = {.element_count = 1, .result = NO_REGISTER, .halves = BOTH_HALVES};
    while (!after_prefix(text->mnemonic, segments[access.space].prefix)) {
        if (++access.space == COUNT_OF(segments))
            return false;
    }
    char name[NAME_CAPACITY];
    memcpy(name, text->mnemonic, sizeof name);
    remove_part(name, segments[access.space].prefix);
    bool returns;
    access.offsets[0] = (int32_t)take_number(text, "offset", 0);
    if (!read_verb(text, name, &access, decoded, &returns))
        return false;
    access.skips_cache = take_cache_policy(text);
    take_flag(text, "offen");
    read_memory_operands(text, returns, &access);
    note_uses(text, returns, &access, decoded);
    decoded->detail = duplicate(&access, sizeof access);
    decoded->unit = (uint8_t)segments[access.space].counted_as;
    return true;
}
