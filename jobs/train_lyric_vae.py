#!/usr/bin/env python3
"""A Ray job that runs `descant train lyric-vae` on the cluster, with the same arguments."""

from descant.cli.main import job

if __name__ == "__main__":
    job("train", "lyric-vae", "--workers", "1")
