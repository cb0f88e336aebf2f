#include "compare/moves.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

const char *const move_words[] = {"renamed", "code", "calls"};

static int by_functions(const void *a, const void *b)
{
    const struct move *first = a, *second = b;
    return COMPARE(first->from, second->from)
               ?: COMPARE(first->to, second->to) ?: COMPARE(first->kind, second->kind);
}

static int by_rank(const void *a, const void *b)
{
    const struct move *first = a, *second = b;
    return COMPARE(first->kind == MOVE_CALLS, second->kind == MOVE_CALLS) ?: COMPARE(second->amount, first->amount) ?: by_functions(a, b);
}

void moves_rank(move_list *moves, double least)
{
    if (!moves->len)
        return;
    qsort(moves->items, moves->len, sizeof *moves->items, by_functions);
    size_t joined = 0, kept = 0;
    VEC_EACH (move, moves) {
        struct move *last = joined ? &moves->items[joined - 1] : NULL;
        if (!last || last->from != move->from || last->to != move->to)
            moves->items[joined++] = *move;
        else if (move->kind == MOVE_CODE && last->kind == MOVE_CODE)
            last->amount += move->amount;
        else if (move->kind == last->kind) // calls that moved are seen from both ends
            last->amount = fmax(last->amount, move->amount);
    }
    for (size_t i = 0; i < joined; i++)
        if (moves->items[i].amount >= least)
            moves->items[kept++] = moves->items[i];
    moves->len = kept;
    qsort(moves->items, kept, sizeof *moves->items, by_rank);
}
