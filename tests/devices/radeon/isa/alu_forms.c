/* Finds an instruction's row in the tables of arithmetic. */
#include "isa/alu.h"

#include <ctype.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>

enum {
    INDEX_CAPACITY = 2048
};

static struct hsearch_data index_by_name;

static void index_forms(const alu_form *form)
{
    for (; form->names; form++) {
        char *rest = duplicate(form->names, strlen(form->names) + 1);
        for (char *name; (name = strsep(&rest, " "));) {
            ENTRY *entry;
            if (!hsearch_r((ENTRY){name, (void *)form}, ENTER, &entry, &index_by_name) || entry->data != form)
                give_up("the tables of arithmetic name %s twice", name);
        }
    }
}

static void make_index(void)
{
    hcreate_r(INDEX_CAPACITY, &index_by_name);
    index_forms(integer_forms);
    index_forms(float_forms);
}

static const alu_form *look_up(const char *name)
{
    ENTRY *entry;
    return hsearch_r((ENTRY){(char *)name}, FIND, &entry, &index_by_name) ? entry->data : NULL;
}

const alu_form *find_alu_form(const char *mnemonic, const char **type)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const char *const prefixes[] = {"", "v_pk_", "v_dual_", "v_s_", "v_", "s_"};
    pthread_once(&once, make_index);
    const char *last = strrchr(mnemonic, '_');
    if (!last)
        return NULL;
    *type = last + 1;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *name = after_prefix(mnemonic, prefixes[i]);
        const alu_form *form = name ? look_up(name) : NULL;
        if (name && !form && name < last && isdigit((unsigned char)last[2])) {
            char general[NAME_CAPACITY];
            snprintf(general, sizeof general, "%.*s*", (int)(last + 2 - name), name);
            form = look_up(general);
        }
        if (form)
            return form;
    }
    return NULL;
}
