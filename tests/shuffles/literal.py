"""Each shuffle as its rule is worded, on one list. `pick(chances)` gives an index into them."""

import math
from collections import Counter


def die(pick, sides):
    return pick([1 / sides] * sides)


def hand_out(deck, rolls):
    result, cards = [None] * len(deck), iter(deck)
    for side in sorted(set(rolls)):
        for place, roll in enumerate(rolls):
            if roll == side:
                result[place] = next(cards)
    return result


def none(step, deck, pick):
    return deck


def uniform(step, deck, pick):
    return [deck.pop(die(pick, left)) for left in range(len(deck), 0, -1)]


def a_shuffle(step, deck, pick):
    return hand_out(deck, [die(pick, step.packets) for _ in deck])


def riffle(step, deck, pick):
    if step.stick == 0.5:
        return hand_out(deck, [pick([step.bias, 1 - step.bias]) for _ in deck])
    rolls = [die(pick, 2)]
    while len(rolls) < len(deck):
        rolls.append(rolls[-1] ^ pick([step.stick, 1 - step.stick]))
    return hand_out(deck, rolls)


def cut(step, deck, pick):
    n, cards = len(deck), step.cards
    if cards is None:
        binomial = [math.comb(n, heads) / 2**n for heads in range(n + 1)]
        cards = pick(binomial) if step.kind == "binomial" else die(pick, n)
    return deck[cards:] + deck[:cards]


def swaps(step, deck, pick):
    i = die(pick, len(deck))
    others = [j for j in range(len(deck)) if j != i or not step.distinct]
    j = others[die(pick, len(others))]
    deck[i], deck[j] = deck[j], deck[i]
    return deck


def overhand(step, deck, pick):
    packets = [[deck[0]]]
    for card in deck[1:]:
        if pick([1 - step.p, step.p]):
            packets.append([])
        packets[-1].append(card)
    return [card for packet in reversed(packets) for card in packet]


def strip(step, deck, pick):
    result = []
    for left in range(step.packets, 0, -1):
        size = math.ceil(len(deck) / left)
        result, deck = deck[:size] + result, deck[size:]
    return result


def top_to_random(step, deck, pick):
    place = die(pick, len(deck))
    deck.insert(place, deck.pop(0))
    return deck


def shelf(step, deck, pick):
    piles = [[] for _ in range(step.shelves)]
    for card in reversed(deck):
        pile = piles[die(pick, step.shelves)]
        pile.insert(len(pile) if die(pick, 2) else 0, card)
    return [card for pile in piles for card in pile]


def pairs(deck):
    return zip(deck[: len(deck) // 2], deck[len(deck) // 2 :], strict=True)


def thorp(step, deck, pick):
    return [card for pair in pairs(deck) for card in (pair[::-1] if die(pick, 2) else pair)]


def faro(step, deck, pick):
    return [card for pair in pairs(deck) for card in (pair[::-1] if step.kind == "in" else pair)]


def pile(step, deck, pick):
    piles = [[] for _ in range(step.piles)]
    for turn, card in enumerate(deck):
        piles[turn % step.piles].insert(0, card)
    return [card for dealt in piles for card in dealt]


def naive_swap(step, deck, pick):
    for i in range(len(deck)):
        j = die(pick, len(deck))
        deck[i], deck[j] = deck[j], deck[i]
    return deck


def shuffle_once(step, deck, pick):
    return globals()[step.name](step, list(deck), pick)


def one_pass_law(step, deck_size):
    """The chance of each order, from every path through the picks."""
    law, paths = Counter(), [()]
    while paths:
        path, taken = paths.pop(), []

        def pick(chances, path=path, taken=taken):
            if len(taken) >= len(path):
                before = tuple(index for index, _ in taken)
                paths.extend((*before, other) for other in range(1, len(chances)))
            index = path[len(taken)] if len(taken) < len(path) else 0
            taken.append((index, chances[index]))
            return index

        order = tuple(shuffle_once(step, range(deck_size), pick))
        law[order] += math.prod(chance for _, chance in taken)
    return law


def enumerated_law(steps, deck_size):
    law = {tuple(range(deck_size)): 1.0}
    for step in steps:
        moves = one_pass_law(step, deck_size)
        for _ in range(step.times):
            before, law = law, Counter()
            for deck, chance in before.items():
                for move, move_chance in moves.items():
                    law[tuple(deck[place] for place in move)] += chance * move_chance
    return law
