/* Reads PM4 command packets for the registers of a compute dispatch. */
#include "isa/dispatch.h"
#include "radv/server.h"

#include <string.h>

enum {
    PACKET_DISPATCH_DIRECT = 0x15,
    PACKET_SET_REGISTERS = 0x76,
    PACKET_SET_REGISTERS_INDEXED = 0x9b,
    PACKET_SET_REGISTER_PAIRS = 0xba,
    PACKET_TYPE = 3,
    LONE_HEADER = 0x3fff, /* The count of a packet that only pads. */

    /* In words from the first shader register. */
    COMPUTE_NUM_THREAD_X = 0x207,
    COMPUTE_PGM_LO = 0x20c,
    COMPUTE_PGM_HI = 0x20d,
    COMPUTE_PGM_RSRC1 = 0x212,
    COMPUTE_USER_DATA_0 = 0x240,
    REGISTER_COUNT = 0x400,

    PROGRAM_ALIGNMENT_BITS = 8,
    ADDRESS_BITS = 48,
    THREAD_COUNT_BITS = 13,
    INITIATOR_WAVE32 = 1 << 15,
    MAX_PUSH_WORDS = 1024
};

static struct registers {
    uint32_t values[REGISTER_COUNT];
    bool is_set[REGISTER_COUNT];
    uint32_t initiator;
} current, at_dispatch;

void forget_commands(void)
{
    current = at_dispatch = (struct registers){0};
}

static void set_register(uint32_t number, uint32_t value)
{
    current.values[number % REGISTER_COUNT] = value;
    current.is_set[number % REGISTER_COUNT] = true;
}

static void read_packet(uint32_t opcode, const uint32_t *body, uint32_t count)
{
    if (opcode == PACKET_SET_REGISTERS || opcode == PACKET_SET_REGISTERS_INDEXED) {
        for (uint32_t i = 1; i < count; i++)
            set_register(body[0] + i - 1, body[i]);
    } else if (opcode == PACKET_SET_REGISTER_PAIRS) {
        for (uint32_t i = 0; i + 1 < count; i += 2)
            set_register(body[i], body[i + 1]);
    } else if (opcode == PACKET_DISPATCH_DIRECT) {
        at_dispatch = current;
        at_dispatch.initiator = body[3];
    }
}

void read_commands(uint64_t address, size_t size)
{
    size_t mapped = 0;
    const uint32_t *word = driver_memory(address, &mapped);
    if (!word || mapped < size)
        give_up("RADV submitted commands that it has not mapped");
    for (const uint32_t *end = word + size / sizeof *word; word < end;) {
        uint32_t header = *word++;
        uint32_t count = header >> 16 & LONE_HEADER;
        if (header >> 30 != PACKET_TYPE || count == LONE_HEADER)
            continue;
        read_packet((uint8_t)(header >> 8), word, count + 1);
        word += count + 1;
    }
}

static bool points_at(uint32_t low, uint32_t high, uint32_t mark)
{
    size_t size = 0;
    const uint32_t *word = driver_memory((uint64_t)high << 32 | low, &size);
    return word && low % sizeof *word == 0 && *word == mark;
}

/* A compute shader's first two user SGPRs are the scratch ring's, which the queue sets and not the dispatch. */
static shader_argument find_argument(const compiled_shader *shader, uint32_t number)
{
    const uint32_t *value = &at_dispatch.values[COMPUTE_USER_DATA_0 + number];
    if (*value - PUSH_WORD_MARK < MAX_PUSH_WORDS)
        return (shader_argument){ARGUMENT_PUSH_WORD, *value - PUSH_WORD_MARK};
    if (*value - GROUP_COUNT_MARK < 3)
        return (shader_argument){ARGUMENT_GROUP_COUNT, *value - GROUP_COUNT_MARK};
    if (points_at(value[0], value[1], GROUP_COUNT_MARK))
        return (shader_argument){ARGUMENT_GROUP_COUNTS, 0};
    if (points_at(value[-1], value[0], GROUP_COUNT_MARK))
        return (shader_argument){ARGUMENT_GROUP_COUNTS, 1};
    if (points_at(*value, shader->address_high, PUSH_WORD_MARK))
        return (shader_argument){ARGUMENT_PUSH_ADDRESS};
    if (number < 2)
        return (shader_argument){ARGUMENT_SCRATCH, number};
    if (at_dispatch.is_set[COMPUTE_USER_DATA_0 + number])
        give_up("RADV passes 0x%08x in s%u, and what that means is not modelled", *value, number);
    return (shader_argument){ARGUMENT_UNSET};
}

uint64_t describe_dispatch(compiled_shader *shader)
{
    const uint32_t *values = at_dispatch.values;
    if (!at_dispatch.is_set[COMPUTE_PGM_LO])
        give_up("RADV's commands have no dispatch in a form that is known here");
    uint64_t shifted = (uint64_t)values[COMPUTE_PGM_HI] << 32 | values[COMPUTE_PGM_LO];
    uint64_t address = (uint64_t)sign_extend(shifted << PROGRAM_ALIGNMENT_BITS, ADDRESS_BITS);
    shader->address_high = (uint32_t)(address >> 32);
    memcpy(shader->resources, &values[COMPUTE_PGM_RSRC1], sizeof shader->resources);
    shader->lanes = at_dispatch.initiator & INITIATOR_WAVE32 ? 32 : 64;
    for (unsigned axis = 0; axis < 3; axis++)
        shader->block[axis] = values[COMPUTE_NUM_THREAD_X + axis] & low_mask(THREAD_COUNT_BITS);
    for (uint32_t number = 0; number < min_u64(user_sgpr_count(shader->resources), MAX_USER_SGPRS); number++)
        shader->arguments[number] = find_argument(shader, number);
    return address;
}
