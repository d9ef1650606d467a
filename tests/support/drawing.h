/* The drawing kernel's conformance cases. They heed the same variables as the others. */
#ifndef TESTS_SUPPORT_DRAWING_H
#define TESTS_SUPPORT_DRAWING_H

#include "support/suite.h"

void add_drawing_cases(Suite *suite);

#endif
