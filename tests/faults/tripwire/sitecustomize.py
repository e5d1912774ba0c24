"""Counts the writes of a command and its workers, and signals it at a chosen one.

A moment that is counted in writes, unlike one in seconds, is the same on a busy machine.
"""

import json
import os
import sys
import threading

_PLAN = json.loads(os.environ["TRIPWIRE"])
_COUNTER = os.open(_PLAN["counter"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def _fire():
    # The command leads its session.
    (os.killpg if _PLAN["group"] else os.kill)(os.getsid(0), _PLAN["signal"])


def _count(event, arguments):
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if not (is_write or event == "os.rename") or isinstance(arguments[0], int):
        return
    target = os.path.realpath(os.fsdecode(arguments[0 if is_write else 1]))
    if not target.startswith(_PLAN["folder"]) or not target.endswith(_PLAN["ending"]):
        return
    os.write(_COUNTER, b".")
    if os.lseek(_COUNTER, 0, os.SEEK_CUR) == _PLAN["write"]:
        if _PLAN["delay"]:
            threading.Timer(_PLAN["delay"], _fire).start()
        else:
            _fire()


sys.addaudithook(_count)
