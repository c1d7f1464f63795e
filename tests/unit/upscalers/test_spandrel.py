"""A real SwinIR network with small random weights. It shows that the path runs, and earns no verdict."""

import json

import numpy as np
import pytest
from PIL import Image

from upscale_audit.images.read import read_grey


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
