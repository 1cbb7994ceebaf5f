/* Runs PTX's matrix operations, element by element as the PTX ISA describes them. This shares no code with their
 * lowering, so that it can be the oracle for that. The ISA does not specify the layout of wmma's fragments. Here each
 * is a sequence of mma's fragments. */
#include "interp/machine.h"

#include "ir/evaluate.h"
#include "ir/matrix.h"
#include "ir/real.h"

enum {
    MAX_ELEMENTS = 16 * 256,
    QUAD = 4,
    SQUARE = 8, /* The side of ldmatrix's matrices. */
    HALF_BITS = 16,
    HALF_BYTES = 2,
    TF32_IGNORED_BITS = 13
};

typedef struct place {
    uint32_t row, column;
} place;

typedef struct matrix {
    uint32_t columns;
    uint64_t elements[MAX_ELEMENTS];
} matrix;

static uint64_t *element_at(matrix *whole, place where)
{
    return &whole->elements[where.row * whole->columns + where.column];
}

static place place_in_four_products(const matrix_form *form, matrix_role role, uint32_t lane, uint32_t i)
{
    uint32_t high = lane / (WARP_SIZE / 2) * QUAD;
    uint32_t own = lane % QUAD;
    if (role == MATRIX_A)
        return form->flags & MATRIX_COLUMN_MAJOR ? (place){high + i, own} : (place){high + own, i};
    if (role == MATRIX_B)
        return form->flags & MATRIX_B_ROW_MAJOR ? (place){own, high + i} : (place){i, high + own};
    if (form->elements[role] == ELEMENT_F16)
        return (place){high + own, i};
    return (place){high + (lane & 1) + (i & 2), (i & 4) + (lane & 2) + (i & 1)};
}

/* The row and column of element `i` of a lane's fragment. */
static place place_of(const matrix_form *form, matrix_role role, uint32_t lane, uint32_t i)
{
    if (matrix_is_four_products(form))
        return place_in_four_products(form, role, lane, i);
    uint32_t run = role >= MATRIX_C ? 2 : matrix_elements_per_register(form->elements[role]);
    uint32_t along = lane % QUAD * run + i % run;
    uint32_t across = lane / QUAD;
    uint32_t piece = i / run;
    if (role == MATRIX_B) {
        uint32_t deep = form->k / (QUAD * run);
        return (place){piece % deep * QUAD * run + along, piece / deep * SQUARE + across};
    }
    uint32_t tall = form->m / SQUARE;
    return (place){piece % tall * SQUARE + across, piece / tall * QUAD * run + along};
}

static uint32_t fragment_length(const matrix_form *form, matrix_role role)
{
    return matrix_distinct_registers(form, role) * matrix_elements_per_register(form->elements[role]);
}

uint64_t interp_read_element(const machine *state, const thread *self, uint32_t first, matrix_element type, uint32_t i)
{
    uint32_t count = matrix_elements_per_register(type);
    unsigned bits = matrix_element_bits(type);
    return listed_operand(state, self, first + i / count) >> i % count * bits & low_mask(bits);
}

static void write_fragment(const machine *state, const thread *self, const matrix_form *form, matrix_role role,
                           const uint64_t *elements)
{
    uint32_t count = matrix_elements_per_register(form->elements[role]);
    uint64_t registers[MATRIX_MAX_REGISTERS] = {0};
    for (uint32_t i = 0; i < matrix_registers(form, role) * count; i++)
        registers[i / count] |= elements[i % fragment_length(form, role)]
                                << i % count * matrix_element_bits(form->elements[role]);
    interp_set_fragments(state, self, registers);
}

static float_format format_of_element(matrix_element type)
{
    static const ir_type types[] = {
        [ELEMENT_F16] = IR_F16, [ELEMENT_BF16] = IR_BF16, [ELEMENT_TF32] = IR_F32, [ELEMENT_F32] = IR_F32};
    if (type == ELEMENT_E4M3 || type == ELEMENT_E5M2)
        return format_of_encoding(type == ELEMENT_E4M3 ? IR_ENCODING_E4M3 : IR_ENCODING_E5M2);
    return format_of_type(types[type]);
}

