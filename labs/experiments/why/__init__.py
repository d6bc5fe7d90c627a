"""The smallest set of differences that turns a good run into a bad one."""
