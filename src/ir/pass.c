/* The part of pass.h that is not inline. */
#include "ir/pass.h"

#include <stdarg.h>
#include <stdio.h>

void pass_remark(const pass_context *pass, source_location location, const char *format, ...)
{
    if (!pass->options->remarks)
        return;
    char cause[MESSAGE_CAPACITY / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    context_message(pass->module->context, PTX2SPV_MESSAGE_REMARK, location, "%s", cause);
}
