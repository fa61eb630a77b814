"""Where mail meets the mathematics: labels, the learner, full fits and the starter."""
