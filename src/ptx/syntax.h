/* The syntax tree of PTX. A module's declarations are parsed when it is added to a program. Function bodies are only
 * skipped at that point, and are parsed each time a kernel that reaches them is translated. */
#ifndef PTX_SYNTAX_H
#define PTX_SYNTAX_H

#include "abi/reflection.h"
#include "ptx/types.h"
#include "support/map.h"

/* A slice of the source text. It does not end with a NUL. */
typedef struct ptx_word {
    const char *text;
    uint32_t length;
} ptx_word;

/* The two printf arguments for "%.*s". A long word is truncated to suit an error message. */
#define PTX_WORD_ARGUMENTS(word) (int)((word).length < 200 ? (word).length : 200), (word).text

static inline bool ptx_word_is(ptx_word word, const char *spelling)
{
    uint32_t i = 0;
    while (i < word.length && word.text[i] == spelling[i])
        i++;
    return i == word.length && !spelling[i];
}

typedef enum ptx_space {
    PTX_SPACE_GENERIC,
    PTX_SPACE_REG,
    PTX_SPACE_GLOBAL,
    PTX_SPACE_CONST,
    PTX_SPACE_SHARED,
    PTX_SPACE_LOCAL,
    PTX_SPACE_PARAM,        /* A parameter of a device function, or an argument of a call. */
    PTX_SPACE_KERNEL_PARAM, /* A parameter of a kernel. */
    PTX_SPACE_TEX
} ptx_space;

typedef enum ptx_linkage {
    PTX_INTERNAL,
    PTX_EXTERN,
    PTX_COMMON,
    PTX_WEAK,
    PTX_VISIBLE
} ptx_linkage;

typedef enum ptx_constant_kind {
    PTX_CONSTANT_SIGNED,
    PTX_CONSTANT_UNSIGNED,
    PTX_CONSTANT_SINGLE,
    PTX_CONSTANT_DOUBLE
} ptx_constant_kind;

typedef struct ptx_constant {
    ptx_constant_kind kind;
    uint64_t bits;
} ptx_constant;

/* Converts a constant to the bits of a scalar `type`. Returns false if PTX does not allow that conversion. */
bool ptx_constant_bits(ptx_constant constant, ptx_type type, uint64_t *bits);

/* An address in an initialiser. The `size` bytes at `offset` in the variable hold (address of name + addend) >>
 * shift. */
typedef struct ptx_relocation {
    ptx_word name;
    source_location location;
    uint64_t offset;
    uint64_t addend;
    uint8_t size;
    uint8_t shift;
} ptx_relocation;

typedef struct ptx_variable {
    const char *name;
    source_location location;
    const struct ptx_module *module;
    ptx_linkage linkage;
    ptx_space space;
    ptx_type type;
    uint32_t lanes;
    uint32_t alignment;
    uint32_t range; /* The N of name<N>, or 0. */
    bool is_range;
    bool in_function; /* Whether it is a parameter, or a variable in a body that is neither .global nor .const. */
    bool has_fields;  /* A texture, sampler or surface with an initialiser. */
    bool is_managed;
    bool is_unsized; /* name[] with no initialiser. */
    uint64_t size;
    uint64_t offset; /* Its offset in the buffer of the program's variables, or among its kernel's parameters. */
    ARRAY(uint8_t) initial;
    ARRAY(ptx_relocation) relocations;
} ptx_variable;

typedef ARRAY(ptx_variable *) ptx_variable_array;

typedef struct ptx_position {
    const char *cursor;
    const char *line_start;
    uint32_t line;
} ptx_position;

typedef struct ptx_function {
    const char *name;
    source_location location;
    const struct ptx_module *module;
    ptx_linkage linkage;
    bool is_kernel;
    ptx_variable_array parameters;
    ptx_variable_array results;
    kernel_signature signature;
    /* The location of the directive that asks for clusters of several blocks, if there is one. */
    source_location cluster_directive;
    ptx_position body; /* The position of its opening brace. For a declaration, the cursor is NULL. */
    ptx_word alias_of;
    uint64_t address; /* The number that serves as its address in function pointers. */
} ptx_function;

