#define _POSIX_C_SOURCE 200809L

#include "batch.h"

#include "oracle.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char prologue[] = ".version 8.1\n"
                               ".target sm_90\n"
                               ".address_size 64\n"
                               ".visible .entry forms(.param .u64 in, .param .u64 out)\n"
                               "{\n"
                               ".reg .pred %d1;\n"
                               ".reg .b16 %d16, %s16_<3>, %k16_<3>;\n"
                               ".reg .b32 %d32, %s32_<3>, %k32_<3>, %block, %size, %index;\n"
                               ".reg .b64 %d64, %s64_<3>, %k64_<3>, %in, %out;\n"
                               "mov.u32 %block, %ctaid.x;\n"
                               "mov.u32 %size, %ntid.x;\n"
                               "mov.u32 %index, %tid.x;\n"
                               "mad.lo.u32 %index, %block, %size, %index;\n"
                               "ld.param.u64 %in, [in];\n"
                               "ld.param.u64 %out, [out];\n"
                               "mad.wide.u32 %in, %index, 24, %in;\n"
                               "mad.wide.u32 %out, %index, 8, %out;\n";

static unsigned register_bits(const number_type *type)
{
    return type->bits == 8 ? 16 : type->bits * type->lanes;
}

static void write_form(FILE *out, const form *instruction, size_t offset)
{
    unsigned bits = instruction->pack ? 32 : register_bits(instruction->result);
    unsigned source_bits = register_bits(instruction->source);
    for (unsigned i = 0; i < MAX_SOURCES; i++) {
        if (!instruction->operands[i]) {
            fprintf(out, "mov.b%u %%k%u_%u, %#" PRIx64 ";\n", source_bits, source_bits, i,
                    nearest_float(instruction->source, instruction->constants[i]));
        }
    }
    fprintf(out, "%s %%d%u", instruction->spelling, bits);
    for (unsigned i = 0; i < instruction->source_count; i++) {
        char operand = instruction->operands[i];
        fprintf(out, ", %%%c%u_%u", operand ? 's' : 'k', source_bits, operand ? (unsigned)(operand - 'a') : i);
    }
    if (bits == 1) {
        fputs(";\nselp.b32 %d32, 1, 0, %d1", out);
        bits = 32;
    }
    fprintf(out, ";\nst.global.b%u [%%out+%zu], %%d%u;\n", bits, offset, bits);
}

char *batch_ptx(const batch *work)
{
    char *ptx = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&ptx, &size);
    if (!out)
        abort();
    fputs(prologue, out);
    unsigned bits = register_bits(work->forms->source);
    for (size_t i = 0; i < MAX_SOURCES; i++)
        fprintf(out, "ld.global.b%u %%s%u_%zu, [%%in+%zu];\n", bits, bits, i, i * sizeof(uint64_t));
    for (size_t i = 0; i < work->form_count; i++)
        write_form(out, &work->forms[i], i * work->case_count * sizeof(uint64_t));
    fputs("ret;\n}\n", out);
    fclose(out);
    return ptx;
}

uint64_t *batch_run(const batch *work, const runner *where)
{
    size_t count = work->form_count * work->case_count;
    uint64_t *results = calloc(count, sizeof *results);
    char *ptx = batch_ptx(work);
    runner_run(where, &(job){ptx, "forms", work->case_count, work->sources, work->case_count * sizeof *work->sources,
                             results, count * sizeof *results});
    free(ptx);
    return results;
}
