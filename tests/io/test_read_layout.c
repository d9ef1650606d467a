/* How files are laid out: separators, quotes, headers, encodings and limits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "support/reading.h"

static const char clean[] = "size{1.5|2} kind{a b|c}: 1.5,a b 2,c 2,? 1.5,c";

static const char *const twins[] = {
    "size,kind\n1.5,a b\n2,c\n2,NA\n1.5,c\n",
    "size;kind\n1,5;a b\n2;c\n2,0;\n1,50;c",
    "\ufeffsize\tkind\r\n1.5\ta b\r\n2\tc\r\n2\t?\r\n1.5\tc\r\n",
    "size|kind\r1.5|a b\r2|c\r2|N/A\r1.5|c\r",
    "size   kind\n 1.5  \"a b\"\n 2 c \n2\tNaN\n1.5 c\n",
    "\"size\",\"kind\"\n\"1,5\",\"a b\"\n\"2\",\"c\"\n\"2\",\"\"\n\"1,5\",\"c \"\n\"\",\"\"\n",
    " size , kind \n1.5, \"a b\" \n\n2,\u00a0c\n  \n2.0,\n,\n15e-1,c\n\n\n",
    "size,kind,,\n1.5,a b,,\n2,c\n2,,\n1.5,c,,,\n,,,\n",
    "size,,kind\n1.5,,a b\n2,,c\n2,,\n1.5,,c\n",
    "size,kind\n1.5,a b,\n2,c,\n2,,\n1.5,c,\n",
    "sep=;\nsize;kind\n1.5;a b\n2;c\n2;\n1.5;c\n",
    "Sizes,\n,\nsize,kind\n1.5,a b\n2,c\n2,\n1.5,c\n",
    "Sizes; by kind\nSecond wave\nsize,kind\n1.5,a b\n2,c\n2,\n1.5,c\n",
    "# Made on May 4, 2020, at noon\n# By us\nsize,kind\n1.5,a b\n2,c\n2,\n1.5,c\n",
    "\n\nsize,kind\n1.5,a b\r\n2,c\n2,\r\n1.5,c\n"};

START_TEST(every_twin_reads_as_the_clean_file) {
    assert_reads(twins[_i], clean);
}

START_TEST(quotes_hold_anything_and_stray_ones_are_text) {
    assert_reads("a,b\n\"x,\"\"y\"\"\",5'11\"\n\"p\r\nq\",5\"\" up\n",
                 "a{p\nq|x,\"y\"} b{5\"\" up|5'11\"}: x,\"y\",5'11\" p\nq,5\"\" up");
    assert_reads("a,b\n'=1+1,'x\n\"'@y\",'x\n", "a{=1+1|@y} b{'x}: =1+1,'x @y,'x");
    assert_refused("a,b\nx,y\n\"x,y\nx,y\n", "line 3: a quote is opened and never closed");
    assert_refused("\n\"a,b\nx,y\n", "line 2: a quote is opened and never closed");
    assert_refused("a,b\nx,y\n\"x,y\nx,y\n\"z,y\n", "line 3: a quote opens in field 1");
}

START_TEST(one_column_has_no_separator) {
    assert_reads("city\nNew York\nSan Jose\nx;y\nRome\n",
                 "city{New York|Rome|San Jose|x;y}: New York San Jose x;y Rome");
    assert_reads("home city\nRome\nOslo\nRome", "home city{Oslo|Rome}: Rome Oslo Rome");
}

START_TEST(a_title_is_not_the_name_of_one_column) {
    static const char words[] = "Our survey\n\nsaid\ny\nn\ny\ny\nn\ny\nn\nn\ny\n";
    static const char read[] = "said{n|y}: y n y y n y n n y";
    assert_refused("Distances\nkm\n1\n2\n1\n", "line 2: this looks like the column's name");
    assert_refused(words, "under a title; give --skip 2");
    assert_reads("said\nmaybe\ny\nn\ny\nn\n", "said{maybe|n|y}: maybe y n y n");
    reading.options.skip = 2;
    assert_reads(words, read);
    reading.options.skip = TBN_DETECT;
    reading.options.columns = STRINGS("said");
    assert_reads(words, read);
}

START_TEST(two_words_a_line_are_two_columns_only_with_evidence) {
    static const char cities[] = "home city\nNew York\nSan Jose\nNew York\n";
    static const char whole[] = "home city{New York|San Jose}: New York San Jose New York";
    assert_refused(cities, "line 1: this may be one column of two words, or two columns");
    assert_refused("weight kg\n70 kg\n80 kg\n", "one column of two words");
    assert_reads("a b\nx  u\ny v\n", "a{x|y} b{u|v}: x,u y,v");
    assert_reads("a b\n1.5 2\n3 x\n", "a{1.5|3} b{2|x}: 1.5,2 3,x");
    assert_reads("a b c\nx u p\n", "a{x} b{u} c{p}: x,u,p");
    reading.options.columns = STRINGS("home city");
    assert_reads(cities, whole);
    reading.options.columns = STRINGS("city");
    assert_reads(cities, "city{Jose|York}: York Jose York");
    reading.options.columns.count = 0;
    unlink(reading.path);
    memcpy(strchr(reading.path, '\0'), ".csv", sizeof ".csv");
    assert_reads(cities, whole);
    assert_reads("a b\nx y\n\"u, v\"\nx y\n", "a b{u, v|x y}: x y u, v x y");
    reading.options.separator = ' ';
    assert_reads(cities, "home{New|San} city{Jose|York}: New,York San,Jose New,York");
}

START_TEST(totals_are_noticed_without_a_first_cell) {
    assert_refused("id,kind,n\n1,x,1\n2,y,2\n,Total,3\n",
                   "line 4: this looks like a row of totals");
    assert_refused("kind,n,m\nx,1,2\ny,2,NA\nx,4,1\n,7,\n",
                   "line 5: this looks like a row of totals");
    assert_refused("k;n\nx;100,004\ny;2,5\nx;4,5\n;107,0\n",
                   "line 5: this looks like a row of totals");
    assert_reads("kind,n\nx,1\ny,2\nx,4\n,6\n", "kind{x|y} n{1|2|4|6}: x,1 y,2 x,4 ?,6");
    assert_reads("kind,n\nx,0\ny,1\nx,0\n,1\n", "kind{x|y} n{0|1}: x,0 y,1 x,0 ?,1");
    assert_reads("a,b\nx,sum\ny,u\n,sum\n", "a{x|y} b{sum|u}: x,sum y,u ?,sum");

    /* So many distinct numbers are kept as text, and take several blocks. */
    enum { ROWS = 40000 };
    char *text = malloc(16 * ROWS), *end = stpcpy(text, "kind,n\n");
    for (int i = 1; i <= ROWS; i++) end += sprintf(end, "x,%d\n", i);
    sprintf(end, ",%d\n", ROWS / 2 * (ROWS + 1));
    assert_refused(text, "line 40002: this looks like a row of totals");
    reading.options.footer = 0;
    assert_ok(reading.context, read_text(text));
    free(text);
}

