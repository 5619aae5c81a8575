"""What each column is, frozen in a `Schema`. Start at `settle`."""
