"""A worker's loop. worker_pool.hpp gives the protocol, and `host_in_workers` the orders."""

from __future__ import annotations

import contextlib
import faulthandler
import json
import mmap
import os
import signal
import socket
import struct
import sys
import traceback
from typing import Any, BinaryIO

from .drawing import allow_drawing_unseen, frame_of, make_to_draw
from .slot import Slot
from .sources import make
from .spaces import UnsupportedError
from .survey import Survey

RESET, STEP, FRAME, CLOSE, DESCRIBE, RESET_TO_DRAW = range(6)
DONE, REFUSED, RAISED = range(3)
REQUEST = struct.Struct("=IIQ")
ANSWER_HEADER = struct.Struct("=II")
PULSE = struct.Struct("=q")
#: The numbers of the files that the trainer hands over.
SOCKET, MEMORY, STACK = 3, 4, 6


class Worker:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.orders = orders
        self.memory = mmap.mmap(MEMORY, 0)
        #: By the offset of their memory.
        self.slots: dict[int, Slot] = {}
        self.survey = Survey(orders, self.beat)
        self.calls = 0
        #: While it is set, an exception is a mistake in the config rather than a failure of a run.
        self.checking_config = False

    def beat(self, starting: bool = False) -> None:
        """Shows the trainer that one more call has begun, and which time-out applies to it."""
        self.calls += 1
        PULSE.pack_into(self.memory, self.orders["pulse"], -self.calls if starting else self.calls)

    def open(self, offset: int, seed: int, drawn: bool) -> None:
        self.beat(starting=True)
        if offset + self.orders["layout"]["size"] > len(self.memory):
            self.memory = mmap.mmap(MEMORY, 0)  # Older slots keep the older mapping alive.
        drawn = drawn or self.orders["description"]["needs_render_mode"]
        adapter = make_to_draw(self.orders, seed) if drawn else make(self.orders, seed)
        self.slots[offset] = Slot(adapter, self.orders, self.memory, offset)

    def describe(self) -> bytes:
        self.beat(starting=True)
        self.checking_config = True
        adapter = make(self.orders, 0)
        self.checking_config = False
        return json.dumps(self.survey.describe(adapter), allow_nan=False).encode()

    def perform(self, batch: bytes) -> bytes:
        answer = b""
        for operation, seed, offset in REQUEST.iter_unpack(batch):
            self.beat()
            if operation == STEP:
                self.slots[offset].step()
            elif operation in (RESET, RESET_TO_DRAW):
                if offset in self.slots and self.orders["remake_each_episode"]:
                    self.slots.pop(offset).adapter.close()
                if offset not in self.slots:
                    self.open(offset, seed, operation == RESET_TO_DRAW)
                self.slots[offset].reset(seed)
            elif operation == FRAME:
                answer = frame_of(self.slots[offset].adapter)
            elif operation == DESCRIBE:
                answer = self.describe()
            elif offset in self.slots:
                self.slots.pop(offset).adapter.close()
        return answer

    def report(self, error: BaseException) -> tuple[int, bytes]:
        message, trace = f"{type(error).__name__}: {error}", traceback.format_exc()
        status = RAISED
        if isinstance(error, UnsupportedError) and "layout" not in self.orders:
            status, message, trace = REFUSED, str(error), ""
        elif self.checking_config:
            status, message = REFUSED, f"making the environment raised {message}"
        fields = {"message": " ".join(message.split()), "traceback": trace}
        return status, json.dumps(fields, ensure_ascii=False).encode(errors="replace")

    def close(self) -> None:
        adapters = [slot.adapter for slot in self.slots.values()]
        for adapter in [*adapters, *self.survey.adapters]:
            try:
                adapter.close()
            except Exception:
                traceback.print_exc()


def set_up_process() -> None:
    for descriptor in (SOCKET, MEMORY, STACK):
        os.set_inheritable(descriptor, False)
    # A scheduler signals every process of a job, and the trainer needs its workers to stop cleanly.
    # A handler, unlike SIG_IGN, is not passed on to the programs that an environment starts.
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    usual = {number: signal.signal(number, lambda *_: None) for number in stops}
    # An environment must be able to stop the children that it forks.
    os.register_at_fork(after_in_child=lambda: [signal.signal(*pair) for pair in usual.items()])
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # It writes to the terminal from the background.
    faulthandler.enable(STACK)
    faulthandler.register(signal.SIGUSR1, STACK, chain=True)


def serve(connection: socket.socket, stream: BinaryIO, orders: dict[str, Any]) -> None:
    """Answers batches until the trainer hangs up, or until the first exception."""
    set_up_process()
    allow_drawing_unseen()
    worker = Worker(orders)
    status = DONE
    with contextlib.suppress(ConnectionError):
        while status == DONE and (length := stream.read(4)):
            batch = stream.read(int.from_bytes(length, sys.byteorder))
            try:
                answer = worker.perform(batch)
            except BaseException as error:
                status, answer = worker.report(error)
            connection.sendall(ANSWER_HEADER.pack(status, len(answer)) + answer)
    worker.close()
