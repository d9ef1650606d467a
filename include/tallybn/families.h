/* Lists of families in text files. */
#ifndef TALLYBN_FAMILIES_H
#define TALLYBN_FAMILIES_H

#include <tallybn/score.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Receives the next families of a list, which are valid only during the call. It may score them.
 * Any status but TBN_OK stops the reading and is returned. */
typedef tbn_status (*tbn_families_callback)(void *data, const tbn_family *families, size_t count);

/* Reads a UTF-8 file, gzipped or not, with one family a line: names of the table's columns,
 * separated by tabs, the child first. Empty lines and parents are passed over. The path "-" is
 * standard input. Families arrive in the file's order, in batches of up to about a million, so
 * memory is bounded. An unknown or repeated name is TBN_ERROR_INPUT, and the message has its line.
 */
TBN_API TBN_MUST_CHECK tbn_status tbn_families_read(tbn_context *context, const tbn_table *table,
                                                    const char *path,
                                                    tbn_families_callback callback, void *data);

#ifdef __cplusplus
}
#endif
#endif
