#!/usr/bin/env python3
"""A Ray job that runs `descant train v2a` on the cluster, with the same arguments."""

from descant.cli.main import job

if __name__ == "__main__":
    job("train", "v2a", "--workers", "1")
