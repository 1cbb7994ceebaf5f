/* Reads whole files, and replaces output files only once all of them have been written. */
#define _XOPEN_SOURCE 700
#include "cli/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_READ_BYTES = 64 * 1024,
    NEW_FILE_MODE = 0666,
    PERMISSION_BITS = 0777
};

/* This is far above the largest PTX file. It is there so that an endless input cannot take all memory. */
#define MAX_FILE_BYTES (UINT64_C(1) << 32)

typedef struct output_file {
    byte_buffer path;
    byte_buffer contents;
    char *resolved;        /* The path with symbolic links resolved, if the file exists. */
    byte_buffer temporary; /* The temporary file's path, for as long as that file exists. */
} output_file;

void append_bytes(byte_buffer *buffer, const void *bytes, size_t size)
{
    buffer->bytes = resize(buffer->bytes, buffer->size + size + 1, 1);
    if (size)
        memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    buffer->bytes[buffer->size] = '\0';
}

void append_string(byte_buffer *buffer, const char *string)
{
    append_bytes(buffer, string, strlen(string));
}

static bool is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *display_name(const char *path)
{
    return is_standard_stream(path) ? "<stdin>" : path;
}

/* Returns an errno value, or 0 for success. */
static int read_stream(FILE *stream, byte_buffer *contents)
{
    struct stat info;
    size_t capacity = FIRST_READ_BYTES;
    if (fstat(fileno(stream), &info) == 0 && S_ISREG(info.st_mode))
        capacity += (size_t)info.st_size;
    for (; capacity <= MAX_FILE_BYTES; capacity *= 2) {
        contents->bytes = resize(contents->bytes, capacity + 1, 1);
        contents->size += fread(contents->bytes + contents->size, 1, capacity - contents->size, stream);
        contents->bytes[contents->size] = '\0';
        if (contents->size < capacity)
            return ferror(stream) ? errno : 0;
    }
    return EFBIG;
}

exit_status read_file(const char *path, byte_buffer *contents)
{
    *contents = (byte_buffer){0};
    FILE *stream = is_standard_stream(path) ? stdin : fopen(path, "rb");
    int error = stream ? read_stream(stream, contents) : errno;
    if (stream && stream != stdin)
        fclose(stream);
    return !stream || error ? fail(EXIT_INPUT, "cannot read '%s': %s", display_name(path), strerror(error)) : EXIT_OK;
}

bool is_directory(const char *path)
{
    struct stat info;
    return !is_standard_stream(path) && stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static bool is_same_inode(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

bool is_same_file(const char *path, const char *other)
{
    struct stat first;
    struct stat second;
    return !is_standard_stream(path) && !is_standard_stream(other) && stat(path, &first) == 0 &&
           stat(other, &second) == 0 && S_ISREG(first.st_mode) && is_same_inode(&first, &second);
}

byte_buffer *add_output(output_set *set, const char *path)
{
    set->files = resize(set->files, set->count + 1, sizeof *set->files);
    output_file *file = &set->files[set->count++];
    *file = (output_file){0};
    append_string(&file->path, path);
    return &file->contents;
}

static bool is_standard_output(const char *path)
{
    struct stat info;
    struct stat output;
    return is_standard_stream(path) ||
           (stat(path, &info) == 0 && fstat(STDOUT_FILENO, &output) == 0 && is_same_inode(&info, &output));
}

static bool write_stream(FILE *stream, const byte_buffer *contents)
{
    if (!stream)
        return false;
    bool written = !contents->size || fwrite(contents->bytes, 1, contents->size, stream) == contents->size;
    return (stream == stdout ? fflush(stream) : fclose(stream)) == 0 && written;
}

static const char *destination(const output_file *file)
{
    return file->resolved ? file->resolved : file->path.bytes;
}

static bool write_temporary(output_file *file, mode_t mode)
{
    const char *slash = strrchr(destination(file), '/');
    append_bytes(&file->temporary, destination(file), slash ? (size_t)(slash + 1 - destination(file)) : 0);
    append_string(&file->temporary, ".ptx2spv-XXXXXX");
    int descriptor = mkstemp(file->temporary.bytes);
    if (descriptor < 0) {
        file->temporary.size = 0;
        return false;
    }
    fchmod(descriptor, mode); /* Some file systems have no modes. */
    return write_stream(fdopen(descriptor, "wb"), &file->contents);
}

/* Writes the contents to a temporary file beside the destination. Standard output, a device or a pipe cannot be
 * replaced by a rename, and is left for write_in_place(). */
static bool stage(output_file *file)
{
    const char *path = file->path.bytes;
    struct stat info;
    if (is_standard_output(path))
        return true;
    if (stat(path, &info) != 0) {
        if (errno != ENOENT || !*path)
            return false;
        mode_t mask = umask(0);
        umask(mask);
        return write_temporary(file, NEW_FILE_MODE & ~mask);
    }
    if (S_ISDIR(info.st_mode)) {
        errno = EISDIR;
        return false;
    }
    if (access(path, W_OK) != 0)
        return false;
    file->resolved = realpath(path, NULL);
    return !S_ISREG(info.st_mode) || write_temporary(file, info.st_mode & PERMISSION_BITS);
}

static bool write_in_place(output_file *file)
{
    const char *path = file->path.bytes;
    return file->temporary.size || write_stream(is_standard_output(path) ? stdout : fopen(path, "wb"), &file->contents);
}

static bool commit(output_file *file)
{
    if (file->temporary.size && rename(file->temporary.bytes, destination(file)) != 0)
        return false;
    file->temporary.size = 0;
    return true;
}

exit_status write_outputs(output_set *set)
{
    static bool (*const steps[])(output_file *) = {stage, write_in_place, commit};
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        for (size_t i = 0; i < set->count; i++) {
            if (!steps[step](&set->files[i]))
                return fail(EXIT_INPUT, "cannot write '%s': %s", set->files[i].path.bytes, strerror(errno));
        }
    }
    return EXIT_OK;
}

void free_outputs(output_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        output_file *file = &set->files[i];
        if (file->temporary.size)
            unlink(file->temporary.bytes);
        free(file->path.bytes);
        free(file->contents.bytes);
        free(file->resolved);
        free(file->temporary.bytes);
    }
    free(set->files);
}
