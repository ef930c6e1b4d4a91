"""The interface that games and shuffles implement, built in or not."""
