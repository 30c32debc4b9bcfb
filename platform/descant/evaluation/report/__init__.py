"""An evaluation as a folder of pages, audio and pictures."""
