description: How many riffles, overhands and top-to-random moves do 26, 52 and 104 cards need?
defaults:
  game: mixing
  deck_size: [26, 52, 104]
  search: {smallest: times, metric: distance_at_least, below: 0.25}
  sweep: {times: 1..2000}
experiments:
  # These two have exact distances, so they need no trials.
  riffle:
    shuffle: {riffle: $times}
    trials: 0
  top_to_random:
    shuffle: {top_to_random: $times}
    trials: 0
  # Only a lower bound is known here: fewer overhands are surely too few.
  overhand:
    shuffle: {overhand: $times}
    trials: 4e6
