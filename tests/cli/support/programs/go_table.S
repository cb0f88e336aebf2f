// A tiny program with the tables of Go 1.GO, for versions whose compiler is not at hand.
// Its one function is 16 bytes of main.outer on line 7, and 16 of main.inner on line 3, inlined.
    .text
    .globl _start
_start:
    .fill 32, 1, 0

    .section .gopclntab, "a"
    .balign 8
header:
#if GO >= 20
    .long 0xfffffff1
#else
    .long 0xfffffff0
#endif
    .byte 0, 0, 1, 8
    .quad 1, 1, 0, names - header, units - header, files - header, values - header, functions - header
names:
    .asciz "main.outer"
inner:
    .asciz "main.inner"
units:
    .long 0
files:
    .asciz "/src/tiny.go"
values:
    .byte 0
zero:
    .byte 2, 32, 0
lines:
    .byte 16, 16, 7, 16, 0
inlined:
    .byte 0, 16, 2, 16, 0
functions:
    .long 0, outer - functions, 32
outer:
    .long 0, 0, 0, 0, zero - values, zero - values, lines - values, 3, 0
#if GO >= 20
    .long 6
#endif
    .byte 0, 0, 0, 4
    .long 0, 0, inlined - values
    .long -1, -1, -1, 0

#if GO < 26
    .section .rodata
#endif
tree:
#if GO >= 20
    .long 0, inner - names, 0, 2
#else
    .long -1, 0, 7, inner - names, 0
#endif

#if GO >= 26
    .section .go.module, "aw"
#else
    .section .noptrdata, "aw"
#endif
    .balign 8
    .quad header, names
    .fill 20, 8, 0
    .quad _start
#if GO >= 27
    .fill 20, 8, 0
#elif GO >= 20
    .fill 17, 8, 0
#else
    .fill 15, 8, 0
#endif
    .quad tree

    .section .note.GNU-stack, ""
