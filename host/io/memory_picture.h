/* A memory's two plots, for its own picture and page, and for those of a network. */
#ifndef TBN_IO_MEMORY_PICTURE_H
#define TBN_IO_MEMORY_PICTURE_H

#include <stdio.h>

#include <tallybn/memory.h>

enum { TBN_PLOT_WIDTH = 440, TBN_PLOT_HEIGHT = 400 };

/* Writes an <svg> element for the weights against lag, and one for the map if there is one. Within
 * a picture they lie side by side, from `top` down; within a page they flow. */
void tbn_memory_draw(const tbn_memory *memory, size_t top, FILE *stream);

/* The picture and the page (memory_page.c) of a memory that stands alone. */
void tbn_memory_write_svg(const tbn_memory *memory, FILE *stream);
void tbn_memory_write_page(const tbn_memory *memory, FILE *stream);

/* Opens a white picture, which "</svg>" ends. */
void tbn_picture_start(size_t width, size_t height, FILE *stream);

#endif
