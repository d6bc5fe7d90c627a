# Prints what identifies a compile's failure, one fact to a line, with no file name or line number.
s/; did you mean [^?]*\?//
s/^during (\w+) pass: (.*)/crash in pass \2/p
s/^[0-9]+\.\s+Running pass ['"]([^'"]*).*/crash in pass \1/p
s/.* (Assertion `.*' failed)\..*/crash at \1/p
0,/0x[0-9a-f]+ +clang::/ s/.*0x[0-9a-f]+ +(clang::[^(]*).*/crash in \1/p
s/^nvcc error +: .*\b(cicc|ptxas|cudafe\+\+|nvlink|fatbinary)\W* (died [^(]*[^( ]).*/crash in \1\nerror: \2/p
/^crash /d
/^ptxas fatal +: Ptx assembly aborted/d
s/^(nvcc|ptxas|nvlink|fatbinary)( [^;]*;)? (error|fatal) +: /\1: error: /
s/^[^ ].*: ((fatal |internal (compiler )?|catastrophic )?[Ee]rror( #[0-9A-Z-]+)?: .*)/\1/
t error
s/^(Error: .*)/\1/
T
:error
s/[^ (]+:[0-9]+:[0-9]+.*//
p
