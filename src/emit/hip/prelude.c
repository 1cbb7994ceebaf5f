/* Copies into the output only the paragraphs of shaders/hip/ that a kernel needs; the README there gives their form. A
 * paragraph uses only the names of earlier ones, so one backward sweep finds all that the kernel's code depends on. */
#include "emit/hip/emitter.h"

#include <string.h>

extern const char hip_prelude_types[], hip_prelude_amd[], hip_prelude_nvidia[], hip_prelude_common[];

static const struct {
    const char *text;
    const char *before;
} files[] = {
    {hip_prelude_types, ""},
    {hip_prelude_amd, "\n#ifndef __NVCC__\n"},
    {hip_prelude_nvidia, "#else\n"},
    {hip_prelude_common, "#endif\n\n"},
};

static size_t word_length(const char *word)
{
    size_t length = 0;
    while (hip_is_word_character(word[length]))
        length++;
    return length;
}

static const char *defined_name(arena *memory, const char *paragraph)
{
    static const char *const introducers[] = {"using ", "struct ", "DEVICE "};
    for (const char *at = paragraph; *at; at++) {
        for (size_t i = 0; i < COUNT_OF(introducers); i++) {
            if (*at != *introducers[i] || strncmp(at, introducers[i], strlen(introducers[i])) != 0)
                continue;
            const char *name = at + strlen(introducers[i]);
            while (*at == 'D' && name[word_length(name)] != '(')
                name++;
            return arena_string(memory, name, word_length(name));
        }
    }
    return NULL;
}

void hip_read_prelude(hip_emitter *out)
{
    for (unsigned file = 0; file < COUNT_OF(files); file++) {
        for (const char *at = files[file].text; *at;) {
            const char *gap = strstr(at, "\n\n");
            size_t size = gap ? (size_t)(gap + 1 - at) : strlen(at);
            const char *paragraph = arena_string(out->memory, at, size);
            array_push(out->memory, &out->prelude,
                       (hip_paragraph){paragraph, size, defined_name(out->memory, paragraph), file});
            at += size + (gap != NULL);
        }
    }
}

/* Marks as used each of the prelude's names that appears in `code`, outside comments. */
static void note_words(arena *memory, map *uses, const char *code)
{
    while (*code) {
        size_t length = code[0] == '/' && code[1] == '/' ? strcspn(code, "\n") : word_length(code);
        if (length && map_get(uses, code, length))
            *map_slot(memory, uses, code, length) = 2;
        code += length ? length : 1;
    }
}

void hip_write_prelude(hip_emitter *out, const char *code, text *source)
{
    map uses = {0}; /* 1 for each name that the prelude defines, and 2 once it is used. */
    array_for_each (&out->prelude, paragraph) {
        if (paragraph->name)
            *map_slot(out->memory, &uses, paragraph->name, strlen(paragraph->name)) = 1;
    }
    note_words(out->memory, &uses, code);
    for (uint32_t i = out->prelude.count; i--;) {
        hip_paragraph *paragraph = &out->prelude.items[i];
        paragraph->is_needed = !paragraph->name || map_get(&uses, paragraph->name, strlen(paragraph->name)) > 1;
        if (paragraph->is_needed)
            note_words(out->memory, &uses, paragraph->text);
    }
    unsigned file = 0;
    array_for_each (&out->prelude, paragraph) {
        if (paragraph->file != file)
            text_printf(source, "%s", files[++file].before);
        if (paragraph->is_needed)
            text_append(source, paragraph->text, paragraph->size);
    }
}
