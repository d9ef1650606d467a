/* Symmetric matrices, through LAPACK. They are square, of `order` columns that lie end to end. */
#ifndef TBN_BASE_ALGEBRA_H
#define TBN_BASE_ALGEBRA_H

#include <stdbool.h>
#include <stddef.h>

/* Replaces the lower triangle by its Cholesky factor. False unless it is positive definite. */
bool tbn_cholesky(double *matrix, size_t order);

/* Given that factor, these replace `count` columns by their solutions, and the factor by the lower
 * triangle of the matrix's inverse. */
void tbn_cholesky_solve(const double *factor, size_t order, double *columns, size_t count);
void tbn_cholesky_invert(double *factor, size_t order);

/* Reads the upper triangle, and replaces the matrix by the eigenvectors of its ascending `values`.
 * `work` has room for 3 `order` numbers. False if they do not converge. */
bool tbn_eigenvectors(double *matrix, size_t order, double *values, double *work);

#endif
