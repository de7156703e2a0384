"""A stand-in for a pager or a ticket system: prints what Alertmanager sends to its webhooks."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Printer(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        notification = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        lines = [f"{notification['receiver']}: {notification['groupLabels']['alertname']}"]
        for alert in notification["alerts"]:
            notes = alert["annotations"]
            link = notes.get("evidence", notes["runbook"])
            lines.append(f"  {alert['status']}: {notes['summary']}  {link}")
        print("\n".join(lines), flush=True)
        self.send_response_only(204)
        self.end_headers()


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", 5001), Printer).serve_forever()
