"""Records keep costly evidence as a few numbers for each unit. A row counts only for the measurement that made it."""

from upscale_audit.claims.records.remeasuring import draw, share_caught
from upscale_audit.claims.records.request import NAME, Measure, RecordError, RecordRequest, Rows, Tolerance
from upscale_audit.claims.records.session import Records
from upscale_audit.claims.records.storage import Record, is_installed, read_record, record_path, write_record

__all__ = [
    "NAME",
    "Measure",
    "Record",
    "RecordError",
    "RecordRequest",
    "Records",
    "Rows",
    "Tolerance",
    "draw",
    "is_installed",
    "read_record",
    "record_path",
    "share_caught",
    "write_record",
]
