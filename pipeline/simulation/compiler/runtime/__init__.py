"""The functions that a compiled game's machine code calls, and the memory that they work on."""