START_TEST(rows_of_the_wrong_length_are_named_by_line) {
    assert_refused("a,b\n\"x\n\",y\n\nx\nx,y\n",
                   "line 5: the row has 1 field, but the header has 2");
    assert_refused("a,b\nx,y\nx,y,z\nx,y\n", "line 3: the row has 3 fields");
    assert_refused("a,b\nx,y,z\nx,y,z\nx,y,z\nx,y,z\n", "line 2: the row has 3 fields");
    assert_refused("a,b,c\nx,y\nx,y\nx,y\n", "line 2: the row has 2 fields, but the header has 3");
    assert_refused("a,b\n1\n2\n3\n", "line 2: the row has 1 field");
    assert_refused("", "is empty");
    assert_refused("\n , \n", "is empty");
    assert_refused("a,b\n", "a header but no rows");
}

START_TEST(a_doubtful_header_is_refused_until_a_flag_settles_it) {
    assert_refused("1,0\n0,1\n1,1\n", "line 1: this looks like data");
    assert_refused("1,2,x\n5,6,x\n", "line 1: this looks like data");
    assert_refused("ann,2.5\nbob,3.5\n", "--header 0");
    assert_refused("a,b,a\nx,y,z\n", "\"a\" is repeated, in columns 1 and 3");
    assert_refused("a,b\nx,y\nx,z\nz,y\nu,v\na,b\nx,y\n", "line 6: this repeats the header");
    assert_refused("a,,b\nx,y,z\n", "column 2 has values but no name");
    assert_refused("h,w\ncm,kg\n1,2\n1,2\n3,4\n", "line 2: this looks like a second row of names");
    assert_reads("0,1,2\n0,0,1\n1,0,1\n", "0{0|1} 1{0} 2{1}: 0,0,1 1,0,1");
    assert_reads("land,2019,2020\nx,5,6\n", "land{x} 2019{5} 2020{6}: x,5,6");
    assert_reads("#,a,,\n1,x,,\n\n2,y,,\n3,y,,\n", "#{1|2|3} a{x|y}: 1,x 2,y 3,y");
    assert_refused("A,B\nA,A\nA,B\nB,B\n", "line 1: this looks like data");
    reading.options.columns = STRINGS("B");
    assert_reads("A,B\nA,A\nA,B\nB,B\n", "B{A|B}: A B B");
    assert_refused("A,,B\n,y,z\nx,y,z\n", "column 2 has values but no name");
    reading.options.columns.count = 0;
    reading.options.header = 0;
    assert_reads("# note\nx,\nx,y\nz,y\n", "V1{x|z} V2{y}: x,? x,y z,y");
    assert_reads("1,0\n0,1\n", "V1{0|1} V2{0|1}: 1,0 0,1");
    reading.options.header = 1;
    assert_reads("1,0\n0,1\n", "1{0} 0{1}: 0,1");
    assert_reads("a,,b\nx,y,z\n", "a{x} column.2{y} b{z}: x,y,z");
    reading.options.header = 2;
    assert_reads("id,Seen,,Age\n,one,two,\n1,y,n,5\n",
                 "id{1} Seen / one{y} Seen / two{n} Age{5}: 1,y,n,5");
}

