/* Prints docs/instructions.md. The rows are the front end's rules, and each cell is what became of the instruction's
 * forms when they were translated for that back end. */
#include "ptx/instruction_table.h"
#include "compiler/compile.h"
#include "support/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LINE = 512,
    BLOCK_THREADS = 64
};

static const char introduction[] =
    "# Instructions\n\n"
    "Each PTX instruction on each back end. This page is generated from the front end's table, by translating the "
    "forms "
    "in\n[forms.txt](../tests/ptx/forms.txt). `cmake --build build --target instructions-page` writes it, and "
    "a test fails\nwhen it is out of date.\n\n"
    "*Slow* means right, but by an emulation that `--remarks` names. The types are those that the instruction's first "
    "type may\nhave. [PTX](ptx.md) has the limits, and [Numbers](numbers.md) what each float instruction costs.\n";

static const char kernel_start[] = ".version 8.2\n.target sm_90\n.address_size 64\n"
                                   ".func nothing() { }\n"
                                   ".entry form() {\n"
                                   ".reg .pred p; .reg .b16 h<4>; .reg .b32 r<8>; .reg .b64 d<4>;\n"
                                   "TARGETS: .branchtargets END;\n";

typedef struct back_end {
    const char *heading;
    const char *target; /* NULL for the interpreter, which runs whatever is lifted. */
    bool is_hip;
} back_end;

static const back_end back_ends[] = {{"interpreter"},
                                     {"Vulkan, portable", "vulkan1.2"},
                                     {"Vulkan, gfx1100", "gfx1100"},
                                     {"HIP, gfx1100", "gfx1100", true}};

typedef enum outcome {
    WORKS,
    SLOW,
    REFUSED,
    OUTCOME_COUNT
} outcome;

typedef struct form {
    const char *modifiers; /* With their dots, and the operands too where no type tells the forms apart. */
    const lift_rule *rule;
    outcome outcomes[COUNT_OF(back_ends)];
} form;

typedef struct table {
    ptx2spv_context *context;
    arena *memory;
    FILE *input;
    ARRAY(form) forms;
    /* Of the translation in hand. */
    ptx2spv_program *program;
    ptx2spv_options options;
    bool has_remark;
} table;

static void note_remark(void *user, ptx2spv_message_kind kind, const char *message, size_t size)
{
    (void)message, (void)size;
    ((table *)user)->has_remark |= kind == PTX2SPV_MESSAGE_REMARK;
}

static void lift_only(void *data)
{
    table *self = data;
    compile_lift(self->memory, self->program, 0, &self->options);
}

/* Without optimisation, which would remove an instruction whose result is not used. */
static outcome translate(table *self, const back_end *where)
{
    self->options = default_options(self->context);
    self->options.passes.optimize = self->options.validate = false;
    self->options.passes.remarks = true;
    self->has_remark = false;
    ptx2spv_options_set_block(&self->options, BLOCK_THREADS, 1, 1);
    ptx2spv_options_set(&self->options, PTX2SPV_OPTION_HIP, where->is_hip);
    ptx2spv_translation *translation = NULL;
    ptx2spv_status status = where->target ? ptx2spv_options_set_target(&self->options, where->target)
                                          : context_try(self->context, lift_only, self);
    if (!status && where->target)
        status = ptx2spv_translate(self->program, 0, &self->options, &translation);
    ptx2spv_translation_destroy(translation);
    if (status && status != PTX2SPV_ERROR_UNSUPPORTED)
        context_rethrow(self->context);
    return status ? REFUSED : self->has_remark ? SLOW : WORKS;
}

static const lift_rule *find_rule(const table *self, const char *line)
{
    ptx_statement statement = {.opcode = {line, (uint32_t)strcspn(line, ". ;")}};
    statement.spelling = statement.opcode;
    lifter state = {.statement = &statement, .scratch = self->memory};
    for (const char *dot = line + statement.opcode.length; *dot == '.' && !state.type;
         dot += 1 + strcspn(dot + 1, ". ;"))
        state.type = ptx_find_type(dot + 1, strcspn(dot + 1, ". ;"));
    return ptx_find_rule(&state);
}

static void try_form(table *self, const char *line)
{
    const char *modifiers = line + strcspn(line, ". ;");
    const lift_rule *rule = find_rule(self, line);
    form added = {arena_string(self->memory, modifiers, strcspn(modifiers, rule->types ? " ;" : ";")), rule};
    text source = {.memory = self->memory};
    text_printf(&source, "%s%sEND:\n}\n", kernel_start, line);
    const char *ptx = text_string(&source);
    ptx2spv_program_destroy(self->program);
    if (ptx2spv_program_create(self->context, &self->program) ||
        ptx2spv_program_add(self->program, "form", ptx, strlen(ptx)))
        context_rethrow(self->context);
    for (size_t i = 0; i < COUNT_OF(back_ends); i++)
        added.outcomes[i] = translate(self, &back_ends[i]);
    array_push(self->memory, &self->forms, added);
}

