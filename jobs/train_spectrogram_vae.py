#!/usr/bin/env python3
"""A Ray job that runs `descant train spectrogram-vae` on the cluster, with the same arguments."""

from descant.cli.main import job

if __name__ == "__main__":
    job("train", "spectrogram-vae", "--workers", "1")
