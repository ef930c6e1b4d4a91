"""Small general helpers, which know nothing of games, configs or stores."""
