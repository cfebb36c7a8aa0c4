"""The verdict on graded scores. Its files mirror those for pass rates."""
