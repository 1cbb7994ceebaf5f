/* A range such as %r<1000> is a single binding, and a register is created only when its name is first used. So a
 * declaration of many registers costs little. */
#include "ptx/scope.h"

#include "ptx/parser.h"
#include "ptx/program.h"

#include <string.h>

enum {
    MAX_INDEX_DIGITS = 8
};

void ptx_open_scope(ptx_scopes *scopes)
{
    if (scopes->open.count == PTX_MAX_NESTING)
        ptx_refuse(scopes->lexer, scopes->lexer->token.location, "scopes nest deeper than %d", PTX_MAX_NESTING);
    array_push(scopes->memory, &scopes->open, (ptx_scope_start){scopes->bindings.count, scopes->references.count});
}

static void resolve_references(ptx_scopes *scopes, ptx_scope_start start)
{
    uint32_t kept = start.references;
    for (uint32_t i = start.references; i < scopes->references.count; i++) {
        ptx_operand *reference = scopes->references.items[i];
        uint32_t found = map_get(&scopes->labels, reference->name.text, reference->name.length);
        if (found > start.bindings) {
            reference->kind = PTX_OPERAND_LABEL;
            reference->index = scopes->bindings.items[found - 1].label;
        } else {
            scopes->references.items[kept++] = reference;
        }
    }
    scopes->references.count = kept;
}

bool ptx_settle_references(ptx_scopes *scopes)
{
    resolve_references(scopes, array_last(&scopes->open));
    array_for_each (&scopes->references, reference) {
        if ((*reference)->kind == PTX_OPERAND_NAME && (*reference)->name.text[0] != '%')
            return false;
    }
    array_for_each (&scopes->references, reference) {
        ptx_token name = {.word = (*reference)->name, .location = (*reference)->location};
        if ((*reference)->kind == PTX_OPERAND_TARGET && !map_get(&scopes->labels, name.word.text, name.word.length))
            ptx_bind_label(scopes, name, (ptx_label){.kind = PTX_LABEL_CODE, .awaited_at = name.location});
    }
    resolve_references(scopes, array_last(&scopes->open));
    scopes->references.count = 0;
    return true;
}

static void refuse_awaited_labels(const ptx_scopes *scopes)
{
    array_for_each (&scopes->body->labels, label) {
        if (label->awaited_at.line)
            ptx_fail(scopes->lexer, label->awaited_at, "there is no label '%.*s' in scope",
                     PTX_WORD_ARGUMENTS(label->name));
    }
}

void ptx_close_scope(ptx_scopes *scopes)
{
    ptx_scope_start start = array_pop(&scopes->open);
    resolve_references(scopes, start);
    if (scopes->open.count < PTX_BODY_DEPTH) {
        refuse_awaited_labels(scopes);
        return;
    }
    while (scopes->bindings.count > start.bindings) {
        ptx_binding binding = array_pop(&scopes->bindings);
        *map_slot(scopes->memory, binding.table, binding.name.text, binding.name.length) = binding.shadowed;
    }
}

static void add_binding(ptx_scopes *scopes, ptx_binding binding, source_location location)
{
    uint32_t *slot = map_slot(scopes->memory, binding.table, binding.name.text, binding.name.length);
    if (*slot > array_last(&scopes->open).bindings)
        ptx_fail(scopes->lexer, location, "'%.*s' is already defined in this scope", PTX_WORD_ARGUMENTS(binding.name));
    binding.shadowed = *slot;
    array_push(scopes->memory, &scopes->bindings, binding);
    *slot = scopes->bindings.count;
}

static uint32_t initial_of(ptx_word name)
{
    return UINT32_C(1) << name.text[0] % 32;
}

void ptx_bind_variable(ptx_scopes *scopes, const ptx_variable *variable)
{
    ptx_binding binding = {.name = {variable->name, (uint32_t)strlen(variable->name)},
                           .table = variable->is_range ? &scopes->ranges : &scopes->variables,
                           .variable = variable};
    bool is_numbered = is_digit(variable->name[binding.name.length - 1]);
    scopes->has_numbered_prefix |= variable->is_range && is_numbered;
    scopes->numbered_initials |= !variable->is_range && is_numbered ? initial_of(binding.name) : 0;
    if (variable->space == PTX_SPACE_REG) {
        uint32_t count = variable->is_range ? variable->range : 1;
        scopes->declared_registers += count;
        if (scopes->declared_registers > PTX_MAX_REGISTERS)
            ptx_refuse(scopes->lexer, variable->location, "a function may declare at most %d registers",
                       PTX_MAX_REGISTERS);
        binding.registers = arena_new_array(scopes->memory, uint32_t, count);
    }
    add_binding(scopes, binding, variable->location);
}

