#include "size.h"
int ring[SIZE];
int main(void) { return ring[0]; }
