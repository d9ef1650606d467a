/* What the reader and the writer of our JSON share. docs/model-format.md describes the format. */
#ifndef TBN_IO_JSON_H
#define TBN_IO_JSON_H

enum { TBN_JSON_VERSION = 1 };

/* In the order of tbn_note_kind. */
static const char *const tbn_note_kinds[] = {"left_out", "binned", "merged", "missing", "weights"};

#endif
