"""Games of dice and packets in which every choice is beaten by another."""
