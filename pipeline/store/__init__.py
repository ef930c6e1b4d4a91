"""The journal of finished work, and the published datasets."""
