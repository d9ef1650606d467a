#include "base/algebra.h"

#include <lapacke.h>
#include <string.h>

#include "base/memory.h"

bool tbn_cholesky(double *matrix, size_t order) {
    const lapack_int n = (lapack_int)order;
    return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, matrix, TBN_MAX(n, 1)) == 0;
}

void tbn_cholesky_solve(const double *factor, size_t order, double *columns, size_t count) {
    const lapack_int n = (lapack_int)order, stride = TBN_MAX(n, 1);
    LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'L', n, (lapack_int)count, factor, stride, columns,
                        stride);
}

void tbn_cholesky_invert(double *factor, size_t order) {
    const lapack_int n = (lapack_int)order;
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'L', n, factor, TBN_MAX(n, 1));
}

bool tbn_eigenvectors(double *matrix, size_t order, double *values, double *work) {
    const lapack_int n = (lapack_int)order;
    return n == 0 ||
           LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'U', n, matrix, n, values, work, 3 * n) == 0;
}

#ifdef TBN_STATIC_LAPACK

/* With these two, those routines need no Fortran runtime. That is under the GPL, and loads a
 * library whose hooks slow down every printf in the process. The link gives them Fortran's names.
 */

/* LAPACK's own prints and exits. Once this has returned, the routine reports the bad argument. */
void tbn_lapack_error(void);
void tbn_lapack_error(void) {
}

/* Fortran's a // b, padded with blanks. */
void tbn_fortran_join(size_t size, char *to, size_t a_size, const char *a, size_t b_size,
                      const char *b);
void tbn_fortran_join(size_t size, char *to, size_t a_size, const char *a, size_t b_size,
                      const char *b) {
    a_size = TBN_MIN(a_size, size);
    memset(to, ' ', size);
    memcpy(to, a, a_size);
    memcpy(to + a_size, b, TBN_MIN(b_size, size - a_size));
}

#endif
