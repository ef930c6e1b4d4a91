"""All that only formats 1 and 2 need. It turns what they stored into today's form as it is read.

Nothing stored is rewritten. `files` reads old journals, manifests and roots, `configs` spells an
old config so that it means what it meant, and `datasets` works out what an old dataset lacks.
"""
