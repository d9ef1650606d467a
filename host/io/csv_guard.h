/* The apostrophe that keeps a CSV field text in a spreadsheet. */
#ifndef TBN_IO_CSV_GUARD_H
#define TBN_IO_CSV_GUARD_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the first of these `length` bytes is an apostrophe that tbn_csv_write_field would have
 * put there, and that a reader must drop. Any other apostrophe is part of the text. */
bool tbn_csv_has_guard(const char *text, size_t length);

#endif
