"""For the lecture room: demos, and a playground in which duality can be seen."""
