int total;

void count(void);
