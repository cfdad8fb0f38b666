import psycopg
import redis

import settings

logins = redis.Redis(host="sessions", db=2)


def count_open():
    db = psycopg.connect(settings.DSN)
    return db.execute("select count(*) from tickets").fetchone()


def active():
    sessions = logins.keys("login:*")
    return len(sessions)
