"""The `heedmap` command, in this process."""

import json

import pytest

from heedmap.cli import main


def status_of(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code or 0


def printed_by(capsys, *arguments):
    """It must succeed."""
    capsys.readouterr()
    status, printed = status_of(*arguments), capsys.readouterr()
    assert not status, printed.err
    return printed.out


def json_of(capsys, *arguments):
    return json.loads(printed_by(capsys, *arguments, "--json"))
