"""A corpus for the lyric models: music, and lines placed in time on it."""
