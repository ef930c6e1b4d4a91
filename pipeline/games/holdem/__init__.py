"""Texas hold'em: the game, its hand evaluator and its notation for ranges."""
