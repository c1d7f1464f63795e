"""Reads an ONNX model, and finds its tensors wherever they are stored."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import onnx
from google.protobuf.message import DecodeError, Message
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import require_file

Part = TypeVar("Part", bound=Message)


def read_model(path: Path) -> onnx.ModelProto:
    """Reads the model without its external data."""
    require_file(path)
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError:
        raise InputError(f"{path}: is not an ONNX model, or is truncated") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not model.graph.output:
        raise InputError(f"{path}: is not an ONNX model")
    return model


def find_all(message: Message, kind: type[Part]) -> Iterator[Part]:
    """Yields every tensor, node or graph in `message`, at any depth.

    onnx's own walk is private, and misses sparse tensors and the initializers of subgraphs inside functions.
    """
    if isinstance(message, kind):
        yield message
    if isinstance(message, onnx.TensorProto):  # Listing its fields would copy its data.
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            children = [value] if isinstance(value, Message) else value
            for child in children:
                yield from find_all(child, kind)


def external_files(path: Path) -> list[str]:
    """Lists the model's external data files, relative to its folder. PyTorch's exporter writes one by default."""
    tensors = filter(uses_external_data, find_all(read_model(path), onnx.TensorProto))
    try:
        locations = {ExternalDataInfo(tensor).location for tensor in tensors}
    except ValueError as error:
        raise InputError(f"{path}: is not a valid ONNX model ({error})") from None
    return sorted({location.removeprefix("./") for location in locations})
