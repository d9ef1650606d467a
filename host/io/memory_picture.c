#include "io/memory_picture.h"

#include <math.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "io/markup.h"
#include "table/table.h"

/* The frame within a plot, and the legend below it. */
enum { LEFT = 62, RIGHT = TBN_PLOT_WIDTH - 18, TOP = 50, BOTTOM = 290, LEGEND = 340, LINE = 15 };
enum { TICKS = 5, MOST_DOTS = 24, LONGEST_TITLE = 30, LONGEST_ENTRY = 26, SWATCH = 36 };

/* Told apart by readers with any kind of colour blindness. Weaker inputs are grey. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#222"};
static const char grey[] = "#c3ccd6";

/* The map's shades end at these many nats below the best point. 3 bounds a 95% region. */
static const double bands[] = {1, 3, 6, 10, 30, 100, 300, 1000, INFINITY};
static const char *const shades[] = {"#083b82", "#2268b0", "#4b92c9", "#7db4dc", "#a9cde8",
                                     "#c9dff1", "#dfecf7", "#eff5fb", "#fff"};

/* Values from `least` to `most` lie at the pixels from `start` to `end`. */
typedef struct axis {
    double least, most;
    int start, end;
} axis;

static double place(const axis *a, double value) {
    return a->start + (a->end - a->start) * (value - a->least) / (a->most - a->least);
}

static tbn_decimal pixel(const axis *a, double value) {
    return tbn_decimal_rounded(place(a, value), 4);
}

/* ---- Frames ---- */

/* Writes at most `most` characters of a user's name. */
static void write_name(FILE *stream, const char *name, size_t most) {
    char start[4 * LONGEST_TITLE + 1];
    size_t size = 0;
    for (; name[size] && size + 1 < sizeof start; size++) {
        if ((name[size] & 0xc0) != 0x80 && most-- == 0) break;
        start[size] = name[size];
    }
    start[size] = '\0';
    tbn_markup_write_text(stream, start);
    if (name[size]) fputs("&#x2026;", stream);
}

/* Leaves the second line of the title open. */
static void start_plot(const tbn_memory *memory, const char *title, size_t left, size_t top,
                       FILE *stream) {
    fprintf(stream,
            "<svg class=\"plot\" x=\"%zu\" y=\"%zu\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"11\" fill=\"#1c2733\">\n"
            "<text x=\"%d\" y=\"22\" font-size=\"13\" font-weight=\"bold\">",
            left, top, TBN_PLOT_WIDTH, TBN_PLOT_HEIGHT, TBN_PLOT_WIDTH, TBN_PLOT_HEIGHT, LEFT);
    write_name(stream, memory->variables->columns[0].name, LONGEST_TITLE);
    fprintf(stream, ": %s</text>\n<text x=\"%d\" y=\"39\" fill=\"#5c6b7a\">", title, LEFT);
}

/* Marks the multiples of 1, 2 or 5 times a power of ten, at least `least_step` apart. */
static void write_ticks(const axis *a, bool upright, double least_step, FILE *stream) {
    const double rough = fmax((a->most - a->least) / (TICKS + 2), least_step);
    const double power = pow(10, floor(log10(rough))), ratio = rough / power;
    const double step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    for (int i = 0; i <= 2 * TICKS; i++) {
        const double value = (ceil(a->least / step - 1e-9) + i) * step + 0.0; /* never -0 */
        if (!(value <= a->most + step * 1e-9)) break;
        const tbn_decimal at = pixel(a, value);
        if (upright)
            fprintf(stream,
                    "<path d=\"M%d %sh-4\" stroke=\"#999\"/>"
                    "<text x=\"%d\" y=\"%s\" dy=\"4\" text-anchor=\"end\">",
                    LEFT, at.text, LEFT - 7, at.text);
        else
            fprintf(stream,
                    "<path d=\"M%s %dv4\" stroke=\"#999\"/>"
                    "<text x=\"%s\" y=\"%d\" text-anchor=\"middle\">",
                    at.text, BOTTOM, at.text, BOTTOM + 16);
        fprintf(stream, "%s</text>\n", tbn_decimal_rounded(value, 6).text);
    }
}

static void write_frame(const char *x_name, const char *y_name, FILE *stream) {
    fprintf(stream,
            "<path d=\"M%d %dH%dV%dH%dz\" fill=\"none\" stroke=\"#999\"/>\n"
            "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n"
            "<text x=\"%d\" y=\"16\" transform=\"rotate(-90)\" text-anchor=\"middle\">%s</text>\n",
            LEFT, TOP, RIGHT, BOTTOM, LEFT, (LEFT + RIGHT) / 2, BOTTOM + 32, x_name,
            -(TOP + BOTTOM) / 2, y_name);
}

