/* Four workloads in tuned scalar C, one game at a time.
 * Usage: scalar WORKLOAD GAMES. Prints the first observable's mean and the nanoseconds per game.
 * Bounded draws are 32-bit multiplications that skip the rejection step, which only favours C. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DECK 52
#define RANKS 13
#define PACKETS 128

typedef struct { uint64_t a, b, c, counter; } Sfc64;

static inline uint64_t next(Sfc64 *s) {
    uint64_t word = s->a + s->b + s->counter++;
    s->a = s->b ^ s->b >> 11;
    s->b = s->c * 9;
    s->c = (s->c << 24 | s->c >> 40) + word;
    return word;
}

static inline int low_draw(uint64_t word, int bound) { return (word & UINT32_MAX) * bound >> 32; }
static inline int high_draw(uint64_t word, int bound) { return (word >> 32) * bound >> 32; }

/* Seven riffles as one counting sort, a binomial cut, and the turn that completes each pile. */
static inline int high_low(Sfc64 *s) {
    union { uint64_t words[7]; uint8_t bytes[56]; } rolls;
    uint8_t first_card[PACKETS] = {0}, position[DECK];
    for (int i = 0; i < 7; i++) rolls.words[i] = next(s) & UINT64_MAX / 255 * (PACKETS - 1);
    for (int place = 0; place < DECK; place++) first_card[rolls.bytes[place]]++;
    for (int packet = 0, total = 0; packet < PACKETS; packet++) {
        int size = first_card[packet];
        first_card[packet] = total;
        total += size;
    }
    int cut = __builtin_popcountll(next(s) >> (64 - DECK));
    for (int place = 0; place < DECK; place++)
        position[first_card[rolls.bytes[place]]++] = place - cut + DECK * (place < cut);

    int done[2] = {0, 0};
    for (int suit = 0; suit < 4; suit++) {
        const uint8_t *pile = position + suit * RANKS;
        int is_low = suit >= 2, falls = 0;
        for (int rank = 1; rank < RANKS; rank++) falls += pile[rank] < pile[rank - 1];
        int turn = is_low ? (RANKS - 1 - falls) * DECK + pile[0] : falls * DECK + pile[RANKS - 1];
        if (turn > done[is_low]) done[is_low] = turn;
    }
    return done[0] < done[1];
}

static inline void swap(uint8_t *deck, int i, int j) {
    uint8_t held = deck[i];
    deck[i] = deck[j];
    deck[j] = held;
}

static inline int matches(const uint8_t *player, const uint8_t *dealer) {
    uint8_t count = 0;
    for (int place = 0; place < DECK; place++) count += player[place] == dealer[place];
    return count;
}

static inline int match_uniform(Sfc64 *s) {
    uint8_t player[DECK] = {0}, dealer[DECK] = {0};
    for (int card = 1; card < DECK; card++) {
        uint64_t word = next(s);
        int i = low_draw(word, card + 1), j = high_draw(word, card + 1);
        player[card] = player[i], player[i] = card;
        dealer[card] = dealer[j], dealer[j] = card;
    }
    return matches(player, dealer);
}

static inline void swap_new_deck(Sfc64 *s, uint8_t *deck) {
    for (int card = 0; card < DECK; card++) deck[card] = card;
    for (int turn = 0; turn < 100; turn++) {
        uint64_t word = next(s);
        swap(deck, low_draw(word, DECK), high_draw(word, DECK));
    }
}

static inline int match_swaps(Sfc64 *s) {
    uint8_t player[DECK], dealer[DECK];
    swap_new_deck(s, player);
    swap_new_deck(s, dealer);
    return matches(player, dealer);
}

static inline int dice(Sfc64 *s) {
    static const int8_t faces[2][6] = {{2, 2, 2, 5, 5, 5}, {1, 4, 4, 4, 4, 4}};
    int margin = 0;
    for (int round = 0; round < 12; round++) {
        uint64_t word = next(s);
        int lead = faces[0][low_draw(word, 6)] - faces[1][high_draw(word, 6)];
        margin += (lead > 0) - (lead < 0);
    }
    return margin;
}

/* Inlined for each workload, so that the generator's state stays in registers. */
static inline __attribute__((always_inline)) void measure(int (*play)(Sfc64 *), long games) {
    Sfc64 state = {0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, 0x94d049bb133111eb, 1};
    long total = 0;
    clock_t began = clock();
    for (long game = 0; game < games; game++) total += play(&state);
    double seconds = (double)(clock() - began) / CLOCKS_PER_SEC;
    printf("%f %f\n", (double)total / games, seconds * 1e9 / games);
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    long games = atol(argv[2]);
    if (!strcmp(argv[1], "high_low")) measure(high_low, games);
    else if (!strcmp(argv[1], "match_uniform")) measure(match_uniform, games);
    else if (!strcmp(argv[1], "match_swaps")) measure(match_swaps, games);
    else if (!strcmp(argv[1], "dice")) measure(dice, games);
    else return 2;
    return 0;
}
