"""A file that other processes wait to open, so that they cannot go on before a test has done its part."""

from support.processes import wait_until

_SITE = """
import os, sys, time
here = os.path.dirname(__file__)

def hold(event, arguments):
    if event == "open" and arguments[0] == {file!r}:
        os.makedirs(f"{{here}}/waiting/{{os.getpid()}}", exist_ok=True)
        while not os.path.exists(f"{{here}}/released"):
            time.sleep(0.01)

sys.addaudithook(hold)
"""


class Hold:
    def __init__(self, folder, file):
        self._folder = folder
        self.variables = {"PYTHONPATH": str(folder)}
        (folder / "waiting").mkdir(parents=True)
        (folder / "sitecustomize.py").write_text(_SITE.format(file=str(file)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.release()

    def wait_for(self, processes):
        wait_until(lambda: len(list((self._folder / "waiting").iterdir())) >= processes)

    def release(self):
        (self._folder / "released").touch()