/* A row is the rules of one family that have one opcode. */
static bool is_in_row(const lift_rule *rule, const lift_rule *first)
{
    for (const lift_rule *member = first; member->opcode; member++) {
        if (member == rule)
            return !strcmp(rule->opcode, first->opcode) && !rule->refusal;
    }
    return false;
}

static void print_cell(const table *self, const lift_rule *first, size_t column)
{
    static const char *const words[] = {[WORKS] = "yes", [SLOW] = "slow", [REFUSED] = "no"};
    text lists[OUTCOME_COUNT] = {{self->memory}, {self->memory}, {self->memory}};
    unsigned seen = 0;
    array_for_each (&self->forms, each) {
        if (is_in_row(each->rule, first)) {
            text_printf(&lists[each->outcomes[column]], " `%s`", each->modifiers);
            seen |= 1U << each->outcomes[column];
        }
    }
    if (!seen)
        context_fail(self->context, PTX2SPV_ERROR_INPUT, NO_LOCATION, "forms.txt needs a form of '%s'", first->opcode);
    outcome best = __builtin_ctz(seen);
    printf(" %s", words[best]);
    for (outcome worse = best + 1; worse < OUTCOME_COUNT; worse++) {
        if (seen >> worse & 1)
            printf("; %s for%s", words[worse], text_string(&lists[worse]));
    }
    printf(" |");
}

static void print_types(ptx_type_set types)
{
    for (ptx_type type = PTX_NO_TYPE + 1; type < PTX_TYPE_COUNT; type++) {
        if (ptx_type_in(type, types))
            printf(" %s", ptx_type_name(type));
    }
}

static void print_row(const table *self, const lift_rule *first)
{
    ptx_type_set types = 0;
    for (const lift_rule *rule = first; rule->opcode; rule++)
        types |= is_in_row(rule, first) ? rule->types : 0;
    printf("| `%s` |", first->opcode);
    print_types(types);
    printf(" |");
    for (size_t i = 0; i < COUNT_OF(back_ends); i++)
        print_cell(self, first, i);
    printf("\n");
}

static void print_heading(const char *title)
{
    printf("\n## %s\n\n| instruction | types |", title);
    for (size_t i = 0; i < COUNT_OF(back_ends); i++)
        printf(" %s |", back_ends[i].heading);
    printf("\n|---|---|");
    for (size_t i = 0; i < COUNT_OF(back_ends); i++)
        printf("---|");
    printf("\n");
}

static void print_family(const table *self, const lift_family *family)
{
    bool has_heading = false;
    for (const lift_rule *rule = family->rules; rule->opcode; rule++) {
        const lift_rule *first = family->rules;
        while (first != rule && (first->refusal || !is_in_row(rule, first)))
            first++;
        if (rule->refusal || first != rule)
            continue;
        if (!has_heading)
            print_heading(family->title);
        has_heading = true;
        print_row(self, rule);
    }
}

static void print_refusals(void)
{
    printf("\n## Not translated\n\n| instruction | why |\n|---|---|\n");
    for (const lift_family *family = lift_families; family->rules; family++) {
        for (const lift_rule *rule = family->rules; rule->opcode; rule++) {
            if (!rule->refusal)
                continue;
            printf("| `%s`", rule->opcode);
            print_types(rule->types);
            printf(" | %s |\n", rule->refusal);
        }
    }
}

static void print_page(void *data)
{
    table *self = data;
    for (char line[MAX_LINE]; fgets(line, sizeof line, self->input);) {
        if (line[0] != '/' && line[0] != '\n')
            try_form(self, line);
    }
    fputs(introduction, stdout);
    for (const lift_family *family = lift_families; family->rules; family++)
        print_family(self, family);
    print_refusals();
}

int main(int count, char **arguments)
{
    table self = {.input = count == 2 ? fopen(arguments[1], "r") : NULL};
    if (!self.input) {
        fputs("usage: instruction-table FORMS.txt\n", stderr);
        return EXIT_FAILURE;
    }
    self.context = ptx2spv_context_create();
    self.memory = arena_create_child(self.context->arena);
    ptx2spv_context_set_message_handler(self.context, note_remark, &self);
    bool failed = context_try(self.context, print_page, &self) != PTX2SPV_OK;
    if (failed)
        fprintf(stderr, "%s\n", ptx2spv_context_error(self.context));
    ptx2spv_program_destroy(self.program);
    ptx2spv_context_destroy(self.context);
    fclose(self.input);
    return failed;
}
