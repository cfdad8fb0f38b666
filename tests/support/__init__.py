"""What the tests share: real processes, real sockets, and an independent matcher."""
