"""Work that is done later, by whichever process on the database gets to it first."""
