#include "reader.h"

#include "support/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool reader_next_line(reader *in)
{
    in->next += strcspn(in->next, "\n");
    if (!*in->next)
        return false;
    in->line_start = ++in->next;
    in->location.line++;
    return true;
}

static bool at_line_end(const reader *in)
{
    return !*in->next || *in->next == '\n' || *in->next == '#';
}

bool reader_at_end(reader *in)
{
    in->next += strspn(in->next, " \t\r");
    while (in->open_brackets && at_line_end(in)) {
        source_location last_word = in->location;
        if (!reader_next_line(in) || !starts_with(in->next += strspn(in->next, " \t"), "//"))
            fail_at(in->memory, last_word, "a bracket is not closed");
        in->next += strspn(in->next, "/ \t\r");
    }
    in->location.column = (uint16_t)(in->next - in->line_start + 1);
    return at_line_end(in);
}

bool reader_accept(reader *in, const char *prefix)
{
    if (reader_at_end(in) || !starts_with(in->next, prefix))
        return false;
    in->next += strlen(prefix);
    in->open_brackets += strchr("({[", prefix[strlen(prefix) - 1]) != NULL;
    in->open_brackets -= in->open_brackets && strchr(")}]", *prefix);
    return true;
}

void reader_expect(reader *in, const char *prefix)
{
    if (!reader_accept(in, prefix))
        reader_fail(in, "expected '%s'", prefix);
}

char *reader_peek_word(reader *in)
{
    return reader_at_end(in) ? "" : arena_string(in->memory, in->next, strcspn(in->next, " \t\r\n(){}[]*"));
}

char *reader_word(reader *in)
{
    char *word = reader_peek_word(in);
    if (!*word)
        reader_fail(in, "expected a word or a number");
    in->next += strlen(word);
    return word;
}

uint64_t reader_count(reader *in)
{
    if (reader_at_end(in) || !isdigit((unsigned char)*in->next))
        reader_fail(in, "expected a count");
    char *end;
    uint64_t count = strtoull(in->next, &end, 0);
    in->next = end;
    return count;
}

char *reader_rest(reader *in)
{
    const char *start = in->next + (*in->next == ' ');
    in->next = start + strcspn(start, "\r\n");
    return arena_string(in->memory, start, (size_t)(in->next - start));
}

const source_file *read_file(arena *memory, const char *path)
{
    FILE *stream = fopen(path, "rb");
    if (!stream && errno == ENOENT)
        return NULL;
    if (!stream)
        fail_at(memory, NO_LOCATION, "cannot read %s: %s", path, strerror(errno));
    text contents = {.memory = memory};
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, stream)) > 0;)
        text_append(&contents, block, size);
    fclose(stream);
    source_file file = {path, text_string(&contents), contents.bytes.count};
    return arena_copy(memory, &file, sizeof file);
}

char *format_string(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = arena_allocate(memory, size, 1);
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *string, const char *suffix)
{
    return strlen(string) >= strlen(suffix) && strcmp(string + strlen(string) - strlen(suffix), suffix) == 0;
}

bool list_has(const char *list, const char *word)
{
    for (size_t length; *list; list += length + (list[length] != '\0')) {
        length = strcspn(list, ", ");
        if (length == strlen(word) && starts_with(list, word))
            return true;
    }
    return false;
}