START_TEST(lines_above_and_below_can_be_passed_over) {
    static const char totals[] = "kind,n\nx,1\ny,2\nTotal,3\n,\n";
    assert_refused(totals, "line 4: this looks like a row of totals");
    assert_reads("kind,n\nTotal,1\ny,2\nTotal,3\n", "kind{Total|y} n{1|2|3}: Total,1 y,2 Total,3");
    reading.options.footer = 0;
    assert_reads(totals, "kind{Total|x|y} n{1|2|3}: x,1 y,2 Total,3");
    reading.options.footer = 1;
    assert_reads(totals, "kind{x|y} n{1|2}: x,1 y,2");
    reading.options.skip = reading.options.footer = 2;
    assert_reads("\"A title\nby, us\nkind,n\nx,1\n\nSource: \"us\n\nPage 1", "kind{x} n{1}: x,1");
}

START_TEST(r_row_names_are_left_out_of_learning_alone) {
    static const char *const files[] = {"\"\",\"a\",\"b\"\n\"1\",\"x\",0\n\"2\",\"y\",0\n",
                                        ",a,b\n1,x,0\n2,y,0\n",
                                        "\"a\" \"b\"\n\"1\" \"x\" 0\n\"2\" \"y\" 0\n"};
    assert_reads(files[_i], "row.names{1|2} a{x|y} b{0}: 1,x,0 2,y,0");
    reading.options.tidy = true;
    assert_reads(files[_i], "a{x|y} b{0}: x,0 y,0");
    ck_assert_str_eq(reading.notice,
                     "left out row.names (the names of the rows), which --keep would keep");
}

START_TEST(gobnilp_state_counts_are_declared) {
    assert_reads("A B\n2 3\n1 0\n0 0\n", "A{0|1} B{0|1|2}: 1,0 0,0");
    assert_reads("A B\n2 2\nyes 0\nno 0\n", "A{no|yes} B{0|1}: yes,0 no,0");
    assert_reads("A B\n2 1\n2 0\n", "A{2} B{0|1}: 2,1 2,0");
    assert_reads("A,B\n2,3\n1,0\n", "A{1|2} B{0|3}: 2,3 1,0");
}

START_TEST(other_encodings_are_named_and_read) {
    static const char utf16[] = "\xff\xfe"
                                "a\0\t\0b\0\n\0\xe9\0\t\0x\0\n\0";
    tbn_context *context = reading.context;
    assert_refused("a,b\nx,y\n\xe9,x\n", "line 3: the text is not UTF-8 (byte 0xE9)");
    assert_refused("a,b\n\xed\xa0\x80,x\n", "not UTF-8");
    assert_fails(context, read_bytes(utf16, sizeof utf16 - 1), TBN_ERROR_INPUT,
                 "--encoding UTF-16");
    reading.options.encoding = "UTF-16";
    assert_ok(context, read_bytes(utf16, sizeof utf16 - 1));
    ck_assert_str_eq(describe(reading.table), "a{\u00e9} b{x}: \u00e9,x");
    assert_fails(context, read_bytes(utf16, sizeof utf16 - 2), TBN_ERROR_INPUT,
                 "line 2: the text is not UTF-16");
    reading.options.encoding = "latin1";
    assert_reads("a,b\n\xe9,x\n", "a{\u00e9} b{x}: \u00e9,x");
    reading.options.encoding = "runes";
    assert_fails(context, read_text("a\nx\n"), TBN_ERROR_ARGUMENT, "no encoding \"runes\"");
}

