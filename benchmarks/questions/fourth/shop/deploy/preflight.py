import os
from urllib.request import urlopen

assert os.path.isdir(os.environ["UPLOAD_DIR"])
urlopen(os.getenv("PAYMENT_ENDPOINT") + "/ping")
urlopen(os.environ.get("SEARCH_URL"))
print(os.environ.get("LOG_LEVEL", "info"))
