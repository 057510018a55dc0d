"""Input builders, oracles and fault injection that the tests share."""
