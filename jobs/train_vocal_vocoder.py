#!/usr/bin/env python3
"""A Ray job that runs `descant train vocal-vocoder` on the cluster, with the same arguments."""

from descant.cli.main import job

if __name__ == "__main__":
    job("train", "vocal-vocoder", "--workers", "1")
