int *table;
static int lookup(int i) { return table[i]; }
int main(void) { return lookup(3); }
