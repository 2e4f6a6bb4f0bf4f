import os
import sys
from contextlib import contextmanager

import requests

from tests.servers import fetch, free_ports, serving


class Client(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **options)

    def search(self, **parameters):
        return self.get("/search", params=parameters)


@contextmanager
def service(vectors, *flags, python=sys.executable, cwd=None, **environment):
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}"
    command = [python, "-m", "wordvec", "serve", vectors, "--port", port, *flags]
    options = {"env": os.environ | environment, "cwd": cwd}
    with serving(command, lambda: fetch(f"{url}/health"), **options), Client(url) as client:
        yield client
