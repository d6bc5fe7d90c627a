#include "count.h"

int main(void) {
    count();
    return total != 1;
}
