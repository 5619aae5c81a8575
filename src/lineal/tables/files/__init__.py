"""A file or a frame, to named columns of cells. Start at `sources`."""
