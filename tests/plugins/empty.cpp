// It registers nothing.
