"""One model of a network's shape, for planning and simulation alike."""
