"""The files of deploy/, moved to free ports so that tests can run them beside anything else."""

import re
import shutil

from tests.support import ROOT, free_port

KAFKA, PROMETHEUS, ALERTMANAGER, WEBHOOK, SERVICE = 9092, 9090, 9093, 5001, 9464


class Deployment:
    def __init__(self, folder):
        self.ports = {
            port: free_port() for port in (KAFKA, PROMETHEUS, ALERTMANAGER, WEBHOOK, SERVICE)
        }
        self.folder = shutil.copytree(ROOT / "deploy", folder / "deploy")
        for path in (*self.folder.glob("prometheus/*"), *self.folder.glob("alertmanager/*.*")):
            path.write_text(self.moved(path.read_text()))

    def moved(self, text):
        usual = "|".join(map(str, self.ports))
        return re.sub(rf"\b({usual})\b", lambda match: str(self.ports[int(match[0])]), text)

    def address(self, port):
        return f"127.0.0.1:{self.ports[port]}"
