import os

import pytest

from cvtool.errors import CvtoolError, InputError
from cvtool.execution import ProcessPool
from cvtool.files.atomic import replacing
from cvtool.files.lock import locked


def square(number):
    if number == 3:
        os._exit(1)
    if number == 4:
        raise InputError("four is damaged")
    return 25 // (number - 5) and number * number


def test_a_crash_or_an_error_costs_only_its_own_job():
    results = dict(ProcessPool(2).run(square, range(8)))
    assert "crashed" in str(results.pop(3))
    assert str(results.pop(4)) == "four is damaged"
    assert "ZeroDivisionError" in str(results.pop(5))
    assert results == {0: 0, 1: 1, 2: 4, 6: 36, 7: 49}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]


def test_a_second_writer_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(CvtoolError, match="another cvtool"), locked(tmp_path):
        pass
