#include "isa/statement.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct named_operand {
    const char *name;
    operand meaning;
} named_operands[] = {
    {"off", {OPERAND_OFF}},
    {"null", {OPERAND_NULL}},
    {"vcc", {OPERAND_REGISTER, VCC, 2}},
    {"vcc_lo", {OPERAND_REGISTER, VCC, 1}},
    {"vcc_hi", {OPERAND_REGISTER, VCC + 1, 1}},
    {"exec", {OPERAND_REGISTER, EXEC, 2}},
    {"exec_lo", {OPERAND_REGISTER, EXEC, 1}},
    {"exec_hi", {OPERAND_REGISTER, EXEC + 1, 1}},
    {"flat_scratch", {OPERAND_REGISTER, FLAT_SCRATCH, 2}},
    {"flat_scratch_lo", {OPERAND_REGISTER, FLAT_SCRATCH, 1}},
    {"flat_scratch_hi", {OPERAND_REGISTER, FLAT_SCRATCH + 1, 1}},
    {"m0", {OPERAND_REGISTER, M0, 1}},
    {"src_scc", {OPERAND_REGISTER, SCC, 1}},
    {"src_shared_base", {OPERAND_INTEGER, .integer = (int64_t)SHARED_APERTURE << 32}},
    {"src_private_base", {OPERAND_INTEGER, .integer = (int64_t)PRIVATE_APERTURE << 32}},
};

static const struct register_file {
    const char *prefix;
    unsigned first;
} register_files[] = {{"s", 0}, {"v", FIRST_VECTOR}, {"a", FIRST_ACCUMULATOR}, {"ttmp", FIRST_TTMP}};

const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

bool remove_part(char *text, const char *part)
{
    char *found = strstr(text, part);
    if (found)
        memmove(found, found + strlen(part), strlen(found + strlen(part)) + 1);
    return found;
}

bool is_listed(const char *name, const char *list)
{
    size_t length = strlen(name);
    for (const char *found = list; length && (found = strstr(found, name)); found += length) {
        if ((found == list || found[-1] == ' ') && (!found[length] || found[length] == ' '))
            return true;
    }
    return false;
}

/* v7, v7.h or v[6:7] */
static bool parse_register(const char *word, operand *parsed)
{
    for (size_t i = 0; i < COUNT_OF(register_files); i++) {
        const char *number = after_prefix(word, register_files[i].prefix);
        if (!number || (*number != '[' && !isdigit((unsigned char)*number)))
            continue;
        char *end;
        unsigned first = (unsigned)strtoul(number + (*number == '['), &end, 10);
        parsed->kind = OPERAND_REGISTER;
        parsed->first = register_files[i].first + first;
        parsed->count = *end == ':' ? (unsigned)strtoul(end + 1, NULL, 10) - first + 1 : 1;
        parsed->is_high = !strcmp(end, ".h");
        return true;
    }
    return false;
}

static bool parse_number(const char *word, operand *parsed)
{
    if (!isdigit((unsigned char)word[*word == '-']))
        return false;
    parsed->kind = strchr(word, '.') ? OPERAND_REAL : strchr(word, 'x') ? OPERAND_LITERAL : OPERAND_INTEGER;
    parsed->integer = (int64_t)strtoull(word, NULL, 0);
    parsed->real = strtod(word, NULL);
    return true;
}

static bool unwrap(char *word, const char *opening)
{
    if (!after_prefix(word, opening))
        return false;
    word[strlen(word) - 1] = '\0';
    return remove_part(word, opening);
}

static bool parse_operand(const char *written, operand *parsed)
{
    char word[NAME_CAPACITY];
    snprintf(word, sizeof word, "%s", written);
    bool sign_extends = unwrap(word, "sext(");
    bool negates = unwrap(word, "neg(") || (*word == '-' && !isdigit((unsigned char)word[1]) && remove_part(word, "-"));
    bool is_absolute = unwrap(word, "|");
    unwrap(word, "lit(");
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(named_operands) && !is_known; i++) {
        is_known = !strcmp(word, named_operands[i].name);
        if (is_known)
            *parsed = named_operands[i].meaning;
    }
    if (!is_known && !parse_register(word, parsed) && !parse_number(word, parsed))
        return false;
    parsed->sign_extends = sign_extends;
    parsed->negates = negates;
    parsed->is_absolute = is_absolute;
    return true;
}

/* Up to a space or a comma that no bracket holds. */
static const char *read_word(const char *text, char word[NAME_CAPACITY])
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth || !strchr(" ,", text[length])); length++)
        depth += !!strchr("([", text[length]) - !!strchr(")]", text[length]);
    snprintf(word, NAME_CAPACITY, "%.*s", (int)length, text);
    return text + length + strspn(text + length, " ,");
}

static void add_modifier(statement *parsed, const char *word)
{
    modifier *added = &parsed->modifiers[parsed->modifier_count++];
    size_t length = strcspn(word, ":(");
    snprintf(added->name, sizeof added->name, "%.*s", (int)length, word);
    snprintf(added->value, sizeof added->value, "%s", word + length + (word[length] != '\0'));
}

/* Gives what follows a "::", the end of the text, or NULL. */
static const char *parse_half(const char *text, statement *parsed)
{
    text = read_word(text, parsed->mnemonic);
    parsed->is_sdwa = remove_part(parsed->mnemonic, "_sdwa");
    remove_part(parsed->mnemonic, "_dpp");
    remove_part(parsed->mnemonic, "_e32");
    remove_part(parsed->mnemonic, "_e64");
    while (*text) {
        char word[NAME_CAPACITY];
        text = read_word(text, word);
        if (!strcmp(word, "::"))
            break;
        if (parsed->operand_count == MAX_OPERANDS || parsed->modifier_count == MAX_MODIFIERS)
            return NULL;
        if (parse_operand(word, &parsed->operands[parsed->operand_count]))
            parsed->operand_count++;
        else
            add_modifier(parsed, word);
    }
    return text;
}

bool parse_statement(const char *text, statement *parsed, statement *partner)
{
    *partner = *parsed;
    text = parse_half(text, parsed);
    if (text && *text) {
        parsed->partner = partner;
        text = parse_half(text, partner);
    }
    return text;
}

const char *take_modifier(statement *text, const char *name)
{
    for (modifier *each = text->modifiers; each < text->modifiers + text->modifier_count; each++) {
        if (!strcmp(each->name, name)) {
            each->is_taken = true;
            return each->value;
        }
    }
    return NULL;
}

bool take_flag(statement *text, const char *name)
{
    return take_modifier(text, name);
}

int64_t take_number(statement *text, const char *name, int64_t absent)
{
    const char *value = take_modifier(text, name);
    return value ? strtoll(value, NULL, 0) : absent;
}

uint32_t take_list(statement *text, const char *name, unsigned bits_each, uint32_t absent)
{
    const char *value = take_modifier(text, name);
    if (!value)
        return absent;
    uint32_t list = 0;
    for (unsigned shift = 0; *value; value++) {
        if (isdigit((unsigned char)*value)) {
            list |= (uint32_t)(*value - '0') << shift;
            shift += bits_each;
        }
    }
    return list;
}
