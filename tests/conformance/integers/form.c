#include "form.h"

#include "tests/harness/random.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static unsigned count_choices(const char *cursor)
{
    unsigned count = 1;
    for (; !strchr(">]", *cursor); cursor++)
        count += *cursor == '|';
    return count;
}

static void read_types(form *instruction)
{
    form_type *type = instruction->types;
    for (const char *cursor = instruction->text; *cursor != ' '; cursor++) {
        if (cursor[0] == '.' && strchr("busf", cursor[1]) && isdigit(cursor[2]) && cursor[3] != 'e')
            *type++ = (form_type){cursor[1], (unsigned)strtoul(cursor + 2, NULL, 10)};
    }
}

bool form_at(const form_family *family, unsigned index, form *found)
{
    *found = (form){family};
    uint64_t seed = index * UINT64_C(0x9e3779b97f4a7c15);
    char *out = found->text;
    for (const char *cursor = family->pattern; *cursor; cursor++) {
        if (*cursor == '<' || *cursor == '[') {
            unsigned count = count_choices(cursor);
            unsigned choice = *cursor == '<' ? index % count : random_below(&seed, count);
            index /= *cursor == '<' ? count : 1;
            while (choice--)
                cursor = strchr(cursor + 1, '|');
        } else if (strchr("|>]", *cursor)) {
            cursor += strcspn(cursor, ">]");
        } else {
            *out++ = *cursor == '/' ? '|' : *cursor;
        }
    }
    read_types(found);
    return !index;
}

unsigned form_register_bits(const form *instruction, unsigned index)
{
    char letter = instruction->family->widths[index];
    unsigned bits = instruction->types[letter == 'S'].bits;
    if (letter == 'W' || form_has(instruction, "16x2"))
        return 2 * bits;
    if (letter == 'T' || letter == 'S')
        return bits < 16 ? 16 : bits;
    return letter == 'p' ? 1 : letter == 'h' ? 16 : 32;
}

bool form_has(const form *instruction, const char *part)
{
    return strstr(instruction->text, part);
}

bool form_is(const form *instruction, const char *opcode_prefix)
{
    return !strncmp(instruction->text, opcode_prefix, strlen(opcode_prefix));
}

wide as_number(uint64_t value, form_type type)
{
    wide modulus = (wide)1 << type.bits;
    wide number = value & (modulus - 1);
    return type.kind == 's' && number >= modulus / 2 ? number - modulus : number;
}

wide clamp_to(wide value, form_type type)
{
    wide modulus = (wide)1 << type.bits;
    wide lowest = type.kind == 's' ? -modulus / 2 : 0;
    if (value < lowest)
        return lowest;
    return value < lowest + modulus ? value : lowest + modulus - 1;
}

bool form_compares(const form *instruction, wide a, wide b)
{
    if (a == b)
        return form_has(instruction, ".eq") || form_has(instruction, ".le") || form_has(instruction, ".ge") ||
               form_has(instruction, ".ls") || form_has(instruction, ".hs");
    return form_has(instruction, ".ne") || form_has(instruction, a < b ? ".l" : ".g") ||
           (a > b && (form_has(instruction, ".hi") || form_has(instruction, ".hs")));
}