START_TEST(gzip_is_read_whole_or_refused) {
    gzFile file = gzopen(reading.path, "wb");
    ck_assert(gzputs(file, twins[0]) > 0 && gzclose(file) == Z_OK);
    assert_ok(reading.context, read_path(reading.path));
    ck_assert_str_eq(describe(reading.table), clean);
    ck_assert_int_eq(truncate(reading.path, 40), 0);
    assert_fails(reading.context, read_path(reading.path), TBN_ERROR_INPUT, "cut short");
    assert_fails(reading.context, read_path("/nowhere/x.csv"), TBN_ERROR_IO,
                 "cannot open /nowhere/x.csv");
    assert_fails(reading.context, read_path("/"), TBN_ERROR_IO, "directory");
}

/* A header, `rows` times `row`, and `last`. The caller frees it. */
static char *repeat(const char *header, const char *row, size_t rows, const char *last) {
    char *text = malloc(strlen(header) + rows * strlen(row) + strlen(last) + 1);
    char *end = stpcpy(text, header);
    while (rows-- > 0) end = stpcpy(end, row);
    stpcpy(end, last);
    return text;
}

START_TEST(late_faults_have_their_line) {
    static const char *const cases[][2] = {
        {"x\n", "line 300002: the row has 1 field"},
        {"x,\xff\xff\xff\xff\xff\xff\xff\xff\n", "line 300002: the text is not UTF-8"},
        {"X,y\n", "line 300002 (row 100001): column \"a\" has \"X\" beside \"x\""},
        {"\ufeffa,b\n", "line 300002: this repeats the header"},
        {"x,\"y\nx,y\n", "line 300002: a quote is opened"},
        {"sum,y\n", "line 300002: this looks like a row of totals"}};
    char *text = repeat("a,b\n", "x,\"y\nz\"\n\n", 100000, cases[_i][0]);
    assert_refused(text, cases[_i][1]);
    free(text);
}

START_TEST(limits_are_refused_and_reading_can_be_cancelled) {
    char *text = repeat("a,b\nx,y\nx,y\nx,y\n\"",
                        "a row that is swallowed by an unclosed quote,y\n", 1500000, "");
    assert_fails(reading.context, read_text(text), TBN_ERROR_LIMIT,
                 "line 5: the row is past the limit of 64 MiB");
    free(text);
    text = repeat("a", ",a", 1 << 20, "\n");
    assert_fails(reading.context, read_text(text), TBN_ERROR_LIMIT, "1048577 columns");
    free(text);
    text = repeat("a,b\n", "x,y\n", 100000, "");
    for (int polls = 0; polls < 5; polls++) {
        reading.polls_left = polls;
        assert_fails(reading.context, read_text(text), TBN_CANCELLED, "interrupted");
    }
    free(text);
    ck_assert(tbn_context_seconds(reading.context).load > 0);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("layout");
    TCase *cases = tcase_create("layout");
    tcase_add_checked_fixture(cases, reading_start, reading_end);
    tcase_add_loop_test(cases, every_twin_reads_as_the_clean_file, 0, TBN_COUNT_OF(twins));
    tcase_add_test(cases, quotes_hold_anything_and_stray_ones_are_text);
    tcase_add_test(cases, one_column_has_no_separator);
    tcase_add_test(cases, a_title_is_not_the_name_of_one_column);
    tcase_add_test(cases, two_words_a_line_are_two_columns_only_with_evidence);
    tcase_add_test(cases, totals_are_noticed_without_a_first_cell);
    tcase_add_test(cases, rows_of_the_wrong_length_are_named_by_line);
    tcase_add_test(cases, a_doubtful_header_is_refused_until_a_flag_settles_it);
    tcase_add_test(cases, lines_above_and_below_can_be_passed_over);
    tcase_add_loop_test(cases, r_row_names_are_left_out_of_learning_alone, 0, 3);
    tcase_add_test(cases, gobnilp_state_counts_are_declared);
    tcase_add_test(cases, other_encodings_are_named_and_read);
    tcase_add_test(cases, gzip_is_read_whole_or_refused);
    tcase_add_loop_test(cases, late_faults_have_their_line, 0, 6);
    tcase_add_test(cases, limits_are_refused_and_reading_can_be_cancelled);
    suite_add_tcase(suite, cases);
    return suite;
}
