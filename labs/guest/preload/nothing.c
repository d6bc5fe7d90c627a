/* Stands in for a library that one of two builds goes without, so that both get the same variables. */
