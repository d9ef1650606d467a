/* Output files that appear whole or not at all, and CSV fields that stay text. */
#ifndef TALLYBN_OUTPUT_H
#define TALLYBN_OUTPUT_H

#include <stdio.h>

#include <tallybn/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_output tbn_output;

/* Says that `path` will be written; NULL or "-" is standard output. From now on, for this context,
 * to both read and write any one file, under whatever names and in either order, or to plan or
 * write it twice, is TBN_ERROR_ARGUMENT. It is for a program that does one job, to call once for
 * each output before it reads anything. */
TBN_API TBN_MUST_CHECK tbn_status tbn_output_plan(tbn_context *context, const char *path);

/* Starts a file. The text goes to a temporary file beside `path`, which replaces it on commit; an
 * existing file keeps its permissions, and a symbolic link its place. NULL or "-" is standard
 * output. That, a pipe and a device are written directly, so they may get part of the text. A
 * file whose name ends in .gz is compressed. */
TBN_API TBN_MUST_CHECK tbn_status tbn_output_open(tbn_context *context, const char *path,
                                                  tbn_output **output);

/* The stream to write to. Single writes need no checking, as tbn_output_commit finds a failure. */
TBN_API FILE *tbn_output_stream(const tbn_output *output);

/* TBN_ERROR_IO if a write has failed so far, for long jobs to stop early on a full disk. */
TBN_API TBN_MUST_CHECK tbn_status tbn_output_check(const tbn_output *output);

/* Puts the file in its place, or fails if any write did. Call it at most once. */
TBN_API TBN_MUST_CHECK tbn_status tbn_output_commit(tbn_output *output);

/* Releases the output. Unless it was committed, whatever stood at its path is left as it was. */
TBN_API void tbn_output_destroy(tbn_output *output);

/* A stream into memory, for the functions that write to one. Once it is closed, `*text` has `*size`
 * bytes and a NUL; the caller frees it, even after a failure. NULL is returned when out of memory.
 */
TBN_API TBN_MUST_CHECK FILE *tbn_text_stream_open(char **text, size_t *size);

/* Closes such a stream. If it is NULL, or any write to it failed, that is TBN_ERROR_MEMORY. */
TBN_API TBN_MUST_CHECK tbn_status tbn_text_stream_close(tbn_context *context, FILE *stream);

/* So many digits read back as the same bits. */
enum { TBN_ALL_DIGITS = 17 };

/* Writes what printf's "%.*g" does in the C locale, for 1 to 17 digits, several times faster. This
 * and the functions below take no lock on the stream. */
TBN_API void tbn_write_number(FILE *stream, double value, int digits);

/* Writes a name as one field of a CSV file whose fields are split by `separator`, so
 * that the table reader gives the same text back. Text that a spreadsheet would run as a formula
 * gets an apostrophe in front, which the reader drops. Numbers are written as they are. */
TBN_API void tbn_csv_write_field(FILE *stream, const char *text, char separator);

/* The same for the label of a state. One that would be read as a missing cell, such as NA, gets the
 * apostrophe too. */
TBN_API void tbn_csv_write_label(FILE *stream, const char *label, char separator);

#ifdef __cplusplus
}
#endif
#endif