uint64_t interp_widen_element(matrix_element type, uint64_t bits)
{
    if (!matrix_element_is_float(type) || type == ELEMENT_F64)
        return matrix_element_is_signed(type) ? (uint64_t)sign_extend(bits, matrix_element_bits(type)) : bits;
    if (type == ELEMENT_TF32)
        bits &= ~low_mask(TF32_IGNORED_BITS);
    return real_encode(real_decode(bits, format_of_element(type)), format_of_type(IR_F32), IR_ROUND_NEAREST);
}

uint64_t interp_narrow_element(const matrix_form *form, uint64_t sum)
{
    matrix_element type = form->elements[MATRIX_D];
    if (type == ELEMENT_F16)
        return real_encode(real_decode(sum, format_of_type(IR_F32)), format_of_type(IR_F16), IR_ROUND_NEAREST);
    if (form->flags & MATRIX_SATURATES && (int64_t)sum != (int32_t)sum)
        sum = (int64_t)sum < 0 ? (uint64_t)INT32_MIN : INT32_MAX;
    return sum & low_mask(matrix_element_bits(type));
}

uint64_t interp_multiply_add(const matrix_form *form, ir_rounding rounding, uint64_t a, uint64_t b, uint64_t sum)
{
    matrix_element factor = form->elements[MATRIX_A];
    if (factor == ELEMENT_B1)
        return sum + (form->flags & MATRIX_COUNTS_AND ? a & b : a ^ b);
    if (!matrix_element_is_float(factor))
        return sum + a * b;
    ir_instruction fma = {IR_FMA, factor == ELEMENT_F64 ? IR_F64 : IR_F32, {.rounding = rounding}, 3};
    return ir_evaluate_float(&fma, fma.type, (const uint64_t[]){a, b, sum});
}

/* `members` is a bit for each lane that has a part in the product. */
static void multiply(const machine *state, group warp, const matrix_form *form, uint32_t members)
{
    matrix inputs[MATRIX_D];
    for (matrix_role role = 0; role < MATRIX_D; role++) {
        matrix_element type = form->elements[role];
        uint32_t first = matrix_first_operand(form, role);
        inputs[role].columns = matrix_columns(form, role);
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
            for (uint32_t i = 0; members >> lane & 1 && i < fragment_length(form, role); i++)
                *element_at(&inputs[role], place_of(form, role, lane, i)) =
                    interp_widen_element(type, interp_read_element(state, &warp.lanes[lane], first, type, i));
        }
    }
    ir_rounding rounding = step_of(state, warp.lanes)->source->mode.rounding;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t results[MATRIX_MAX_REGISTERS] = {0};
        for (uint32_t i = 0; members >> lane & 1 && i < fragment_length(form, MATRIX_D); i++) {
            place where = place_of(form, MATRIX_D, lane, i);
            uint64_t sum = *element_at(&inputs[MATRIX_C], where);
            for (uint32_t k = 0; k < form->k; k++)
                sum = interp_multiply_add(form, rounding, *element_at(&inputs[MATRIX_A], (place){where.row, k}),
                                          *element_at(&inputs[MATRIX_B], (place){k, where.column}), sum);
            results[i] = interp_narrow_element(form, sum);
        }
        if (members >> lane & 1)
            write_fragment(state, &warp.lanes[lane], form, MATRIX_D, results);
    }
}

static void run_product(const machine *state, group warp, const matrix_form *form)
{
    const uint32_t first_product = 0x000f000f;
    if (!matrix_is_four_products(form))
        multiply(state, warp, form, IR_FULL_WARP);
    for (uint32_t i = 0; matrix_is_four_products(form) && i < QUAD; i++)
        multiply(state, warp, form, first_product << i * QUAD);
}