/* What a name at module scope refers to. At most one of the two is set. */
typedef struct ptx_symbol {
    ptx_variable *variable;
    ptx_function *function;
} ptx_symbol;

typedef struct ptx_module {
    struct ptx_program *program;
    source_file source;
    uint16_t file;
    uint32_t architecture; /* 80 for sm_80. */
    /* Maps a name to its index in `symbols`, plus 1. A variable that is declared in a body is keyed by its location
     * instead. */
    map names;
    ARRAY(ptx_symbol) symbols;
} ptx_module;

typedef enum ptx_operand_kind {
    PTX_OPERAND_REGISTER,
    PTX_OPERAND_CONSTANT,
    PTX_OPERAND_VARIABLE,
    PTX_OPERAND_FUNCTION,
    PTX_OPERAND_LABEL,
    PTX_OPERAND_NAME,    /* An undeclared name, which is valid only if it is a special register. */
    PTX_OPERAND_TARGET,  /* The target of a branch, not resolved to a label. */
    PTX_OPERAND_SINK,    /* _ */
    PTX_OPERAND_VECTOR,  /* {a, b}, or a vector register. */
    PTX_OPERAND_LIST,    /* (a, b) in a call. */
    PTX_OPERAND_ADDRESS, /* [a+4], or with more items [texture, {x, y}]. */
    PTX_OPERAND_ELEMENT  /* array[index]. `variable` is the array, and the only item is the index. */
} ptx_operand_kind;

typedef struct ptx_operand {
    ptx_operand_kind kind;
    bool inverted; /* !p */
    bool negated;  /* -a */
    source_location location;
    ptx_word name;
    ptx_word selector; /* The x of %tid.x, or the b0 of a.b0. */
    uint64_t offset;   /* name+offset */
    union {
        uint32_t index; /* An index into the body's `registers` or `labels`. */
        ptx_constant constant;
        const ptx_variable *variable;
        const ptx_function *function;
    };
    uint32_t count;
    struct ptx_operand *items;
    struct ptx_operand *second; /* The q of p|q. */
} ptx_operand;

enum {
    PTX_MAX_MODIFIERS = 24,
    PTX_MAX_TYPES = 6
};

typedef enum ptx_statement_kind {
    PTX_STATEMENT_INSTRUCTION,
    PTX_STATEMENT_LABEL,
    PTX_STATEMENT_NO_UNROLL
} ptx_statement_kind;

typedef struct ptx_statement {
    ptx_statement_kind kind;
    source_location location;
    uint32_t label;
    ptx_word opcode;
    ptx_word spelling; /* The opcode and its modifiers, as written. */
    uint8_t type_count;
    uint8_t types[PTX_MAX_TYPES]; /* ptx_type */
    uint8_t modifier_count;       /* The number of modifiers that are not types. */
    uint32_t operand_count;
    ptx_word *modifiers;
    ptx_operand *guard; /* The predicate of @p or @!p, or NULL. */
    ptx_operand *operands;
} ptx_statement;

typedef struct ptx_register {
    ptx_word name;
    ptx_type type;
} ptx_register;

typedef enum ptx_label_kind {
    PTX_LABEL_CODE,
    PTX_LABEL_BRANCH_TARGETS,
    PTX_LABEL_CALL_TARGETS
} ptx_label_kind;

typedef struct ptx_label {
    ptx_word name;
    ptx_label_kind kind;
    /* If the label has been used but not yet defined, the location of its first use. Otherwise NO_LOCATION. */
    source_location awaited_at;
    uint32_t target_count;
    ptx_operand *targets;
    const ptx_function *prototype; /* For .calltargets and .callprototype, the callee's signature. */
} ptx_label;

/* A function's body. It is parsed one batch of statements at a time, so that a long body is never all in memory at
 * once. */
typedef struct ptx_body {
    ARRAY(ptx_statement) statements; /* The latest batch. */
    ARRAY(ptx_register) registers;
    ARRAY(ptx_label) labels;
    ptx_operand *parameters; /* Operands that refer to the function's parameters and results. */
    ptx_operand *results;
} ptx_body;

#endif
