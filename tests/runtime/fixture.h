/* A device and a program for the runtime's tests, on the public API alone. */
#ifndef TESTS_RUNTIME_FIXTURE_H
#define TESTS_RUNTIME_FIXTURE_H

#include "tests/devices/strict/strict.h"

#include <ptx2spv/ptx2spv.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define PTX_HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"

typedef struct fixture {
    ptx2spv_context *context;
    ptx2spv_device *device;
    ptx2spv_program *program;
    ptx2spv_module *module;
    char printed[4096];
    char warned[4096];
} fixture;

int open_vulkan(void **state);
int open_interpreter(void **state);
int open_hip(void **state);
int close_fixture(void **state);

/* With a context and no device. */
int open_context(void **state);

#define ON_HIP(test) cmocka_unit_test_setup_teardown(test, open_hip, close_fixture)
#define ON_VULKAN(test)                                      \
    {                                                        \
#test " on Vulkan", test, open_vulkan, close_fixture \
    }
#define ON_BOTH(test)                                                      \
    ON_VULKAN(test),                                                       \
    {                                                                      \
#test " on the interpreter", test, open_interpreter, close_fixture \
    }

/* Checks the status, and that the error holds `words`. */
void check_status(const fixture *self, ptx2spv_status status, ptx2spv_status expected, const char *words, int line);
#define assert_ok(self, call) check_status(self, call, PTX2SPV_OK, "", __LINE__)
#define assert_fails(self, call, expected, words) check_status(self, call, PTX2SPV_ERROR_##expected, words, __LINE__)

/* Makes the program and its module. */
void load_ptx(fixture *self, const char *ptx);
ptx2spv_kernel *kernel_named(const fixture *self, const char *name);
ptx2spv_address zeroed_buffer(const fixture *self, size_t size);
uint32_t word_at(const fixture *self, ptx2spv_address address);

/* NULL on any other driver. */
strict_controls *find_strict_controls(void);

#define ARGUMENT(variable)            \
    {                                 \
        &(variable), sizeof(variable) \
    }

extern const ptx2spv_shape one_thread;

/* 'mix' replaces each thread's word by mixed(word, term), which tells in which order launches ran. 'count' adds each
 * block's number, plus the grid's size, to a word of its own. */
extern const char common_ptx[];

static inline uint32_t mixed(uint32_t word, uint32_t term)
{
    return word * 3 + term;
}

/* On one word. */
ptx2spv_status launch_mix(ptx2spv_stream *stream, ptx2spv_kernel *mix, ptx2spv_address word, uint32_t term);

#endif
