import os
from pathlib import Path

DATABASE = os.environ["DATABASE_URL"]
QUEUE = os.getenv("QUEUE_URL")
MEDIA = Path(os.environ.get("UPLOAD_ROOT", "./media"))
SEARCH = os.environ.get('SEARCH_URL')
REPORTING = {"host": "pgbox.internal.example.com", "dbname": "reports"}
MAX_ROWS = 77000
