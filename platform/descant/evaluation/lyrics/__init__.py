"""The lyric paper's evaluation."""
