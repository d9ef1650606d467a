/* The files that a context reads and writes, once tbn_output_plan has asked it to keep them apart.
 */
#ifndef TBN_IO_CLAIMS_H
#define TBN_IO_CLAIMS_H

#include <sys/stat.h>

#include "base/context.h"

typedef enum tbn_use { TBN_USE_READ, TBN_USE_REPLACE, TBN_USE_MADE, TBN_USE_PLANNED } tbn_use;

/* Fails if the file has been claimed for a use that this one would spoil, or that would spoil this.
 * `name` is for the message. */
TBN_MUST_CHECK tbn_status tbn_claim_file(tbn_context *context, const struct stat *file,
                                         const char *name, tbn_use use);

/* Fails if another output has been planned for this place: a file with the `entry` "", or a folder
 * with the name of a file that it does not have yet. */
TBN_MUST_CHECK tbn_status tbn_claim_place(tbn_context *context, const struct stat *place,
                                          const char *entry, const char *name);

#endif
