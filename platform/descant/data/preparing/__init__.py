"""From a listed recording to labelled clips."""
