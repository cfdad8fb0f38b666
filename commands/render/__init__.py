"""How replies look in a terminal and in a pipe."""
