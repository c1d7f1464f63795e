"""The records of one pytest run."""

from dataclasses import dataclass
from unittest import SkipTest

from upscale_audit.claims.records.call import Call, RecordAnswer, RunOptions, Shared
from upscale_audit.claims.records.extending import Extension
from upscale_audit.claims.records.inputs import InputReader
from upscale_audit.claims.records.request import RecordRequest
from upscale_audit.claims.records.storage import read_record, record_path, writer_lock


@dataclass
class Records(RunOptions):
    """Answers each call to `check.recorded`. Checks that give the same name share its rows."""

    def __post_init__(self) -> None:
        self._inputs = InputReader(self.ledger_folder)
        self._shared: dict[str, Shared] = {}

    def answer(self, request: RecordRequest) -> RecordAnswer:
        if request.units == []:
            raise SkipTest(f"The list of units for {request.name} is empty. Pass None to use the record's own units.")
        if request.name not in self._shared:
            record = read_record(record_path(self.ledger_folder, request.name))
            self._shared[request.name] = Shared(record)
        inputs = [self._inputs.read(path) for path in request.inputs]
        call = Call(self, self._shared[request.name], request, inputs)
        if self.recording and len(call.recorded_rows()) < len(call.units):
            with writer_lock(call.path):
                Extension(call).write()
        return call.answer()
