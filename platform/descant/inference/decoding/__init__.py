"""The decoding engine: from the conditions of SVS or V2A to codes, for any number of streams."""