/* ---- Weight against lag ---- */

static double height_of(const tbn_memory_input *input) {
    double height = 0;
    for (uint32_t l = 0; l < input->lag_count; l++) height = fmax(height, fabs(input->curve[l]));
    return height;
}

/* How many inputs stand before this one, the tallest first; counted up to the colours there are. */
static size_t rank_of(const tbn_memory *memory, uint32_t index) {
    const double height = height_of(&memory->inputs[index]);
    size_t rank = 0;
    for (uint32_t i = 0; i < memory->input_count && rank < TBN_COUNT_OF(colours); i++) {
        const double other = height_of(&memory->inputs[i]);
        rank += other > height || (other == height && i < index);
    }
    return rank;
}

static void write_curve(const tbn_memory_input *input, const axis *x, const axis *y,
                        const char *colour, FILE *stream) {
    fprintf(stream, "<g class=\"curve\" stroke=\"%s\" fill=\"%s\"><title>", colour, colour);
    tbn_markup_write_text(stream, input->name);
    fputs(
        "</title><polyline fill=\"none\" stroke-width=\"1.8\" stroke-linejoin=\"round\" points=\"",
        stream);
    for (uint32_t l = 0; l < input->lag_count; l++)
        fprintf(stream, "%s,%s ", pixel(x, input->first_lag + l).text,
                pixel(y, input->curve[l]).text);
    fputs("\"/>", stream);
    for (uint32_t l = 0; l < input->lag_count && input->lag_count <= MOST_DOTS; l++)
        fprintf(stream, "<circle cx=\"%s\" cy=\"%s\" r=\"2\"/>",
                pixel(x, input->first_lag + l).text, pixel(y, input->curve[l]).text);
    fputs("</g>\n", stream);
}

/* Leaves the entry's text open. */
static void start_entry(size_t rank, const char *colour, FILE *stream) {
    const size_t left = LEFT + rank % 2 * (RIGHT - LEFT) / 2, top = LEGEND + rank / 2 * LINE;
    fprintf(stream,
            "<path d=\"M%zu %zuh14\" stroke=\"%s\" stroke-width=\"3\"/><text x=\"%zu\" y=\"%zu\">",
            left, top, colour, left + 19, top + 4);
}

static void write_shape(const tbn_memory *memory, FILE *stream) {
    fprintf(stream, "%s link, %s kernel", tbn_link_names()[memory->link],
            tbn_memory_kernel_names()[memory->kernel]);
    if (!isnan(memory->pole))
        fprintf(stream, ", pole %s, order %s", tbn_decimal_rounded(memory->pole, 3).text,
                tbn_decimal_rounded(memory->order, 3).text);
    fputs("</text>\n", stream);
}

static void draw_curves(const tbn_memory *memory, size_t top, FILE *stream) {
    axis x = {0, memory->lags + 0.5, LEFT, RIGHT}, y = {0, 0, BOTTOM, TOP};
    for (const tbn_memory_input *input = memory->inputs;
         input < memory->inputs + memory->input_count; input++) {
        for (uint32_t l = 0; l < input->lag_count; l++) {
            y.least = fmin(y.least, input->curve[l]);
            y.most = fmax(y.most, input->curve[l]);
        }
    }
    const double margin = fmax(y.most - y.least, 1e-3) / 20;
    y.least -= margin;
    y.most += margin;
    x.least -= x.most / 50;
    start_plot(memory, "weight against lag", 0, top, stream);
    write_shape(memory, stream);
    fprintf(stream, "<path d=\"M%d %sH%d\" stroke=\"#ddd\"/>\n", LEFT, pixel(&y, 0).text, RIGHT);
    const size_t coloured = TBN_COUNT_OF(colours);
    for (uint32_t i = 0; i < memory->input_count; i++)
        if (rank_of(memory, i) == coloured) write_curve(&memory->inputs[i], &x, &y, grey, stream);
    for (uint32_t i = 0; i < memory->input_count; i++) {
        const size_t rank = rank_of(memory, i);
        if (rank == coloured) continue;
        write_curve(&memory->inputs[i], &x, &y, colours[rank], stream);
        start_entry(rank, colours[rank], stream);
        write_name(stream, memory->inputs[i].name, LONGEST_ENTRY);
        fputs("</text>\n", stream);
    }
    if (memory->input_count > coloured) {
        start_entry(coloured, grey, stream);
        fprintf(stream, "%zu weaker</text>\n", memory->input_count - coloured);
    }
    write_ticks(&x, false, 1, stream);
    write_ticks(&y, true, 0, stream);
    write_frame("steps back",
                memory->link == TBN_LINK_LINEAR ? "most that it moves a probability" : "logits",
                stream);
    fputs("</svg>\n", stream);
}

