"""`regreen worker`, which dies by `kill -9` when one activity has done its work and Temporal has not heard of it."""

import os
import signal
import sys

from temporalio import activity

import starter
from activities.context import _Inbound

fatal, execute = sys.argv.pop(1), _Inbound.execute_activity


async def execute_then_die(self, task):
    result = await execute(self, task)
    if activity.info().activity_type == fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    return result


_Inbound.execute_activity = execute_then_die
starter.main(["worker", *sys.argv[1:]])
