"""Calling the command line, and reading what it wrote."""

import csv
import subprocess
import sys

from click.testing import CliRunner

from gumbelscan.cli import main


def gumbelscan(*words, status=0):
    """Run a command in this process and return all that it printed."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def launch(*words, **options):
    """Start a command as a process of its own."""
    command = [sys.executable, "-m", "gumbelscan", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
