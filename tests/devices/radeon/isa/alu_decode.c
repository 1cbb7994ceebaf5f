/* Decodes arithmetic into steps. Names that are built by rule are taken apart here, and the tables have the rest. */
#include "isa/alu.h"

#include <stdio.h>

/* A comparison's place in this list is the relations that it accepts. */
static const char *const comparisons[] = {"f", "lt",  "eq",  "le",  "gt",  "lg ne", "ge",  "o",
                                          "u", "nge", "nlg", "ngt", "nle", "neq",   "nlt", "t tru"};

static uint8_t take_relations(statement *text)
{
    const char *start = strchr(text->mnemonic + strlen("v_"), '_');
    if (!start || !after_prefix(text->mnemonic + strlen("v_"), "cmp"))
        return 0;
    char part[NAME_CAPACITY];
    snprintf(part, sizeof part, "_%.*s", (int)strcspn(start + 1, "_"), start + 1);
    for (size_t relations = 0; relations < COUNT_OF(comparisons); relations++) {
        if (is_listed(part + 1, comparisons[relations]) && remove_part(text->mnemonic, part))
            return (uint8_t)relations;
    }
    return 0;
}

static void insert_operand(statement *text, unsigned position, operand added)
{
    memmove(&text->operands[position + 1], &text->operands[position],
            (text->operand_count++ - position) * sizeof added);
    text->operands[position] = added;
}

static bool add_step(statement *text, unsigned half, uint8_t variant, alu_instruction *whole)
{
    const char *type = NULL;
    alu_step *step = &whole->steps[whole->step_count++];
    *step = (alu_step){find_alu_form(text->mnemonic, &type), .flag_registers = {NO_REGISTER, NO_REGISTER}};
    if (!step->form)
        return false;
    step->variant = strstr(text->mnemonic, "_iu") ? (uint8_t)take_list(text, "neg_lo", 1, 0) : variant;
    step->is_scalar = *text->mnemonic == 's' || after_prefix(text->mnemonic, "v_s_");
    step->is_mixed = strstr(text->mnemonic, "_mix");
    step->clamps = take_flag(text, "clamp") || step->form->options & SATURATES;
    step->scale = (double)take_number(text, "mul", 1) / (double)take_number(text, "div", 1);
    return read_operands(text, type, half, step) &&
           !(step->clamps && step->result.bits == 64 && step->result.kind != VALUE_REAL);
}

static bool add_move(const statement *text, const char *mnemonic, operand to, operand from, alu_instruction *whole)
{
    statement move = {text->chip, text->lanes, text->words, text->word_count, .operands = {to, from}, 2};
    snprintf(move.mnemonic, sizeof move.mnemonic, "%s%s", mnemonic, strrchr(text->mnemonic, '_'));
    return add_step(&move, 0, 0, whole);
}

/* s_and_saveexec and its kind are the plain operation on EXEC. The result is EXEC as it was, or as it becomes. */
static bool add_exec_steps(statement *text, bool saves, alu_instruction *whole)
{
    operand exec = {OPERAND_REGISTER, EXEC};
    text->operands[text->operand_count++] = exec;
    if (saves ? !add_move(text, "s_mov", text->operands[0], exec, whole) : !add_step(text, 0, 0, whole))
        return false;
    text->operands[0] = exec;
    return add_step(text, 0, 0, whole);
}

/* v_cmpx writes EXEC, and on gfx9 its operand too. */
static bool add_exec_comparison(statement *text, alu_instruction *whole)
{
    if (text->chip->generation >= 10)
        insert_operand(text, 0, (operand){OPERAND_REGISTER, EXEC});
    bool is_known = add_step(text, 0, take_relations(text), whole);
    whole->steps[0].flag_registers[1] = EXEC;
    return is_known;
}

static bool add_steps(statement *text, alu_instruction *whole)
{
    const operand *operands = text->operands;
    if (remove_part(text->mnemonic, "_saveexec"))
        return add_exec_steps(text, true, whole);
    if (remove_part(text->mnemonic, "_wrexec"))
        return add_exec_steps(text, false, whole);
    if (after_prefix(text->mnemonic, "v_cmpx_"))
        return remove_part(text->mnemonic, "x") && add_exec_comparison(text, whole);
    if (after_prefix(text->mnemonic, "v_swap_"))
        return add_move(text, "v_mov", operands[0], operands[1], whole) &&
               add_move(text, "v_mov", operands[1], operands[0], whole);
    if (!add_step(text, 0, take_relations(text), whole))
        return false;
    if (text->partner)
        return add_step(text->partner, 0, 0, whole);
    if (after_prefix(text->mnemonic, "v_pk_") || whole->steps[0].form->options & PACKS_SOURCES)
        return add_step(text, 1, 0, whole);
    return true;
}

static void note_place(instruction *decoded, const place *where, bool is_whole)
{
    if (!where->kind || where->first == NO_REGISTER)
        return;
    uint8_t halves = is_whole || where->width > 16 ? BOTH_HALVES : where->shift < 16 ? LOW_HALF : HIGH_HALF;
    note_use(decoded, (register_use){where->first, where->width > 32 ? 2 : 1, halves});
}

static void note_sources(instruction *decoded, const alu_step *step)
{
    for (unsigned position = 0; position < step->source_count; position++) {
        register_use *use = &decoded->uses[decoded->use_count];
        note_place(decoded, &step->sources[position], false);
        if (position == 1 && step->form->options & SELECTS) {
            use->is_selected = true;
            use->selector = (uint8_t)step->sources[2].first;
        }
    }
}

static unsigned step_cycles(const processor *chip, const alu_step *step)
{
    const place *first = &step->sources[0];
    bool is_f64 = (first->bits == 64 && first->kind == VALUE_REAL) ||
                  (step->result.bits == 64 && step->result.kind == VALUE_REAL);
    return (unsigned)max_u64(is_f64 ? chip->f64_cycles : 1, step->form->options & QUARTER_RATE ? 4 : 1);
}

bool decode_alu(statement *text, instruction *decoded)
{
    alu_instruction whole = {0};
    whole.has_pattern = read_lane_pattern(text, &whole.pattern);
    if (!add_steps(text, &whole))
        return false;
    for (const alu_step *step = whole.steps; step < whole.steps + whole.step_count; step++) {
        note_sources(decoded, step);
        note_place(decoded, &step->result, !step->result.keeps_rest);
        if (step->flag_registers[0] != NO_REGISTER && !step->is_scalar)
            note_use(decoded, (register_use){step->flag_registers[0], (uint8_t)(text->lanes / 32), BOTH_HALVES});
    }
    decoded->execute = execute_alu;
    decoded->detail = duplicate(&whole, sizeof whole);
    decoded->unit = whole.steps[0].is_scalar ? UNIT_SCALAR : UNIT_VECTOR;
    decoded->cycles = (uint8_t)step_cycles(text->chip, &whole.steps[0]);
    return true;
}
