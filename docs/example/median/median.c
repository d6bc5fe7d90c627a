#include <stdlib.h>

static int compare(const int *a, const int *b) { return (*a > *b) - (*a < *b); }

int main(void) {
    int values[] = {9, 2, 7, 4, 5};
    qsort(values, 5, sizeof *values, compare);
    return values[2] == 5 ? EXIT_SUCCESS : EXIT_FAILURE;
}
