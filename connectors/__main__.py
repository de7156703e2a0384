"""Lets `python -m stream_svm.connectors` stand in for `stream-svm`."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="stream-svm")
