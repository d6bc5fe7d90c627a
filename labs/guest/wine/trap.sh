#!/bin/bash
# Stands in the place of a Windows program that Wine cannot run, and notes that it was called.
# Wine starts it and does not wait for it.
echo "${0##*/}" >> /src/lab/run/gap.txt
