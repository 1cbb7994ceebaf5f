/* Records a trap's cause and line in the services buffer (abi/services.h), where the host finds them after the launch.
 * Only the first thread to fail is recorded:
 *
 *     if (compare_swap(&services->failure, TRAP_NONE, cause) == TRAP_NONE)
 *         services->line = line;
 */
#ifndef IR_FAILURE_H
#define IR_FAILURE_H

#include "ir/builder.h"

/* The line is that of the cursor, which must be before an instruction and stays so. */
void ir_build_failure_report(ir_builder *builder, trap_code cause);

#endif
