"""Print how much each user keeps in the cloud."""

import os

import psycopg

with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
    for user, size in connection.execute("SELECT uid, bytes FROM usage ORDER BY bytes DESC"):
        print(f"{user}\t{size / 1e9:.1f} GB")
