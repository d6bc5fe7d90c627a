tally: main.o count.o
	$(CC) $(LDFLAGS) -o tally main.o count.o
