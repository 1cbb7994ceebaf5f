/* The tokenizer for a kernel test's directives. An error unwinds to the enclosing context_try(), and its message has a
 * caret under the word that was read last. */
#ifndef HARNESS_READER_H
#define HARNESS_READER_H

#include "support/arena.h"

typedef struct reader {
    arena *memory;
    const char *next;
    const char *line_start;
    source_location location; /* Of the latest word. */
    unsigned open_brackets;   /* While one is open, a directive goes on to the next comment line. */
} reader;

#define fail_at(memory, location, ...) context_fail(arena_context(memory), PTX2SPV_ERROR_INPUT, location, __VA_ARGS__)
#define reader_fail(in, ...) fail_at((in)->memory, (in)->location, __VA_ARGS__)

/* Moves to the start of the next line. Returns false at the end of the text. */
bool reader_next_line(reader *in);

bool reader_at_end(reader *in);
bool reader_accept(reader *in, const char *prefix);
void reader_expect(reader *in, const char *prefix);

/* Everything up to a space, a bracket or a '*'. */
char *reader_word(reader *in);
char *reader_peek_word(reader *in);
uint64_t reader_count(reader *in);

/* The rest of the line as it stands, after one space. */
char *reader_rest(reader *in);

/* The whole file with a NUL after it, or NULL where there is no such file. */
const source_file *read_file(arena *memory, const char *path);

char *format_string(arena *memory, const char *format, ...) PRINTF_LIKE(2);
bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);

/* Whether a list of words with commas or spaces between them holds this one. */
bool list_has(const char *list, const char *word);

#endif
