import os

DSN = os.environ["DATABASE_URL"]
BLOBS = os.getenv("BLOB_HOST", "localhost")
SCRATCH = os.environ.get("SPOOL")
ROWS = int(os.environ["PAGE_SIZE"])
MAX_BODY = 180000
