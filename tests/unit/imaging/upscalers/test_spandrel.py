"""A real SwinIR network with small random weights. It shows that the path runs, and earns no verdict."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from upscale_audit.base import extras
from upscale_audit.base.errors import InputError
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.imaging.upscalers.networks import load_network


def test_a_safetensors_file_asks_for_the_extra_and_is_not_called_damaged(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setitem(extras.MODULES, "spandrel", ("no_such_module",))
    header = b'{"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}'
    (path := tmp_path / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(4))
    with pytest.raises(InputError, match="needs the `spandrel` extra"):
        load_network(path)


def test_a_checkpoint_runs_without_tf32(tmp_path, monkeypatch):
    torch, allowed = pytest.importorskip("torch"), []

    def model(planes):
        allowed.append(torch.backends.cudnn.allow_tf32)
        return planes.repeat(1, 1, 2, 2)

    model.eval, model.architecture, model.input_channels = lambda: model, SimpleNamespace(name="made up"), 3
    loader = SimpleNamespace(load_from_state_dict=lambda state: model)
    spandrel = SimpleNamespace(ModelLoader=lambda device: loader, canonicalize_state_dict=dict)
    monkeypatch.setitem(extras.MODULES, "spandrel", ())
    monkeypatch.setitem(sys.modules, "spandrel", spandrel)
    torch.save({}, tmp_path / "model.pth")
    load_network(tmp_path / "model.pth")
    assert allowed == [False] and torch.backends.cudnn.allow_tf32


@pytest.mark.slow
def test_a_swinir_checkpoint(run, tmp_path, photo, save):
    pytest.importorskip("spandrel", reason="Needs spandrel, which `make spandrel` sets up.")
    import torch
    from spandrel.architectures.SwinIR import SwinIR

    torch.manual_seed(0)
    shape = {"embed_dim": 12, "depths": [2], "num_heads": [2], "window_size": 8, "mlp_ratio": 2}
    network = SwinIR(upscale=4, upsampler="nearest+conv", **shape).eval()
    with torch.no_grad():
        network.conv_last.weight *= 30  # Otherwise the output is all but flat, and any picture would match it.
    torch.save({"params_ema": network.state_dict()}, tmp_path / "tiny.pth")
    original = Image.open(save(photo[100:188, 100:220], tmp_path / "gt/a.png"))
    run("reconstruct", "gt", "out", "--model", "tiny.pth")
    assert json.loads((tmp_path / "out/reconstruction.json").read_text())["architecture"] == "SwinIR"

    small = np.pad(original.resize((60, 44), Image.Resampling.BICUBIC), 10, "reflect") / 255
    with torch.no_grad():
        large = network(torch.tensor(small).float().expand(1, 3, -1, -1))[0, :, 40:-40, 40:-40]
    colour = Image.fromarray((large.clamp(0, 1) * 255).round().byte().permute(1, 2, 0).numpy())
    expected = np.asarray(colour.convert("L").resize(original.size, Image.Resampling.LANCZOS), int)
    assert expected.std() > 3 and abs(read_grey(tmp_path / "out/a.png").pixels - expected).max() <= 1
