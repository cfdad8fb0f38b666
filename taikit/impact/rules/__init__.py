"""One module for each reason that a line can depend on a subject without spelling it."""
