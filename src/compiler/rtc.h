/* The functions of hiprtc that we call, declared here so that building needs no ROCm.
 * tests/runtime/hip/declarations.cpp checks them against HIP's headers. */
#ifndef COMPILER_RTC_H
#define COMPILER_RTC_H

#include <stddef.h>

typedef struct rtc_program_object *rtc_program;

/* Each returns 0 for success. */
#define RTC_FUNCTIONS(FUNCTION)                                                                           \
    FUNCTION(CreateProgram, rtc_program *program, const char *source, const char *name, int header_count, \
             const char **headers, const char **header_names)                                             \
    FUNCTION(DestroyProgram, rtc_program *program)                                                        \
    FUNCTION(CompileProgram, rtc_program program, int option_count, const char **options)                 \
    FUNCTION(GetProgramLogSize, rtc_program program, size_t *size)                                        \
    FUNCTION(GetProgramLog, rtc_program program, char *log)                                               \
    FUNCTION(GetCodeSize, rtc_program program, size_t *size)                                              \
    FUNCTION(GetCode, rtc_program program, char *code)

#endif