/* ---- The map ---- */

static axis axis_over(const double *values, uint32_t count, double best, int start, int end) {
    axis a = {fmin(values[0], best), fmax(values[count - 1], best), start, end};
    if (!(a.most > a.least)) a = (axis){best - 0.5, best + 0.5, start, end};
    return a;
}

/* The pixel between the grid's points `i` - 1 and `i`. */
static long edge(const axis *a, const double *values, uint32_t count, uint32_t i) {
    if (i == 0 || i == count) return i ? a->end : a->start;
    return lround(place(a, (values[i - 1] + values[i]) / 2));
}

static size_t band_of(double fit) {
    size_t band = 0;
    while (band + 1 < TBN_COUNT_OF(bands) && !(-fit <= bands[band])) band++;
    return band;
}

/* All cells of one shade make one path. */
static void write_band(const tbn_memory_map *map, const axis *x, const axis *y, size_t band,
                       FILE *stream) {
    fprintf(stream, "<path shape-rendering=\"crispEdges\" fill=\"%s\" d=\"M0 0", shades[band]);
    for (uint32_t j = 0; j < map->y_count; j++) {
        for (uint32_t i = 0; i < map->x_count; i++) {
            if (band_of(map->fit[(size_t)j * map->x_count + i]) != band) continue;
            const long left = edge(x, map->x, map->x_count, i);
            fprintf(stream, "M%ld %ldH%ldV%ldH%ldz", left, edge(y, map->y, map->y_count, j),
                    edge(x, map->x, map->x_count, i + 1), edge(y, map->y, map->y_count, j + 1),
                    left);
        }
    }
    const size_t left = LEFT + band * SWATCH;
    fprintf(stream,
            "\"/>\n<path d=\"M%zu %dh%dv10h-%dz\" fill=\"%s\" stroke=\"#ddd\"/>"
            "<text x=\"%zu\" y=\"%d\" text-anchor=\"middle\">%d</text>\n",
            left, LEGEND + 12, SWATCH, SWATCH, shades[band], left, LEGEND + 36,
            band ? (int)bands[band - 1] : 0);
}

static void draw_map(const tbn_memory *memory, size_t top, FILE *stream) {
    const tbn_memory_map *map = &memory->map;
    const bool linear = memory->link == TBN_LINK_LINEAR;
    const char *x_name = linear ? "pole" : "guess", *y_name = linear ? "order" : "forget";
    const axis x = axis_over(map->x, map->x_count, map->best_x, LEFT, RIGHT);
    const axis y = axis_over(map->y, map->y_count, map->best_y, BOTTOM, TOP);
    start_plot(memory, "cognitive map", TBN_PLOT_WIDTH, top, stream);
    const bool chosen = !linear || (map->best_x == memory->pole && map->best_y == memory->order);
    fprintf(stream, "%s: %s %s, %s %s", chosen ? "chosen" : "best", x_name,
            tbn_decimal_rounded(map->best_x, 3).text, y_name,
            tbn_decimal_rounded(map->best_y, 3).text);
    if (!chosen) fprintf(stream, "; %s was chosen", tbn_memory_kernel_names()[memory->kernel]);
    fprintf(stream, "</text>\n<text x=\"%d\" y=\"%d\">nats below the best fit</text>\n", LEFT,
            LEGEND + 4);
    for (size_t band = 0; band < TBN_COUNT_OF(bands); band++) write_band(map, &x, &y, band, stream);
    write_ticks(&x, false, 0, stream);
    write_ticks(&y, true, 0, stream);
    write_frame(x_name, y_name, stream);
    fprintf(stream,
            "<circle class=\"best\" cx=\"%s\" cy=\"%s\" r=\"4.5\" fill=\"#f28e2b\" stroke=\"#fff\" "
            "stroke-width=\"1.5\"/>\n</svg>\n",
            pixel(&x, map->best_x).text, pixel(&y, map->best_y).text);
}

void tbn_memory_draw(const tbn_memory *memory, size_t top, FILE *stream) {
    draw_curves(memory, top, stream);
    if (memory->map.x_count && memory->map.y_count) draw_map(memory, top, stream);
}

void tbn_picture_start(size_t width, size_t height, FILE *stream) {
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" "
            "viewBox=\"0 0 %zu %zu\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            width, height, width, height);
}

void tbn_memory_write_svg(const tbn_memory *memory, FILE *stream) {
    tbn_picture_start((memory->map.x_count ? 2 : 1) * TBN_PLOT_WIDTH, TBN_PLOT_HEIGHT, stream);
    tbn_memory_draw(memory, 0, stream);
    fputs("</svg>\n", stream);
}
