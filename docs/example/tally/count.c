#include "count.h"

void count(void) { total++; }