uint32_t ptx_bind_label(ptx_scopes *scopes, ptx_token name, ptx_label label)
{
    uint32_t found = map_get(&scopes->labels, name.word.text, name.word.length);
    if (found > array_last(&scopes->open).bindings && label.kind == PTX_LABEL_CODE) {
        ptx_label *known = &scopes->body->labels.items[scopes->bindings.items[found - 1].label];
        if (known->awaited_at.line) {
            known->awaited_at = NO_LOCATION;
            return scopes->bindings.items[found - 1].label;
        }
    }
    uint32_t index = scopes->body->labels.count;
    label.name = name.word;
    array_push(scopes->memory, &scopes->body->labels, label);
    add_binding(scopes, (ptx_binding){.name = name.word, .table = &scopes->labels, .label = index}, name.location);
    return index;
}

void ptx_refer_to_label(ptx_scopes *scopes, ptx_operand *operand)
{
    if (operand->kind == PTX_OPERAND_NAME || operand->kind == PTX_OPERAND_TARGET)
        array_push(scopes->memory, &scopes->references, operand);
}

/* Finds the innermost binding of a name, and its position in that binding's range. Any of these declares %r12:
 *
 *     .reg .b32 %r12;
 *     .reg .b32 %r<13>;
 *     .reg .b32 %r1<3>;
 */
static uint32_t find_binding(const ptx_scopes *scopes, ptx_word name, uint32_t *member)
{
    bool may_be_single = !is_digit(name.text[name.length - 1]) || scopes->numbered_initials & initial_of(name);
    uint32_t best = may_be_single ? map_get(&scopes->variables, name.text, name.length) : 0;
    uint32_t number = 0;
    uint32_t weight = 1;
    for (uint32_t digits = 1; digits < name.length && digits <= MAX_INDEX_DIGITS; digits++, weight *= 10) {
        char digit = name.text[name.length - digits];
        if (!is_digit(digit))
            break;
        number += (uint32_t)(digit - '0') * weight;
        bool is_prefix_numbered = is_digit(name.text[name.length - digits - 1]);
        if ((digit == '0' && digits > 1) || (is_prefix_numbered && !scopes->has_numbered_prefix))
            continue;
        uint32_t found = map_get(&scopes->ranges, name.text, name.length - digits);
        while (found > best && number >= scopes->bindings.items[found - 1].variable->range)
            found = scopes->bindings.items[found - 1].shadowed;
        if (found > best) {
            best = found;
            *member = number;
        }
    }
    return best;
}

static uint32_t first_register(ptx_scopes *scopes, const ptx_binding *binding, uint32_t member, ptx_word name)
{
    if (!binding->registers[member]) {
        binding->registers[member] = scopes->body->registers.count + 1;
        for (uint32_t lane = 0; lane < binding->variable->lanes; lane++)
            array_push(scopes->memory, &scopes->body->registers, (ptx_register){name, binding->variable->type});
    }
    return binding->registers[member] - 1;
}

/* A vector register is represented as consecutive scalar registers. The operand becomes one of them if it has a
 * selector such as .x, and otherwise a vector of them all. */
static void name_vector(ptx_scopes *scopes, ptx_operand *operand, uint32_t lanes)
{
    static const char lane_names[] = "xyzwrgba";
    if (operand->selector.length) {
        const char *found = operand->selector.length == 1 ? strchr(lane_names, operand->selector.text[0]) : NULL;
        if (!found || (found - lane_names) % IR_MAX_LANES >= lanes)
            ptx_fail(scopes->lexer, operand->location, "'%.*s' has no element .%.*s", PTX_WORD_ARGUMENTS(operand->name),
                     PTX_WORD_ARGUMENTS(operand->selector));
        operand->index += (uint32_t)(found - lane_names) % IR_MAX_LANES;
        operand->selector = (ptx_word){0};
        return;
    }
    ptx_operand *items = arena_new_array(scopes->memory, ptx_operand, lanes);
    for (uint32_t lane = 0; lane < lanes; lane++) {
        items[lane] = *operand;
        items[lane].index += lane;
    }
    operand->kind = PTX_OPERAND_VECTOR;
    operand->items = items;
    operand->count = lanes;
}

static void name_module_symbol(const ptx_scopes *scopes, ptx_operand *operand)
{
    ptx_symbol symbol = ptx_resolve(scopes->lexer->module, operand->name);
    if (symbol.variable) {
        operand->kind = PTX_OPERAND_VARIABLE;
        operand->variable = symbol.variable;
    } else if (symbol.function) {
        operand->kind = PTX_OPERAND_FUNCTION;
        operand->function = symbol.function;
    } else {
        operand->kind = ptx_word_is(operand->name, "_") ? PTX_OPERAND_SINK : PTX_OPERAND_NAME;
    }
}

void ptx_look_up(ptx_scopes *scopes, ptx_operand *operand)
{
    uint32_t member = 0;
    uint32_t found = find_binding(scopes, operand->name, &member);
    if (!found) {
        name_module_symbol(scopes, operand);
        return;
    }
    const ptx_binding *binding = &scopes->bindings.items[found - 1];
    if (!binding->registers) {
        operand->kind = PTX_OPERAND_VARIABLE;
        operand->variable = binding->variable;
        return;
    }
    operand->kind = PTX_OPERAND_REGISTER;
    operand->index = first_register(scopes, binding, member, operand->name);
    if (binding->variable->lanes > 1)
        name_vector(scopes, operand, binding->variable->lanes);
}