static void run_transfer(machine *state, const thread *self, const matrix_form *form)
{
    matrix_element type = form->elements[form->role];
    unsigned bits = matrix_element_bits(type);
    uint64_t elements[WARP_SIZE] = {0};
    for (uint32_t i = 0; i < fragment_length(form, form->role); i++) {
        place where = place_of(form, form->role, self->index % WARP_SIZE, i);
        uint64_t stride = listed_operand(state, self, 1);
        uint64_t bit = bits * (form->flags & MATRIX_COLUMN_MAJOR ? where.column * stride + where.row
                                                                 : where.row * stride + where.column);
        uint64_t address = listed_operand(state, self, 0) + bit / 8;
        if (form->role == MATRIX_D)
            interp_store(state, self, address, bits / 8, interp_read_element(state, self, 2, type, i));
        else
            elements[i] = interp_load(state, self, address, (bits + 7) / 8) >> bit % 8 & low_mask(bits);
    }
    if (form->role != MATRIX_D)
        write_fragment(state, self, form, form->role, elements);
}

/* The address of one 16-bit element of matrix number `which` of an ldmatrix or stmatrix. */
static uint64_t address_of(const machine *state, group warp, uint32_t which, place where)
{
    const thread *giver = &warp.lanes[which * SQUARE + where.row];
    uint64_t start = listed_operand(state, giver, 0);
    if (start % ((uint64_t)SQUARE * HALF_BYTES))
        interp_fail(state, giver, "a matrix's row at shared address 0x%x is not aligned to 16 bytes", (uint32_t)start);
    return start + (uint64_t)where.column * HALF_BYTES;
}

static void run_rows(machine *state, group warp, uint32_t lane)
{
    const thread *self = &warp.lanes[lane];
    const ir_instruction *source = step_of(state, self)->source;
    uint64_t registers[MATRIX_MAX_REGISTERS] = {0};
    for (uint32_t i = 0; i < 2 * source->immediate; i++) {
        uint32_t along = lane % QUAD * 2 + i % 2;
        place where = source->mode.kind ? (place){along, lane / QUAD} : (place){lane / QUAD, along};
        uint64_t address = address_of(state, warp, i / 2, where);
        if (source->op == IR_STORE_ROWS)
            interp_store(state, self, address, HALF_BYTES, interp_read_element(state, self, 1, ELEMENT_F16, i));
        else
            registers[i / 2] |= interp_load(state, self, address, HALF_BYTES) << i % 2 * HALF_BITS;
    }
    interp_set_fragments(state, self, registers);
}

static void run_transpose(const machine *state, group warp, uint32_t lane)
{
    uint64_t pair = 0;
    for (uint32_t i = 0; i < 2; i++) {
        place from = {lane % QUAD * 2 + i, lane / QUAD};
        const thread *holder = &warp.lanes[from.row * QUAD + from.column / 2];
        pair |= interp_read_element(state, holder, 0, ELEMENT_F16, from.column % 2) << i * HALF_BITS;
    }
    warp.lanes[lane].slots[step_of(state, warp.lanes)->result] = pair;
}

void interp_matrix(machine *state, group warp, uint64_t members)
{
    const thread *first = &warp.lanes[__builtin_ctzll(members)];
    if (members != IR_FULL_WARP)
        interp_fail(state, first, "a matrix instruction needs all 32 threads of the warp");
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        if (warp.lanes[lane].next != first->next)
            interp_fail(state, &warp.lanes[lane], "the threads of a warp run different matrix instructions");
    }
    const ir_instruction *source = step_of(state, first)->source;
    matrix_form form = matrix_form_of(source);
    if (source->op == IR_MATRIX_PRODUCT)
        run_product(state, warp, &form);
    for (uint32_t lane = 0; source->op != IR_MATRIX_PRODUCT && lane < WARP_SIZE; lane++) {
        if (source->op == IR_TRANSPOSE)
            run_transpose(state, warp, lane);
        else if (source->op == IR_LOAD_ROWS || source->op == IR_STORE_ROWS)
            run_rows(state, warp, lane);
        else
            run_transfer(state, &warp.lanes[lane], &form);
    }
}

void interp_set_fragments(const machine *state, const thread *self, const uint64_t *registers)
{
    const step *current = step_of(state, self);
    const uint32_t *result = &state->lists.items[current->list + 2 * current->source->operand_count];
    for (uint32_t count = *result++; count; count--, result += 3) {
        self->slots[result[1]] = registers[result[0]];
        if (state->has_poison)
            self->slots[result[1] - 1] = 0;
    }
}
