"""What is true, what happened, and what is aimed at: recorded, recalled and briefed."""
