// Counts the words of a made-up text, with a regression to try `scorch ab` on:
//
//   cc -O2 words.c -o old
//   cc -O2 words.c -o new -DCARELESS
//   scorch ab ./old ./new
//
// Both give the same answer, but the careless lower_case searches the alphabet for each letter.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINES = 40000, WORDS_IN_LINE = 50, VOCABULARY = 4000, LETTERS = 6, BUCKETS = 2048 };

// Without debug information, a function that is inlined has no name in a profile.
#define NAMED __attribute__((noinline))

struct word {
    struct word *next;
    long count;
    char text[LETTERS];
};

static struct word *buckets[BUCKETS];
static struct word words[VOCABULARY];
static int word_count;

NAMED void make_line(char *line)
{
    static unsigned state = 1;
    for (int i = 0; i < WORDS_IN_LINE; i++) {
        state = state * 1664525 + 1013904223;
        unsigned choice = (state >> 8) % VOCABULARY * 2654435761U;
        for (int letter = 0; letter < LETTERS; letter++, choice /= 26)
            *line++ = (char)((letter ? 'a' : 'A') + choice % 26);
    }
}

NAMED void lower_case(char *line)
{
    for (int i = 0; i < WORDS_IN_LINE * LETTERS; i++) {
#ifdef CARELESS
        for (const char *capital = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *capital && line[i] < 'a';
             capital++)
            if (line[i] == *capital)
                line[i] += 'a' - 'A';
#else
        if (line[i] >= 'A' && line[i] <= 'Z')
            line[i] += 'a' - 'A';
#endif
    }
}

NAMED unsigned hash_word(const char *text)
{
    unsigned hash = 2166136261U;
    for (int i = 0; i < LETTERS; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619;
    return hash >> 8;
}

NAMED struct word *find_word(struct word **bucket, const char *text)
{
    struct word *word = *bucket;
    while (word && memcmp(word->text, text, LETTERS) != 0)
        word = word->next;
    if (!word) {
        word = &words[word_count++];
        memcpy(word->text, text, LETTERS);
        word->next = *bucket;
        *bucket = word;
    }
    return word;
}

NAMED void count_line(const char *line)
{
    for (int i = 0; i < WORDS_IN_LINE; i++, line += LETTERS)
        find_word(&buckets[hash_word(line) % BUCKETS], line)->count++;
}

int main(void)
{
    char line[WORDS_IN_LINE * LETTERS];
    for (int i = 0; i < LINES; i++) {
        make_line(line);
        lower_case(line);
        count_line(line);
    }
    printf("%d different words; the first came %ld times\n", word_count, words[0].count);
    return EXIT_SUCCESS;
}
