/* ldmatrix, stmatrix and movmatrix. Each thread fills a row of shared memory and names another lane's, with no barrier
 * between: programs count on the instruction to be one. */
#include "matrices.h"

#include <stdio.h>

enum {
    SIDE = 8,
    MAX_MATRICES = 4,
    SCATTER = 13 /* Lane i names the row of lane i ^ SCATTER. */
};

typedef struct rows_form {
    const char *opcode;
    unsigned count;
    bool transposes;
} rows_form;

/* A thread's four registers, or its row. */
typedef uint16_t halves[WARPS * LANES][SIDE];

static const char *write_kernel(arena *memory, rows_form form)
{
    static const char *const vectors[] = {[1] = "{%r0}", [2] = "{%r0, %r1}", [4] = "{%r0, %r1, %r2, %r3}"};
    const char *all = vectors[MAX_MATRICES];
    const char *order = form.transposes ? ".trans" : "";
    text ptx = {.memory = memory};
    text_printf(&ptx,
                PTX_START ".shared .align 16 .b8 rows[1024];\n.reg .b32 %%r<4>, %%own, %%named;\n"
                          "mad.wide.u32 %%address, %%thread, 16, %%in;\nld.global.v4.b32 %s, [%%address];\n"
                          "mov.u32 %%named, rows;\nmad.lo.u32 %%own, %%thread, 16, %%named;\n"
                          "xor.b32 %%warp, %%thread, %u;\nmad.lo.u32 %%named, %%warp, 16, %%named;\n"
                          "st.shared.v4.b32 [%%own], %s;\n",
                all, SCATTER, all);
    if (*form.opcode == 'l')
        text_printf(&ptx, "ldmatrix.sync.aligned.m8n8.x%u%s.shared.b16 %s, [%%named];\n", form.count, order,
                    vectors[form.count]);
    else if (*form.opcode == 's')
        text_printf(&ptx, "stmatrix.sync.aligned.m8n8.x%u%s.shared.b16 [%%named], %s;\nld.shared.v4.b32 %s, [%%own];\n",
                    form.count, order, vectors[form.count], all);
    else
        text_printf(&ptx, "movmatrix.sync.aligned.m8n8.trans.b16 %%r0, %%r0;\n");
    text_printf(&ptx, "mad.wide.u32 %%address, %%thread, 16, %%out;\nst.global.v4.b32 [%%address], %s;\n}\n", all);
    return text_string(&ptx);
}

/* Four lanes in a row hold a row of a matrix, two halves each. */
static void move_element(rows_form form, unsigned first, unsigned matrix, place where, halves in, halves expected)
{
    place other = form.transposes ? (place){where.column, where.row} : where;
    unsigned holder = first + where.row * 4 + where.column / 2;
    unsigned half = 2 * matrix + where.column % 2;
    unsigned row = (first + matrix * SIDE + other.row) ^ SCATTER;
    if (*form.opcode == 'l')
        expected[holder][half] = in[row][other.column];
    else if (*form.opcode == 's')
        expected[row][other.column] = in[holder][half];
    else
        expected[holder][half] = in[first + other.row * 4 + other.column / 2][other.column % 2];
}

static bool check_form(arena *memory, const runner *where, rows_form form)
{
    halves in;
    halves out;
    halves expected;
    for (unsigned i = 0; i < WARPS * LANES * SIDE; i++)
        in[i / SIDE][i % SIDE] = expected[i / SIDE][i % SIDE] = (uint16_t)(i * 127);
    for (unsigned i = 0; i < WARPS * form.count * SIDE * SIDE; i++) {
        unsigned matrix = i / SIDE / SIDE;
        move_element(form, matrix % WARPS * LANES, matrix / WARPS, (place){i / SIDE % SIDE, i % SIDE}, in, expected);
    }
    runner_run(where,
               &(job){write_kernel(memory, form), "test", (size_t)WARPS * LANES, in, sizeof in, out, sizeof out});
    for (unsigned i = 0; i < WARPS * LANES * SIDE; i++) {
        if (out[i / SIDE][i % SIDE] != expected[i / SIDE][i % SIDE]) {
            fprintf(stderr, "%s.x%u%s: half %u of thread %u is wrong\n", form.opcode, form.count,
                    form.transposes ? ".trans" : "", i % SIDE, i / SIDE);
            return false;
        }
    }
    return true;
}

bool check_rows(arena *memory, const runner *where)
{
    bool agrees = check_form(memory, where, (rows_form){"movmatrix", 1, true});
    for (unsigned count = 1; count <= MAX_MATRICES; count *= 2) {
        for (unsigned i = 0; i < 4; i++)
            agrees &= check_form(memory, where, (rows_form){i / 2 ? "stmatrix" : "ldmatrix", count, i % 2});
    }
    return agrees;
}
